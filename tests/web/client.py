"""Requests to the pages of a snapshot."""

import asyncio
from types import SimpleNamespace

from aiohttp.test_utils import TestClient, TestServer

from debug_scheduler.api import load_policy
from debug_scheduler.web.guard import Guard
from debug_scheduler.web.server import application
from debug_scheduler.web.sources import Files

OPEN = Guard()


def ask(snapshot, *paths, method="GET", headers=None, guard=OPEN):
    async def requests():
        backend = Files(snapshot.given, load_policy(None, snapshot.given))
        async with TestClient(TestServer(application(backend, guard))) as client:
            for path in paths:
                reply = await client.request(method, path, headers=headers)
                replies.append(
                    SimpleNamespace(status=reply.status, headers=reply.headers, text=await reply.text())
                )

    replies = []
    asyncio.run(requests())
    return replies if paths[1:] else replies[0]

import asyncio

import aiohttp
import pytest
from prometheus_client import CollectorRegistry, Counter

from debug_scheduler.errors import UserError
from debug_scheduler.live.probes import parse_address, serve_probes


def test_addresses():
    assert parse_address("127.0.0.1:80") == ("127.0.0.1", 80)
    assert parse_address("[::1]:0") == ("::1", 0)
    assert parse_address(":65535") == ("", 65535)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a host"), ("8080", "needs a host"), ("[::1]", "needs a host"), ("host:", "needs a host"),
        ("host:65536", "0 to 65535"), ("host:-1", "0 to 65535"), ("host:²", "0 to 65535"),
        ("::1:80", "needs brackets"), ("[host]:80", "IPv6"), ("http://host:80", "no scheme"),
        ("a b:80", "not a name"),
    ],
)  # fmt: skip
def test_bad_addresses(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_address(text)


def test_the_routes_and_a_busy_port():
    registry = CollectorRegistry()
    Counter("binds", "Binds.", registry=registry).inc()
    checks = {"healthy": lambda: None, "ready": lambda: "<pods> not synced", "registry": registry}

    async def visit():
        async with serve_probes("127.0.0.1", 0, **checks) as port, aiohttp.ClientSession() as session:

            async def get(path):
                async with session.get(f"http://127.0.0.1:{port}{path}") as response:
                    assert response.content_type == "text/plain"
                    return response.status, await response.text()

            assert await get("/healthz") == await get("/livez") == (200, "ok")
            assert await get("/readyz") == (503, "<pods> not synced")
            assert "binds_total 1.0" in (await get("/metrics"))[1]
            assert (await get("/"))[0] == 404
            with pytest.raises(UserError, match=f"127.0.0.1:{port}: Address already in use"):
                async with serve_probes("127.0.0.1", port, **checks):
                    pass

    asyncio.run(visit())

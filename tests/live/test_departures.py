import asyncio
import json
import random

import pytest

from debug_scheduler.live.watching.departures import FilteredWatch


class Body:
    def __init__(self, chunks):
        self.chunks = chunks

    async def iter_chunked(self, size):
        for chunk in self.chunks:
            yield chunk


def event(type, uid=None):
    return {"type": type, "object": {"metadata": {"uid": uid}} if uid else {"code": 410}}


def passed(events, shown, rng):
    text = "".join(json.dumps(each) + "\n" for each in events).encode()
    cuts = sorted(rng.sample(range(len(text)), 8))
    body = Body([text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)])

    async def read():
        return b"".join([chunk async for chunk in FilteredWatch(body, shown).iter_chunked(1024)])

    return [json.loads(line) for line in asyncio.run(read()).splitlines()]


@pytest.mark.parametrize("seed", range(10))
def test_only_the_departures_of_pods_that_were_never_shown_are_dropped(seed):
    rng, shown = random.Random(seed), set()
    first = [event("ADDED", "new"), event("MODIFIED", "changed"), event("BOOKMARK")]
    second = [event("DELETED", "new"), event("DELETED", "changed"), event("ERROR")]
    assert passed([event("DELETED", "backlog"), *first], shown, rng) == first
    assert passed([*second, event("DELETED", "old")], shown, rng) == second
    assert not shown

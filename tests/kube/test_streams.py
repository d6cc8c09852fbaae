import random

import pytest

from debug_scheduler.kube.api import LineSplitter, backoff, micro_time
from debug_scheduler.kube.rate_limit import TokenBucket


def test_lines_survive_any_chunking():
    rng = random.Random(1)
    for _ in range(300):
        text = bytes(rng.choices(b"ab\n", k=60))
        cuts = [0, *sorted(rng.choices(range(60), k=rng.randrange(20))), 60]
        splitter = LineSplitter()
        lines = [line for a, b in zip(cuts, cuts[1:]) for line in splitter.feed(text[a:b])]  # noqa: B905, RUF007
        assert lines == [line for line in text.split(b"\n")[:-1] if line]


def test_the_bucket_allows_a_burst_and_then_the_rate():
    bucket = TokenBucket(qps=10, burst=2)
    assert [bucket.reserve(1e9) for _ in range(4)] == pytest.approx([0, 0, 0.1, 0.2])
    assert [bucket.reserve(1e9 + 60) for _ in range(3)] == pytest.approx([0, 0, 0.1])


def test_backoff_is_capped():
    assert backoff(1) <= 0.2 and 1.5 <= backoff(10**6) <= 3


def test_micro_time_keeps_its_zeros():
    assert micro_time(0) == "1970-01-01T00:00:00.000000Z"

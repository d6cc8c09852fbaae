"""A limit on the rate of requests."""

import time


class TokenBucket:
    """Lets `burst` callers through at once and `qps` a second after that, in order of arrival."""

    def __init__(self, qps: float, burst: int) -> None:
        self._qps = qps
        self._burst = self._tokens = float(max(burst, 1))
        self._counted_at = time.monotonic()

    def reserve(self, now: float) -> float:
        """Take a token, and return the seconds until it may be used."""
        self._tokens = min(self._burst, self._tokens + max(0.0, now - self._counted_at) * self._qps) - 1
        self._counted_at = now
        return max(0.0, -self._tokens / self._qps)

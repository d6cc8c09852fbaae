"""Go's arithmetic, where Python's differs."""

import numpy as np
from numpy.typing import NDArray


def divide(dividend: int, divisor: int) -> int:
    """Truncates toward zero."""
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


def round_half_up(values: NDArray[np.floating]) -> NDArray[np.int64]:
    """math.Round for values that are not negative. Adding 0.5 first would round some sums up."""
    whole = values.astype(np.int64)
    return whole + (values - whole >= 0.5)

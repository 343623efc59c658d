"""Placing many numbers among a few ascending ones, several times faster than by bisection."""

from typing import Literal

import numpy as np

_BUCKETS = 1 << 16


def search(
    ascending: np.ndarray, numbers: np.ndarray, side: Literal["left", "right"] = "left"
) -> np.ndarray:
    """Exactly `np.searchsorted`, for floats.

    Equal steps cut the range into buckets. Rounding keeps their order, so a number whose bucket
    holds no entry lies above just the entries of the buckets below. The few others are bisected.
    """
    many = len(numbers) > _BUCKETS // 4 and len(ascending) > 1
    if not many or not -1e300 < ascending[0] < ascending[-1] - 1e-290 < 1e300:
        return np.searchsorted(ascending, numbers, side)

    def buckets(values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            steps = (values - ascending[0]) * (_BUCKETS / (ascending[-1] - ascending[0])) + 1
        return np.fmin(np.maximum(steps, 0, out=steps), _BUCKETS + 2, out=steps).astype(np.intp)

    held = np.bincount(buckets(ascending), minlength=_BUCKETS + 3)
    found = np.where(held > 0, -1, np.cumsum(held)).take(buckets(numbers))
    close = np.flatnonzero(found < 0)
    found[close] = np.searchsorted(ascending, numbers[close], side)
    return found

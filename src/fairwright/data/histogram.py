"""A column's numbers in order, in little space: exact while few are distinct, else in ranges."""

from dataclasses import dataclass

import numpy as np

MAX_KEYS = 65_536
_SIGN = np.uint64(1 << 63)


def to_keys(scores: np.ndarray) -> np.ndarray:
    """The unsigned integers that have the same order as the numbers."""
    bits = (scores + 0.0).view(np.int64)  # the addition turns -0 into 0
    return bits.view(np.uint64) ^ ((bits >> 63).view(np.uint64) | _SIGN)


def to_score(key: np.uint64) -> float:
    return float((key ^ _SIGN if key & _SIGN else ~key).view(np.float64))


def bits_to_drop(distinct: np.ndarray, limit: int | None) -> int:
    """The fewest low bits without which no more than `limit` of these ascending keys differ."""
    if limit is None or len(distinct) <= limit:
        return 0
    # Neighbours stay apart as long as a bit in which they differ is kept.
    return int(np.partition(distinct[1:] ^ distinct[:-1], -limit)[-limit]).bit_length()


def run_starts(ascending: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.concatenate([[len(ascending) > 0], ascending[1:] != ascending[:-1]]))


@dataclass(frozen=True, slots=True)
class Histogram:
    """Ascending ranges. Each holds the values whose keys agree above their lowest `shift` bits."""

    lows: np.ndarray  # the least value in each
    highs: np.ndarray
    counts: np.ndarray
    shift: int = 0

    @classmethod
    def of(cls, numbers: np.ndarray, limit: int | None = MAX_KEYS) -> "Histogram":
        values, counts = np.unique(numbers[~np.isnan(numbers)] + 0.0, return_counts=True)
        exact = cls(values, values, counts)
        return exact._coarsened(bits_to_drop(to_keys(values), limit))

    def _coarsened(self, shift: int) -> "Histogram":
        starts = run_starts(to_keys(self.lows) >> np.uint64(shift))
        if len(starts) == len(self.lows):
            return Histogram(self.lows, self.highs, self.counts, shift)
        highs = np.maximum.reduceat(self.highs, starts)
        return Histogram(self.lows[starts], highs, np.add.reduceat(self.counts, starts), shift)

    def _beside(self, other: "Histogram", own: np.ndarray | slice = slice(None)) -> "Histogram":
        lows = np.concatenate([self.lows[own], other.lows])
        order = np.argsort(lows, kind="stable")
        highs = np.concatenate([self.highs[own], other.highs])[order]
        counts = np.concatenate([self.counts[own], other.counts])[order]
        return Histogram(lows[order], highs, counts, max(self.shift, other.shift))

    def merge(self, other: "Histogram") -> "Histogram":
        both = self._beside(other)
        both = both._coarsened(both.shift)
        drop = bits_to_drop(to_keys(both.lows) >> np.uint64(both.shift), MAX_KEYS)
        return both._coarsened(both.shift + drop) if drop else both

    def at_shares(self, count: int) -> np.ndarray:
        """The ranges that hold the values which cut the column into `count` equal shares."""
        ranks = np.arange(1, count) * self.counts.sum() // count
        return np.searchsorted(np.cumsum(self.counts), ranks, side="right")

    def unsettled(self, count: int) -> np.ndarray:
        """Those of `at_shares` that hold more than one value, and so need a closer look."""
        wanted = np.unique(self.at_shares(count)) if len(self.lows) else np.arange(0)
        return wanted[self.lows[wanted] < self.highs[wanted]]

    def refined(self, ranges: np.ndarray, inside: "Histogram") -> "Histogram":
        """With some ranges replaced by a finer histogram of their values. It no longer merges."""
        return self._beside(inside, np.delete(np.arange(len(self.lows)), ranges))

"""Confidence limits for rates, and for their differences and ratios. Nothing is resampled."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv


@dataclass(frozen=True, slots=True)
class Rates:
    """One rate per group. `size` is the effective number of people, and 0 where undefined."""

    value: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, hits: np.ndarray, misses: np.ndarray, *, sampling: bool) -> "Rates":
        """From the sums (rows, Σw, Σw²), on the last axis, of the hits and of the misses."""
        total = hits[..., 1] + misses[..., 1]
        safe = np.where(total > 0, total, 1.0)
        p = hits[..., 1] / safe
        if not sampling:
            return cls(p, total)
        with np.errstate(divide="ignore", invalid="ignore"):
            kish = total**2 / (hits[..., 2] + misses[..., 2])
            q = misses[..., 1] / safe
            variance = (q**2 * hits[..., 2] + p**2 * misses[..., 2]) / safe**2
            size = np.where(variance > 0, np.minimum(kish, p * q / variance), kish)
        return cls(p, np.where(total > 0, size, 0.0))

    @property
    def defined(self) -> np.ndarray:
        return self.size > 0

    def take(self, index: np.ndarray) -> "Rates":
        return Rates(self.value[index], self.size[index])

    def limits(self, tail: float) -> tuple[np.ndarray, np.ndarray]:
        """Clopper–Pearson limits, each of which misses with a probability of at most `tail`."""
        hits, misses = self.value * self.size, (1 - self.value) * self.size
        low = betaincinv(np.where(hits > 0, hits, 1), misses + 1, tail)
        high = betaincinv(hits + 1, np.where(misses > 0, misses, 1), 1 - tail)
        return np.where(hits > 0, low, 0.0), np.where(misses > 0, high, 1.0)

    def difference_floors(self, tail: float) -> np.ndarray:
        """D[i, j], the MOVER lower limit of p_i − p_j. The diagonal is NaN."""
        p, (low, high) = self.value, self.limits(tail)
        floors = p[:, None] - p - np.hypot((p - low)[:, None], high - p)
        np.fill_diagonal(floors, np.nan)
        return floors

    def ratio_floors(self, tail: float) -> np.ndarray:
        """R[i, j], the MOVER lower limit of p_i / p_j. The diagonal is NaN."""
        p, (low, high) = self.value, self.limits(tail)
        a, b, c = (low * (2 * p - low))[:, None], high * (2 * p - high), p[:, None] * p
        below = c + np.sqrt(np.maximum(c**2 - a * b, 0))
        floors = np.divide(a, below, out=np.zeros_like(below), where=below > 0)
        np.fill_diagonal(floors, np.nan)
        return floors

    # The extremes of K groups are chosen after seeing the data, so the limit that could show a
    # disparity allows for every ordered pair. The other limit can miss only if it misses for the
    # truly extreme pair, and needs no correction.

    def _every_pair(self, alpha: float) -> float:
        return alpha / (len(self.value) * (len(self.value) - 1))

    def gap_limits(self, alpha: float) -> tuple[float, float]:
        """Limits of the highest rate minus the lowest."""
        low = np.nanmax(self.difference_floors(self._every_pair(alpha)))
        return max(float(low), 0.0), min(-float(np.nanmin(self.difference_floors(alpha / 2))), 1.0)

    def ratio_limits(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """Limits of each rate over the highest. Their minima are those of the impact ratio."""
        low = np.nanmin(self.ratio_floors(alpha / 2), axis=1)
        above = np.nanmax(self.ratio_floors(self._every_pair(alpha)), axis=0)
        return np.minimum(low, 1), 1 / np.maximum(above, 1)

"""Seeded splits of rows."""

from collections.abc import Sequence

import numpy as np


def stratified_split(
    strata: np.ndarray, shares: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """Each row's part, 0 to len(shares) − 1, with every stratum divided in those shares."""
    part = np.empty(len(strata), dtype=np.intp)
    for stratum in np.unique(strata):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        ends = np.floor(np.cumsum(shares[:-1]) * len(rows) + 0.5)
        part[rows] = np.searchsorted(ends, np.arange(len(rows)), side="right")
    return part

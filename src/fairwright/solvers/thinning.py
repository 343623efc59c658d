"""Compiled loops for a thinned plan: a sparse stand-in whose Hessian is close to the true one.

A large entry is kept. Small ones are sampled in proportion to their size and weighted up, so
that distant cells stay coupled as strongly as they are, which a plain threshold would not do.
"""

import numpy as np

from fairwright.solvers.kernels import compiled

_SAMPLED = 0.1  # of the density: the least number of small entries that stand for them all
_GOLDEN = 0.6180339887498949


@compiled
def thin_columns(
    first: int,
    live: np.ndarray,
    shares: np.ndarray,
    sizes: np.ndarray,
    target: np.ndarray,
    per_source: np.ndarray,
    contrast: np.ndarray,
    density: float,
    marginal: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    counts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The sources and shares that are kept of what `solve_columns` found.

    It adds the whole columns to `marginal`, and fills the moments and counts of the thinned ones.
    An entry is certain to be kept if it holds 1 / `density` of its target's mass or of its
    source's. The sampling is systematic, from a phase that `first` sets: nothing is random.
    """
    m, end = len(contrast), 0
    sources, kept = np.empty(shares.size, np.int32), np.empty(shares.size)
    for j in range(len(shares)):
        share, rate = shares[j, : sizes[j]], density
        for _ in range(2):
            rest = 1e-30
            for e in range(len(share)):
                rest += share[e] if share[e] * rate < 1.0 else 0.0
            rate = max(rate, _SAMPLED * density / rest)
        start, reach, due, total = end, ((first + j) * _GOLDEN) % 1.0, 1.0, 0.0
        for e in range(len(share)):
            i, mass = live[j, e], share[e] * target[j]
            marginal[i] += mass
            chance = min(max(share[e] * rate, mass * density * per_source[i]), 1.0)
            reach += chance
            if reach >= due and chance > 0.0:
                sources[end], kept[end] = i, share[e] / chance
                total += kept[end]
                end, due = end + 1, due + 1.0
        counts[j] = end - start
        for e in range(start, end):
            kept[e] /= total
        for a in range(m):
            centre = 0.0
            for e in range(start, end):
                centre += kept[e] * contrast[a, sources[e]]
            means[j, a] = centre
            for b in range(a + 1):
                other, moment = means[j, b], 0.0
                for e in range(start, end):
                    i = sources[e]
                    moment += kept[e] * (contrast[a, i] - centre) * (contrast[b, i] - other)
                covariances[j, a, b] = covariances[j, b, a] = moment
    return sources[:end].copy(), kept[:end].copy()


@compiled
def factor_entries(
    starts: np.ndarray,
    sources: np.ndarray,
    shares: np.ndarray,
    target: np.ndarray,
    contrast: np.ndarray,
    means: np.ndarray,
    roots: np.ndarray,
    entries: np.ndarray,
    diagonal: np.ndarray,
) -> None:
    """Fill the entries of the Hessian's factors B, and take those of BᵀB off its diagonal."""
    for j in range(len(target)):
        scale = np.sqrt(target[j])
        for e in range(starts[j], starts[j + 1]):
            i, weighted = sources[e], scale * shares[e]
            entries[0, e], squares = weighted, 1.0
            for r in range(roots.shape[2]):
                along = 0.0
                for a in range(len(contrast)):
                    along += roots[j, a, r] * (contrast[a, i] - means[j, a])
                entries[1 + r, e] = weighted * along
                squares += along * along
            diagonal[i] -= weighted * weighted * squares


@compiled
def gram_times(
    starts: np.ndarray, sources: np.ndarray, entries: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """Σ BᵀBx over the factors B, which share one layout, in one pass over it."""
    product, taken, given = np.zeros(len(x)), np.zeros(len(x)), np.zeros(len(x))
    for j in range(len(starts) - 1):
        own = sources[starts[j] : starts[j + 1]]
        for e in range(len(own)):
            taken[e], given[e] = x[own[e]], 0.0
        for r in range(len(entries)):
            factor, level = entries[r, starts[j] : starts[j + 1]], 0.0
            for e in range(len(own)):
                level += factor[e] * taken[e]
            for e in range(len(own)):
                given[e] += level * factor[e]
        for e in range(len(own)):
            product[own[e]] += given[e]
    return product

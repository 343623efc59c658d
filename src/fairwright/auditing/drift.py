"""Whether two sets of rows are spread differently over the same cells, by more than chance."""

from dataclasses import dataclass

import numpy as np

from fairwright.data.population import chance_distance

_NEGLIGIBLE = 0.01  # typed shares are rounded, so a smaller distance says nothing


@dataclass(frozen=True, slots=True)
class Mismatch:
    distance: float
    warning: str | None


def chance_limit(counts: np.ndarray, shares: np.ndarray, size: float) -> float:
    """The distance from shares measured on `size` people that these counts may have by chance."""
    own = counts / counts.sum()
    return max(chance_distance((own + shares) / 2, counts.sum(), size), _NEGLIGIBLE)


def compare_shares(counts: np.ndarray, shares: np.ndarray, size: float) -> tuple[float, bool]:
    """The total variation of counts from shares of `size` people, and whether it is real."""
    distance = float(np.abs(counts / counts.sum() - shares).sum() / 2)
    return distance, distance > chance_limit(counts, shares, size)


def drift(
    counts: np.ndarray,
    fitted: np.ndarray,
    *,
    what: str = "repair",
    fix: str = "a current population table",
) -> Mismatch:
    """Compare a batch with the rows that `what` was fitted on, over the same cells."""
    distance, real = compare_shares(counts, fitted / fitted.sum(), fitted.sum())
    warning = (
        f"Drift: these rows differ from those that the {what} was fitted on by a total variation "
        f"of {distance:.3f}, which is more than chance. The promise may not hold for them; fit "
        f"again, with {fix}."
    )
    return Mismatch(distance, warning if real else None)

"""A problem with the same sources and fewer targets, whose solution is a cheap first guess."""

from dataclasses import replace

import numpy as np

from fairwright.solvers.problem import Problem

TARGETS = 500


def coarsened(problem: Problem) -> tuple[Problem, np.ndarray] | None:
    """The problem with each target merged into a nearby one, and the one that each has joined.

    None if there are too few targets to gain by it, or if forbidden moves rule it out.
    """
    cost, target = problem.cost, problem.target
    if len(target) < 1.5 * TARGETS:
        return None
    # Half of the picks go by mass and half by count, so that thin regions have some too.
    reach = np.cumsum(target + 1 / len(target)) / 2
    picked = np.unique(np.searchsorted(reach, (np.arange(TARGETS) + 0.5) / TARGETS))
    nearest = cost.argmin(axis=1)  # a target is as near to another as its nearest source is
    while not (served := np.isfinite(cost[picked]).any(axis=0)[nearest]).all():
        if len(picked) > 2 * TARGETS:
            return None
        picked = np.append(picked, served.argmin())
    kept = cost[picked]
    joins = kept.argmin(axis=0)[nearest]
    joins[picked] = np.arange(len(picked))
    if not np.isfinite(kept).any(axis=0).all():
        return None
    bound = np.stack([np.bincount(joins, limits) for limits in problem.bound.T], axis=1)
    return replace(problem, cost=kept, target=np.bincount(joins, target), bound=bound), joins

"""Dykstra's cyclic KL projections: the published solver, kept as a reference for Newton's.

In the log domain the plan is always  rows_i + columns_j − C_ij/ε − Σ_a ν_ja V_ai, and each
constraint set's correction term is the negative of its own part of that sum. Applying the
correction and projecting therefore comes to solving for that part afresh. The bound on each
contrast is a set of its own.
"""

import math

import numpy as np

from fairwright.progress import progress
from fairwright.solvers.kernels import compiled
from fairwright.solvers.problem import Problem, Solution, Stop

_CYCLES_PER_CHECK = 50
_NEGLIGIBLE = -46.0


@compiled
def _rescale(log_plan: np.ndarray, mass: np.ndarray) -> None:
    """Project onto the plans whose rows add up to `mass`."""
    for j in range(len(mass)):
        top, total = -np.inf, 0.0
        for entry in log_plan[j]:
            top = max(top, entry)
        for entry in log_plan[j]:
            if entry - top > _NEGLIGIBLE:
                total += math.exp(entry - top)
        shift = math.log(mass[j] / total) - top
        for i in range(log_plan.shape[1]):
            log_plan[j, i] += shift


@compiled
def _excess(
    column: np.ndarray, contrast: np.ndarray, tilt: float, level: float
) -> tuple[float, float]:
    """Σ γ V exp(−V·tilt) − level, and minus its derivative, both over one positive factor."""
    top = math.log(abs(level)) if level != 0.0 else -np.inf
    for i in range(len(column)):
        top = max(top, column[i] - tilt * contrast[i])
    value, slope = -level * math.exp(-top) if level != 0.0 else 0.0, 0.0
    for i in range(len(column)):
        below = column[i] - tilt * contrast[i] - top
        if below > _NEGLIGIBLE:
            term = math.exp(below) * contrast[i]
            value, slope = value + term, slope + term * contrast[i]
    return value, slope


@compiled
def _project(column: np.ndarray, contrast: np.ndarray, bound: float, previous: float) -> float:
    """Undo a column's last tilt, project it onto |γᵀV| ≤ bound, and return the new tilt."""
    for i in range(len(column)):
        column[i] += previous * contrast[i]
    if _excess(column, contrast, 0.0, bound)[0] > 0.0:
        level, low, high = bound, 0.0, np.inf
    elif _excess(column, contrast, 0.0, -bound)[0] < 0.0:
        level, low, high = -bound, -np.inf, 0.0
    else:
        return 0.0
    tilt = min(max(previous, low), high)
    for _ in range(200):  # Newton steps inside a bracket
        value, slope = _excess(column, contrast, tilt, level)
        if abs(value) < 1e-14:
            break
        low, high = (tilt, high) if value > 0.0 else (low, tilt)
        reach = 1.0 + abs(tilt)
        step = min(max(value / slope, -reach), reach)
        if abs(step) < 1e-7:  # convergence is quadratic, so this step is the last that matters
            tilt += step
            break
        tilt = tilt + step if low < tilt + step < high else (low + high) / 2
    for i in range(len(column)):
        column[i] -= tilt * contrast[i]
    return tilt


@compiled
def _project_all(
    log_plan: np.ndarray, contrast: np.ndarray, bound: np.ndarray, tilts: np.ndarray
) -> None:
    for a in range(len(contrast)):
        for j in range(len(log_plan)):
            if bound[j, a] < np.inf:
                tilts[j, a] = _project(log_plan[j], contrast[a], bound[j, a], tilts[j, a])


def dykstra(problem: Problem, tol: float, max_steps: int) -> Solution:
    log_plan = -problem.cost / problem.reg
    tilts = np.zeros_like(problem.bound)
    with progress("Solving") as show:
        for step in range(1, max_steps + 1):
            _rescale(log_plan.T, problem.source)
            _rescale(log_plan, problem.target)
            _project_all(log_plan, problem.contrast, problem.bound, tilts)
            if step % _CYCLES_PER_CHECK == 0 or step == max_steps:
                plan = np.exp(log_plan)
                # All three residuals: γᵀV alone is met after every cycle, by wrong marginals.
                residual = max(problem.residuals(plan).values())
                if residual <= tol:
                    return Solution(plan, Stop.CONVERGED, step)
                show(f"cycle {step:,}, residual {residual:.0e}")
    return Solution(plan, Stop.MAX_STEPS, max_steps)

"""Dykstra's cyclic KL projections: the published solver, kept as a reference for Newton's.

In the log domain the plan is always  rows_i + columns_j − C_ij/ε − Σ_a ν_ja V_ai, and each
constraint set's correction term is the negative of its own part of that sum. Applying the
correction and projecting therefore comes to solving for that part afresh. The bound on each
contrast is a set of its own.

Plain cycles can need millions of steps, so each starts from an extrapolation of the last two
(Nesterov's momentum, dropped whenever it overshoots). That keeps the form, and the limit.
"""

import math

import numpy as np

from fairwright.progress import progress
from fairwright.solvers.kernels import compiled
from fairwright.solvers.problem import Problem, Solution, Stop

_CYCLES_PER_CHECK = 50
_NEGLIGIBLE = -46.0


@compiled
def _rescale(log_plan: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Project onto the plans whose rows add up to `mass`; return what was added to each row."""
    shifts = np.zeros(len(mass))
    for j in range(len(mass)):
        top, total = -np.inf, 0.0
        for entry in log_plan[j]:
            top = max(top, entry)
        for entry in log_plan[j]:
            if entry - top > _NEGLIGIBLE:
                total += math.exp(entry - top)
        shifts[j] = math.log(mass[j] / total) - top
        for i in range(log_plan.shape[1]):
            log_plan[j, i] += shifts[j]
    return shifts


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


@compiled
def _extrapolate(current: np.ndarray, previous: np.ndarray, momentum: float) -> None:
    for j in range(current.shape[0]):
        for i in range(current.shape[1]):
            here = current[j, i]
            if here > -np.inf:
                current[j, i], previous[j, i] = here + momentum * (here - previous[j, i]), here


def dykstra(problem: Problem, tol: float, max_steps: int) -> Solution:
    source, target, n = problem.source, problem.target, len(problem.source)
    log_plan, tilts = -problem.cost / problem.reg, np.zeros_like(problem.bound)
    potentials, masses = np.zeros((1, n + len(target))), np.concatenate([source, target])
    state = [(part, part.copy()) for part in (log_plan, tilts, potentials)]
    bound = np.where(np.isinf(problem.bound), 0, problem.bound)  # where the tilt stays 0
    best, run = -np.inf, 0
    with progress("Solving") as show, np.errstate(over="ignore"):
        for step in range(1, max_steps + 1):
            for current, previous in state:
                _extrapolate(current, previous, run / (run + 3))
            potentials[0, :n] += _rescale(log_plan.T, source)
            potentials[0, n:] += (shifts := _rescale(log_plan, target))
            _project_all(log_plan, problem.contrast, problem.bound, tilts)
            plan = np.exp(log_plan)
            # A plain cycle never lowers the dual, so one with momentum that does is undone.
            dual = masses @ potentials[0] - np.vdot(bound, np.abs(tilts)) - plan.sum()
            if run and not dual >= best - 1e-14 * (1 + np.abs(potentials).max()):
                for current, previous in state:
                    current[:] = previous
                run, plan = 0, np.exp(log_plan)
            else:
                onward = (target * shifts) @ (potentials - state[2][1])[0, n:] > 0
                best, run = dual, run + 1 if onward else 0
            if step % _CYCLES_PER_CHECK == 0 or step == max_steps:
                # All three residuals: γᵀV alone is met after every cycle, by wrong marginals.
                residual = max(problem.residuals(plan).values())
                if residual <= tol:
                    return Solution(plan, Stop.CONVERGED, step)
                show(f"cycle {step:,}, residual {residual:.0e}")
    return Solution(plan, Stop.MAX_STEPS, max_steps)

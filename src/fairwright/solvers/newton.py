"""Damped Newton steps on the dual of the constrained transport problem.

The function minimised, in the row potentials u = f/ε and, under a budget τ, the prices μ ≥ 0, is

    Σⱼ Qⱼ min_ν [logsumexp(u − Cⱼ/ε − νᵀV) + (Λⱼ/Qⱼ)·|ν|] − ⟨u, P⟩ + 2τ Σμ,        |ν| ≤ μ.

It is convex in u and μ together, so the prices take part in the Newton step and need no search
of their own. Its gradient is the violation of the source marginal and of the budget.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError

from fairwright.progress import progress
from fairwright.solvers.curvature import Curvature
from fairwright.solvers.kernels import small_qp, solve_columns
from fairwright.solvers.problem import Duals, Problem, Solution, Stop

_COOLING = 3.0  # ε falls by this factor from one warm-started stage to the next
_STAGE_TOL = 1e-2
_MAX_TRIALS = 12
_MIN_DAMPING, _MAX_DAMPING = 1e-12, 1e10


@dataclass(frozen=True, slots=True)
class _Point:
    duals: Duals
    value: float
    row_slope: np.ndarray
    price_slope: np.ndarray
    residual: float
    curvature: Curvature

    def slope_along(self, move: Duals) -> float:
        return float(self.row_slope @ move.rows + self.price_slope @ move.prices)


class _Dual:
    """The dual function. Contrasts are scaled to unit size, so that one damping fits them all."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        size = np.sqrt(problem.contrast**2 @ problem.source)
        self.scale = np.where(size > 1e-12, size, 1.0)
        self.contrast = problem.contrast / self.scale[:, None]
        # A slack above the largest contrast never binds; the cap keeps infinity out of the sums.
        cap = np.abs(self.contrast).max() + 1
        self.slack = np.minimum(problem.bound / problem.target[:, None] / self.scale, cap)
        self.allowance = None if problem.budget is None else 2 * problem.budget / self.scale

    def first_guess(self, start: Duals | None) -> Duals:
        m = len(self.contrast)
        if start is None:
            start = Duals(np.log(self.problem.source), np.zeros_like(self.slack), np.zeros(m))
        prices = np.full(m, np.inf)
        if self.allowance is not None:
            prices = np.abs(start.tilts).max(axis=0)
        return Duals(start.rows, start.tilts, prices)

    def at(self, duals: Duals, reg: float, tol: float) -> _Point:
        source, target = self.problem.source, self.problem.target
        (k, m), n = self.slack.shape, len(source)
        rows, tilts, prices = duals.rows, duals.tilts.copy(), duals.prices
        shares, values = np.empty((k, n)), np.empty(k)
        means, covariances = np.empty((k, m)), np.empty((k, m, m))
        precision = max(tol / 100, 1e-13)
        inputs = (rows, self.problem.cost, reg, self.contrast, self.slack, prices, precision)
        solve_columns(*inputs, tilts, shares, means, covariances, values)

        marginal = target @ shares
        value = target @ values - source @ rows
        residual = np.abs(marginal - source).sum()
        if self.allowance is None:
            price_slope = np.zeros(m)
            free = (tilts != 0) | (self.slack == 0)
        else:
            prices = np.minimum(prices, np.abs(tilts).max(axis=0))  # any more is paid for nothing
            value += self.allowance @ prices
            price_slope = self.allowance - target @ np.abs(means)
            unmet = np.where(prices > 0, np.abs(price_slope), -price_slope) * self.scale / 2
            residual = max(residual, unmet.max())
            free = np.abs(tilts) < prices
        curvature = Curvature(shares, target, self.contrast, means, covariances, free, marginal)
        solved = Duals(rows, tilts, prices)
        return _Point(solved, value, marginal - source, price_slope, residual, curvature)

    def direction(self, point: _Point, damping: float) -> Duals:
        """The damped Newton step from `point`."""
        duals, curvature = point.duals, point.curvature
        ridge = damping * self.problem.source
        accuracy = min(0.05, point.residual**0.5)
        if self.allowance is None:
            move = -curvature.solve(ridge, point.row_slope[:, None], accuracy)[:, 0]
            return Duals(move, np.zeros_like(duals.tilts), np.zeros_like(duals.prices))

        signs = np.sign(np.where(duals.prices > 0, duals.tilts, curvature.means)) * ~curvature.free
        mixed, own = curvature.price_blocks(signs)
        solved = curvature.solve(ridge, np.column_stack([point.row_slope, mixed]), accuracy / 10)
        reduced = own - mixed.T @ solved[:, 1:]
        slope = point.price_slope - mixed.T @ solved[:, 0]
        zeros, prices = np.zeros_like(slope), np.empty_like(slope)
        reduced = np.ascontiguousarray((reduced + reduced.T) / 2)
        small_qp(reduced, damping, slope, duals.prices, zeros, zeros, zeros + np.inf, prices)
        raised = prices - duals.prices
        return Duals(-solved[:, 0] - solved[:, 1:] @ raised, signs * raised, raised)


def _search(dual: _Dual, point: _Point, move: Duals, reg: float) -> tuple[_Point, float]:
    """The point to go on from, and the share of `move` that leads there; 0 if none helps.

    The function has near-kinks where a tilt meets its limit. Stopping short of one would leave
    it out of the next Hessian too, so a shortened step must also flatten the slope.
    """
    first = point.slope_along(move)
    best = (point, 0.0)
    if not first < 0:
        return best
    noise = 1e-14 * (1 + np.abs(point.duals.rows).max())
    tol = min(point.residual**2, point.residual / 100)
    low, high, length = (0.0, point.value, first), (1.0, np.inf, np.inf), 1.0
    for _ in range(_MAX_TRIALS):
        trial = dual.at(point.duals.moved(move, length), reg, tol)
        slope, change = trial.slope_along(move), trial.value - point.value
        flat = abs(change) <= noise  # near the optimum the values differ by rounding alone
        if (slope < -first / 2) if flat else (change <= 1e-3 * length * first):
            best = (trial, length)
            if length == 1 or slope > 0.8 * first:
                break
            low = (length, trial.value, slope)
        else:
            high = (length, trial.value, slope)
        (a, fa, da), (b, fb, db) = low, high
        # The tangents at the two ends cross near the minimum of a convex function.
        cross = (fb - fa - db * (b - a)) / (da - db) / (b - a) if db > da else 0.5
        length = a + (b - a) * min(max(cross * 0.7, 0.02), 0.9)
    return best


def _stages(problem: Problem) -> np.ndarray:
    """Regularisations from the size of the costs down to the problem's own."""
    spread = problem.cost.max(where=np.isfinite(problem.cost), initial=-np.inf) - problem.cost.min()
    count = int(np.ceil(np.log(max(spread / 4 / problem.reg, 1)) / np.log(_COOLING)))
    return problem.reg * _COOLING ** np.arange(count, -1, -1)


def _cooled(duals: Duals, source: np.ndarray) -> Duals:
    """The next stage's start: the same potentials, apart from the part that stands for log P."""
    prior = np.log(source)
    rows = prior + _COOLING * (duals.rows - prior)
    return Duals(rows, _COOLING * duals.tilts, _COOLING * duals.prices)


def newton(problem: Problem, tol: float, max_steps: int, start: Duals | None) -> Solution:
    dual = _Dual(problem)
    if start and (start.rows.shape, start.tilts.shape) != (problem.source.shape, dual.slack.shape):
        start = None
    duals, steps = dual.first_guess(start), 0
    rough = max(min(_STAGE_TOL, (problem.budget or 1) / 4), tol)
    with progress("Solving") as show:
        for reg in [problem.reg] if start else _stages(problem):
            goal = tol if reg == problem.reg else rough
            point, damping = dual.at(duals, reg, goal), 1e-2
            while point.residual > goal and steps < max_steps and damping < _MAX_DAMPING:
                steps += 1
                show(f"step {steps}, residual {point.residual:.0e}")
                try:
                    point, length = _search(dual, point, dual.direction(point, damping), reg)
                except LinAlgError:
                    length = 0.0
                factor = 0.1 if length == 1 else min(1 / max(length, 0.01) ** 0.5, 10)
                damping = max(damping * factor, _MIN_DAMPING)
            duals = _cooled(point.duals, problem.source)
    plan = point.curvature.shares * problem.target[:, None]
    if max(problem.residuals(plan).values()) <= tol and point.residual <= tol:
        return Solution(plan, Stop.CONVERGED, steps, point.duals)
    return Solution(plan, Stop.MAX_STEPS if steps == max_steps else Stop.STALLED, steps)

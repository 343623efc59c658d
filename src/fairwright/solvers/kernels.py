"""The compiled inner loops of the Newton solver.

Given the row potentials, each target's column of the plan is π = softmax(logits − νᵀV), where
the tilt ν minimises the convex function

    logsumexp(logits − νᵀV) + Σ slack·|ν|      subject to |ν| ≤ price.

A bound per cell sets the slack, and a budget sets the price. The loops avoid array expressions,
which take Numba several times longer to compile.
"""

import math

import numpy as np
from numba import njit

from fairwright.jit import cached

DEPTH = 46.0  # an entry this far below its column's largest logit, or 10⁻²⁰ of it, is dropped
_MARGIN = 3.0  # in logits: how far a tilt may move before its column's entries are chosen anew
_MAX_TILT_STEPS = 200
_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))
_LOG_2 = math.log(2)

# Reordering sums lets them vectorise. The other fast-math flags would break infinite costs.
compiled = cached(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@njit(inline="always")
def _exp(x: float) -> float:
    """exp(x) for x in [−46, 0], as 2ᵏ·exp(r). Unlike the library call, this vectorises.

    The series is summed as its even and its odd half, which the processor runs side by side.
    """
    k = np.rint(x * (1 / _LOG_2))
    r = x - k * _LOG_2
    square, even, odd = r * r, 0.0, 0.0
    for pair in range(7):
        even = even * square + _TAYLOR[12 - 2 * pair]
        odd = odd * square + _TAYLOR[13 - 2 * pair]
    power = np.int64((np.int32(k) + 1023) << 52).view(np.float64)
    return (even + r * odd) * power


@compiled
def _tilted(
    n: int, logits: np.ndarray, contrast: np.ndarray, tilt: np.ndarray, out: np.ndarray
) -> float:
    """Fill the first n of logits − νᵀV, and return the largest."""
    for i in range(n):
        out[i] = logits[i]
    for a in range(len(contrast)):
        amount = tilt[a]
        if amount != 0.0:
            for i in range(n):
                out[i] -= amount * contrast[a, i]
    top = -np.inf
    for i in range(n):
        if out[i] > top:
            top = out[i]
    return top


@compiled
def _softmax_moments(
    n: int,
    logits: np.ndarray,
    contrast: np.ndarray,
    tilt: np.ndarray,
    shares: np.ndarray,
    mean: np.ndarray,
    covariance: np.ndarray,
) -> float:
    """Fill π and the mean and covariance of V under it; return the logsumexp."""
    m, top = len(contrast), _tilted(n, logits, contrast, tilt, shares)
    total = 0.0
    for i in range(n):
        below = shares[i] - top
        share = _exp(max(below, -DEPTH))
        shares[i] = share if below > -DEPTH else 0.0
    for i in range(n):
        total += shares[i]
    scale = 1.0 / total
    for i in range(n):
        shares[i] *= scale
    for a in range(m):
        centre = 0.0
        for i in range(n):
            centre += shares[i] * contrast[a, i]
        mean[a] = centre
        for b in range(a + 1):
            other, moment = mean[b], 0.0
            for i in range(n):
                moment += shares[i] * (contrast[a, i] - centre) * (contrast[b, i] - other)
            covariance[a, b] = covariance[b, a] = moment
    return top + math.log(total)


@compiled
def _descent(x: float, slope: float, slack: float, low: float, high: float) -> float:
    """How steeply slope·x + slack·|x| falls inside [low, high], signed by the direction."""
    up = -(slope + (slack if x >= 0.0 else -slack))
    if up > 0.0 and x < high:
        return up
    down = slope - (slack if x <= 0.0 else -slack)
    if down > 0.0 and x > low:
        return -down
    return 0.0


@compiled
def small_qp(
    matrix: np.ndarray,
    ridge: float,
    slope: np.ndarray,
    x: np.ndarray,
    slack: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    z: np.ndarray,
) -> None:
    """Fill z = x + d to minimise ½ dᵀ(matrix + ridge·I)d + slopeᵀd + Σ slack·|z| in a box.

    An active-set method: a coordinate is either held at a kink (0 or an end of the box), or
    free within one smooth piece.
    """
    m = len(x)
    if m == 1:
        curvature = matrix[0, 0] + ridge
        plain = x[0] - slope[0] / curvature
        shrunk = math.copysign(max(abs(plain) - slack[0] / curvature, 0.0), plain)
        z[0] = min(max(shrunk, low[0]), high[0])
        return
    side, gradient, system = np.zeros(m), np.zeros(m), np.zeros((m, m + 1))  # side 0 is held
    for a in range(m):
        z[a], gradient[a] = x[a], slope[a]
        if low[a] < x[a] < high[a] and (x[a] != 0.0 or slack[a] == 0.0):
            side[a] = math.copysign(1.0, x[a])
    for _ in range(10 * m):
        for a in range(m):
            for b in range(m):
                system[a, b] = matrix[a, b] if side[a] * side[b] != 0.0 else 0.0
            system[a, a] += ridge
            system[a, m] = -(gradient[a] + side[a] * slack[a]) if side[a] != 0.0 else 0.0
        for a in range(m):  # Gauss–Jordan, which needs no pivoting on a definite matrix
            for b in range(m):
                if b != a and system[b, a] != 0.0:
                    factor = system[b, a] / system[a, a]
                    for c in range(a, m + 1):
                        system[b, c] -= factor * system[a, c]
        length, blocker, kink = 1.0, -1, 0.0
        for a in range(m):
            system[a, m] /= system[a, a]
            move = system[a, m]
            if move != 0.0:
                end = high[a] if move > 0.0 else low[a]
                if slack[a] > 0.0 and move * side[a] < 0.0:
                    end = 0.0
                if (end - z[a]) / move < length:
                    length, blocker, kink = (end - z[a]) / move, a, end
        for a in range(m):
            move = length * system[a, m]
            z[a] = min(max(z[a] + move, low[a]), high[a])
            gradient[a] += ridge * move
            for b in range(m):
                gradient[b] += matrix[b, a] * move
        if blocker >= 0:
            z[blocker], side[blocker] = kink, 0.0
            continue
        steepest, released = 0.0, -1
        for a in range(m):
            if side[a] == 0.0:
                fall = _descent(z[a], gradient[a], slack[a], low[a], high[a])
                if abs(fall) > max(abs(steepest), 1e-15):
                    steepest, released = fall, a
        if released < 0:
            return
        side[released] = math.copysign(1.0, z[released] if z[released] != 0.0 else steepest)


@compiled
def solve_columns(
    rows: np.ndarray,
    cost: np.ndarray,
    reg: float,
    contrast: np.ndarray,
    slack: np.ndarray,
    prices: np.ndarray,
    tol: float,
    depth: float,
    tilts: np.ndarray,
    sources: np.ndarray,
    shares: np.ndarray,
    counts: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    values: np.ndarray,
) -> None:
    """Improve `tilts` in place by damped Newton steps, and fill the arrays that follow it.

    Column j gets `counts[j]` shares, with their sources. They include every entry that is within
    `depth` of its largest logit.
    """
    m, n = contrast.shape
    logits, trial, slope, floor = np.zeros(n), np.zeros(m), np.zeros(m), np.zeros(m)
    curvature, anchor, extent = np.zeros((m, m)), np.zeros(m), np.zeros(m)
    live_logits, live_contrast, count = np.zeros(n), np.zeros((m, n)), 0
    for a in range(m):
        low = high = contrast[a, 0]
        for i in range(n):
            low, high = min(low, contrast[a, i]), max(high, contrast[a, i])
        extent[a] = high - low
    sharpness = 1.0 / reg
    for j in range(len(cost)):
        tilt, mean, covariance = tilts[j], means[j], covariances[j]
        live, share = sources[j], shares[j]
        for i in range(n):
            logits[i] = rows[i] - cost[j, i] * sharpness
        for a in range(m):
            floor[a] = -prices[a]
            trial[a] = min(max(tilt[a], floor[a]), prices[a])
        best, radius, residual, moved, trace = np.inf, 8.0, 0.0, np.inf, 0.0
        for step in range(_MAX_TILT_STEPS + 1):
            drift = 0.0
            for a in range(m):
                drift += abs(trial[a] - anchor[a]) * extent[a]
            if step == 0 or drift > _MARGIN:
                cut = _tilted(n, logits, contrast, trial, share) - depth - _MARGIN
                count = 0
                for i in range(n):
                    live[count] = i
                    count += share[i] >= cut
                for e in range(count):
                    live_logits[e] = logits[live[e]]
                for a in range(m):
                    anchor[a] = trial[a]
                    for e in range(count):
                        live_contrast[a, e] = contrast[a, live[e]]
                counts[j] = count
            value = _softmax_moments(
                count, live_logits, live_contrast, trial, share, mean, covariance
            )
            size = 1.0
            for a in range(m):
                value += slack[j, a] * abs(trial[a])
                size += abs(trial[a])
            values[j] = value
            if value <= best + 1e-14 * (abs(value) + size) or step == _MAX_TILT_STEPS:
                best, residual, trace = value, 0.0, 0.0
                for a in range(m):
                    tilt[a], slope[a] = trial[a], -mean[a]
                    fall = _descent(tilt[a], slope[a], slack[j, a], floor[a], prices[a])
                    residual = max(residual, abs(fall))
                    trace += covariance[a, a]
                    for b in range(m):
                        curvature[a, b] = covariance[a, b]
                if residual <= tol or moved <= 1e-14 * size:
                    break
                radius = max(radius, min(3.0 * moved, 1e6)) if step else radius
            else:
                radius = min(radius, moved) / 4.0
            # The ridge keeps the step within about `radius`, and vanishes with the residual.
            ridge = residual / radius + 1e-13 * trace
            small_qp(curvature, ridge, slope, tilt, slack[j], floor, prices, trial)
            moved = 0.0
            for a in range(m):
                if step == _MAX_TILT_STEPS - 1:
                    trial[a] = tilt[a]  # out of steps: end on the best tilt seen
                moved = max(moved, abs(trial[a] - tilt[a]))


@compiled
def spread_out(sources: np.ndarray, shares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The shares that `solve_columns` found, as a dense matrix."""
    dense = np.zeros(shares.shape)
    for j in range(len(counts)):
        for e in range(counts[j]):
            dense[j, sources[j, e]] = shares[j, e]
    return dense

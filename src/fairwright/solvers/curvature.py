"""The Hessian of the dual, and the linear systems that a Newton step solves with it.

With the tilts solved out, the Hessian in the row potentials is

    diag(γ1) − Σⱼ Qⱼ πⱼπⱼᵀ − Σⱼ Qⱼ cⱼ Mⱼ cⱼᵀ,        cⱼ = πⱼ ⊙ (V − eⱼ),

where Mⱼ is the pseudo-inverse of the covariance of those contrasts whose tilt is free to move.
A small problem factorises it. A large one runs conjugate gradients on the Hessian of a thinned
plan, which has a few hundred entries per column. That only steers: the gradient, and so the
solution and its residuals, always come from the whole plan.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dposv
from scipy.sparse.linalg import LinearOperator, cg

from fairwright.solvers.thinning import factor_entries, gram_times

# Above this many cells per right-hand side, conjugate gradients beat one Cholesky factorisation.
DENSE_CELLS = 200
_FINEST = 3e-3  # a thinned Hessian is itself further off than this
_MAX_FACTORED = 5_000  # beyond this, the dense matrices would not fit in the stated memory


def is_large(sources: int, sides: int) -> bool:
    """Whether a system with so many right-hand sides is one for `ThinCurvature`."""
    return sources > min(DENSE_CELLS * sides, _MAX_FACTORED)


@dataclass(frozen=True)
class Curvature:
    shares: Any  # (k, n)     π, dense here
    target: np.ndarray  # (k,)       Q
    contrast: np.ndarray  # (m, n)     V
    means: np.ndarray  # (k, m)     e
    covariances: np.ndarray  # (k, m, m)
    free: np.ndarray  # (k, m)     tilts that are at no kink

    @cached_property
    def _marginal(self) -> np.ndarray:
        return np.asarray(self.target @ self.shares)

    @cached_property
    def _roots(self) -> np.ndarray:
        """Square roots of M. The contrasts of several groups are dependent, so M has low rank."""
        spread = self.covariances * self.free[:, :, None] * self.free[:, None, :]
        if spread.shape[1] == 1:
            sizes, axes = spread[:, 0], np.ones_like(spread)
        else:
            sizes, axes = np.linalg.eigh(spread)
        kept = sizes > np.maximum(1e-12 * sizes[:, -1:], 1e-24)
        return axes * (kept / np.sqrt(np.where(kept, sizes, 1.0)))[:, None, :]

    @cached_property
    def _inverses(self) -> np.ndarray:
        return self._roots @ self._roots.mT

    def _factors(self) -> Iterator[np.ndarray]:
        """Matrices B such that the Hessian is diag(γ1) − Σ BᵀB."""
        weighted = self.shares * np.sqrt(self.target)[:, None]
        yield weighted
        for axes in self._roots.transpose(2, 0, 1):
            used = axes.any(axis=1)
            if used.any():
                part = slice(None) if used.all() else used
                factor = np.einsum("jm,mi->ji", axes[part], self.contrast)
                factor -= (axes[part] * self.means[part]).sum(axis=1, keepdims=True)
                factor *= weighted[part]
                yield factor

    @cached_property
    def _matrix(self) -> np.ndarray:
        """The upper triangle of the Hessian."""
        matrix = np.diag(self._marginal).T
        for factor in self._factors():
            matrix = dsyrk(-1.0, factor.T, beta=1.0, c=matrix, overwrite_c=True)
        return matrix

    def solve(self, damping: np.ndarray, sides: np.ndarray, accuracy: float) -> np.ndarray:
        """Solve (Hessian + diag(damping)) X = sides; `accuracy` is for an iterative route."""
        matrix = self._matrix.copy(order="F")
        matrix[np.diag_indices(len(damping))] += damping
        _, solution, failed = dposv(matrix, sides, overwrite_a=True)
        if failed:
            raise LinAlgError("rounding made the Hessian indefinite")
        return solution

    def price_blocks(self, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Hessian's blocks for the prices: (rows × prices) and (prices × prices).

        A clipped tilt moves with its price, in the direction `signs`, and the free tilts of the
        same column follow, to keep their means at 0.
        """
        k, m = signs.shape
        follow = (np.eye(m) - self._inverses @ self.covariances) * signs[:, None, :]
        weighted = follow * self.target[:, None, None]
        own = (weighted.mT @ self.covariances @ follow).sum(axis=0)
        spread = (self.shares.T @ weighted.reshape(k, m * m)).reshape(-1, m, m)
        centre = self.shares.T @ np.einsum("ja,jac->jc", self.means, weighted)
        return centre - np.einsum("ai,iac->ic", self.contrast, spread), own


@dataclass(frozen=True)
class ThinCurvature(Curvature):
    """The same for a sparse plan. The means and covariances are those of its own entries."""

    shares: sparse.csr_array

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray]:
        """Unsigned, which spares the compiled loops a check for negative indices."""
        return self.shares.indptr.astype(np.uint64), self.shares.indices.astype(np.uint32)

    @cached_property
    def _entries(self) -> tuple[np.ndarray, np.ndarray]:
        """The entries of each of `_factors`, and the Hessian's diagonal."""
        roots = np.ascontiguousarray(self._roots[:, :, self._roots.any(axis=(0, 1))])
        entries = np.empty((1 + roots.shape[2], self.shares.nnz))
        diagonal = self._marginal.copy()
        columns = self.target, self.contrast, self.means, roots
        factor_entries(*self._layout, self.shares.data, *columns, entries, diagonal)
        return entries, np.maximum(diagonal, 0)

    def solve(self, damping: np.ndarray, sides: np.ndarray, accuracy: float) -> np.ndarray:
        n, (entries, diagonal) = len(damping), self._entries
        outer = self._marginal + damping
        system = LinearOperator(
            (n, n), lambda x: outer * x - gram_times(*self._layout, entries, x), dtype=float
        )
        jacobi = sparse.diags_array(1 / (diagonal + damping))
        solved = []
        for side in sides.T:
            solution, unfinished = cg(
                system, side, rtol=max(accuracy, _FINEST), maxiter=n // 3, M=jacobi
            )
            if unfinished and n <= _MAX_FACTORED:
                return self._dense.solve(damping, sides, accuracy)
            solved.append(solution)  # even an unfinished one leads downhill
        return np.stack(solved, axis=1)

    @property
    def _dense(self) -> Curvature:
        rest = self.target, self.contrast, self.means, self.covariances, self.free
        return Curvature(self.shares.toarray(), *rest)

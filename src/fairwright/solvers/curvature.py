"""The Hessian of the dual, and the linear systems that a Newton step solves with it.

With the tilts solved out, the Hessian in the row potentials is

    diag(γ1) − Σⱼ Qⱼ πⱼπⱼᵀ − Σⱼ Qⱼ cⱼ Mⱼ cⱼᵀ,        cⱼ = πⱼ ⊙ (V − eⱼ),

where Mⱼ is the pseudo-inverse of the covariance of those contrasts whose tilt is free to move.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dposv
from scipy.sparse.linalg import LinearOperator, cg

# Above this many cells per right-hand side, conjugate gradients beat one Cholesky factorisation.
DENSE_CELLS = 200
_SPARSE_SHARE = 0.15


@dataclass(frozen=True)
class Curvature:
    shares: np.ndarray  # (k, n)     π
    target: np.ndarray  # (k,)       Q
    contrast: np.ndarray  # (m, n)     V
    means: np.ndarray  # (k, m)     e
    covariances: np.ndarray  # (k, m, m)
    free: np.ndarray  # (k, m)     tilts that are at no kink
    marginal: np.ndarray  # (n,)       γ1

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
        matrix = np.diag(self.marginal).T
        for factor in self._factors():
            matrix = dsyrk(-1.0, factor.T, beta=1.0, c=matrix, overwrite_c=True)
        return matrix

    @cached_property
    def _diagonal(self) -> np.ndarray:
        squares = sum(np.einsum("ji,ji->i", factor, factor) for factor in self._factors())
        return np.maximum(self.marginal - squares, 0)

    @cached_property
    def _support(self) -> np.ndarray | sparse.csr_array:
        thin = np.count_nonzero(self.shares) < _SPARSE_SHARE * self.shares.size
        return sparse.csr_array(self.shares) if thin else self.shares

    def _times(self, x: np.ndarray) -> np.ndarray:
        """The Hessian times a vector, without the matrix."""
        level = self._support @ x
        along = np.stack([self._support @ (row * x) for row in self.contrast], axis=1)
        slopes = np.einsum("jab,jb->ja", self._inverses, along - self.means * level[:, None])
        level -= (slopes * self.means).sum(axis=1)
        product = self.marginal * x - (self.target * level) @ self._support
        for row, slope in zip(self.contrast, slopes.T, strict=True):
            product -= row * ((self.target * slope) @ self._support)
        return product

    def solve(self, damping: np.ndarray, sides: np.ndarray, accuracy: float) -> np.ndarray:
        """Solve (Hessian + diag(damping)) X = sides; `accuracy` is for the iterative route."""
        n = len(damping)
        if n > DENSE_CELLS * sides.shape[1]:
            system = LinearOperator((n, n), lambda x: self._times(x) + damping * x, dtype=float)
            jacobi = sparse.diags_array(1 / (self._diagonal + damping))
            patience = n // (3 * sides.shape[1])  # about what the factorisation would cost
            solved = [cg(system, b, rtol=accuracy, maxiter=patience, M=jacobi) for b in sides.T]
            if not any(unfinished for _, unfinished in solved):
                return np.stack([solution for solution, _ in solved], axis=1)
        matrix = self._matrix.copy(order="F")
        matrix[np.diag_indices(n)] += damping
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

"""Compiling a loop with Numba, once for each installation."""

from collections.abc import Callable
from typing import Any

from numba import njit


def cached(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # there is no folder to cache in, as in a read-only container
            return njit(**options)(function)

    return compiled

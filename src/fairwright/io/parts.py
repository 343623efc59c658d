"""What a format hands to the reader: parts of a table, wherever their rows happen to be."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from fairwright.io.pools import Pool

INDEX = "\0index"  # asks a pandas or Dask frame for its index as a column of text


@dataclass(frozen=True)
class Request:
    keep: list[str]
    coded: frozenset[str]  # columns that may come as an Enum of their texts
    pool: Pool


def _same(frame: pl.DataFrame) -> pl.DataFrame:
    return frame


def _then(first: Callable[[Any], Any], second: Callable[[Any], Any], value: Any) -> Any:
    return second(first(value))


@dataclass(frozen=True)
class Part:
    """Consecutive rows, which `load` makes of `value` on whichever machine works on them."""

    value: Any
    height: int
    load: Callable[[Any], pl.DataFrame] = _same
    file: str = ""  # which of several files they are from
    # Only where the rows are known to hold no empty one and no header: all of their columns.
    in_full: Callable[[], pl.DataFrame] | None = None

    @classmethod
    def of(cls, frame: pl.DataFrame, keep: Iterable[str]) -> "Part":
        return cls(frame.select(list(keep)), frame.height)

    def then(self, step: Callable[[pl.DataFrame], pl.DataFrame]) -> "Part":
        return replace(self, load=partial(_then, self.load, step))


Scan = Callable[[Request], Iterable[Part]]

"""Tables that are not files: dataframes in memory, and Dask frames."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairwright.data.decimals import Decimals
from fairwright.data.frames import aligned, columns_of, is_dask, is_pandas, to_series
from fairwright.io.parts import INDEX, Part, Request
from fairwright.io.pools import ahead, open_pool
from fairwright.io.source import Source


def open_frame(table: Any, decimals: Decimals, scheduler: Any) -> Source:
    if not is_dask(table):
        parts = columns_of(table, "The table")

        def convert(keep: Sequence[str]) -> list[pl.DataFrame]:
            return [_converted(table, parts, keep)]

        return Source(
            written=list(parts), read=convert, table=table, decimals=decimals, scheduler=scheduler
        )

    written = list(columns_of(table._meta, "The table"))
    labels = dict(zip(written, table.columns, strict=True))

    def scan(request: Request) -> Iterator[Part]:
        pool, chosen = request.pool, table[[labels[n] for n in request.keep if n != INDEX]]
        try:
            partitions = chosen.to_delayed()
        except KeyError:  # Dask drops the other columns too early for steps such as `categorize`
            partitions = table.to_delayed()
        held = map(pool.compute, partitions)
        for rows, height in ahead(((rows, pool.peek(len, rows)) for rows in held), pool.width):
            yield Part(rows, height(), partial(from_partition, request.keep))

    scheduler = _current_client() if scheduler is None else scheduler
    return Source(written=written, scan=scan, table=table, decimals=decimals, scheduler=scheduler)


def from_partition(keep: Sequence[str], partition: Any) -> pl.DataFrame:
    return _converted(partition, columns_of(partition, "The table"), keep)


def _converted(table: Any, parts: dict[str, Any], keep: Sequence[str]) -> pl.DataFrame:
    columns = aligned({name: parts[name] for name in keep if name != INDEX})
    if INDEX in keep:
        columns[INDEX] = to_series(list(map(str, table.index)), INDEX)
    return pl.DataFrame({name: columns[name] for name in keep})


def _current_client() -> Any:
    try:
        return sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        return None


def has_own_index(source: Source) -> bool:
    """Whether a pandas or Dask frame has a unique index that is more than the rows' positions."""
    table = source.table
    if is_pandas(table):
        return table.index.is_unique and not np.array_equal(table.index, np.arange(len(table)))
    if not is_dask(table):
        return False
    with open_pool(source.scheduler) as pool:
        rows, positions = 0, True
        for height, start in pool.map(_run_of, map(pool.compute, table.index.to_delayed())):
            positions &= not height or start == rows
            rows += height
        return not positions and pool.run(int, pool.compute(table.index.nunique()))() == rows


def _run_of(index: Any) -> tuple[int, int | None]:
    """An index's length, and its start if it counts up in ones."""
    whole = len(index) and index.dtype.kind in "iuf"
    counts = whole and np.array_equal(index, index[0] + np.arange(len(index)))
    return len(index), index[0] if counts else None

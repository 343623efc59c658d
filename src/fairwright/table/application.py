"""Passing rows through a repair, chunk by chunk, and keeping count of what happened to them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairwright.data.cells import unique_cells
from fairwright.data.draws import row_keys
from fairwright.data.frames import is_pandas, to_series
from fairwright.data.groups import check_group_count, read_groups
from fairwright.data.population import chance_distance, largest_distance
from fairwright.data.text import without_point
from fairwright.errors import InputError, check_whole, counted, quote
from fairwright.io import Source
from fairwright.io.reader import Chunk
from fairwright.table.mismatch import drift
from fairwright.table.repair_map import Located, Moved, RepairMap

SOURCE_ROW = "source_row"
_SPLIT_CELLS = 2_000_000  # rows × target cells that are split at once
_IDS_WATCHED = 2_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Measured:
    """The largest distance between two groups among the rows themselves."""

    before: float
    after: float
    chance: float  # what would remain by chance alone, between groups of these sizes


@dataclass(frozen=True, slots=True, kw_only=True)
class Tally:
    rows: int
    rows_out: int
    moved: float  # rows that changed cell; weighted, if they were split
    changed: dict[str, float]  # by column
    outside: dict[str, int]  # values that no bin's label covers
    unseen: int  # rows in a cell that the fit did not have
    unplaced: int  # rows left as they were, because of their missing values
    drift: float
    measured: Measured | None
    warnings: tuple[str, ...]


class Application:
    def __init__(
        self,
        repair: RepairMap,
        source: Source,
        *,
        id: str | None,
        seed: int,
        weight_column: str | None = None,
        group: Sequence[str] = (),
        table: Any = None,
    ) -> None:
        """`weight_column` asks for split rows. `group` is only measured, and changes no row."""
        self.repair, self.source, self.group = repair, source, source.find_all(group)
        self.names = [source.find(name, ", which the repair changes") for name in repair.grid.names]
        self.seed, self.weight_column = check_whole("The seed", seed), weight_column
        hint = " to identify its rows by (--id)"
        self.id = source.lookup("id") if id is None else source.find(id, hint)
        if self.id in self.names:
            raise InputError(f"{quote(self.id)} is repaired, so it cannot be the id. Change --id.")
        self.index = None
        if self.id is None and is_pandas(table) and table.index.is_unique:
            positions = np.array_equal(table.index, np.arange(len(table)))
            self.index = None if positions else to_series(list(map(str, table.index)), "index")
        for name in (weight_column, SOURCE_ROW if self.id is None else None):
            if weight_column and name and source.lookup(name):
                raise InputError(
                    f"{source.name} already has a column {quote(name)}, which split rows add. "
                    "Rename it, or choose another name with --weight-column."
                )
        self._sums: dict[Any, float] = defaultdict(float)
        self._lines = np.zeros(len(repair.sources) + 1)  # the last is for rows without a line
        self._keys: list[np.ndarray] = []
        self._by_group: tuple[Counter[Any], Counter[Any]] = (Counter(), Counter())

    @property
    def needed(self) -> list[str]:
        return [*self.names, *self.group, *filter(None, [self.id])]

    def pieces(self, chunk: Chunk) -> Iterator[tuple[np.ndarray, list[pl.Series]]]:
        """For each part of a chunk, the output's rows in it, and its new and changed columns."""
        size = chunk.frame.height
        if self.weight_column:
            size = max(_SPLIT_CELLS // len(self.repair.targets), 1)
        for start in range(0, chunk.frame.height, size):
            part = Chunk(chunk.frame.slice(start, size), chunk.rows_before + start, chunk.source)
            located = self.repair.locate([part[name] for name in self.names])
            keys = self._row_keys(part)
            move = self.repair.split if self.weight_column else self.repair.draw
            moved = move(located, keys, self.seed)
            self._count(part, located, moved, keys)
            columns = list(moved.cells)
            if self.weight_column:
                if self.id is None:
                    columns.append(pl.Series(SOURCE_ROW, part.rows_before + moved.rows + 1))
                columns.append(pl.Series(self.weight_column, moved.weights))
            yield start + moved.rows, columns

    def frames(self) -> Iterator[pl.DataFrame]:
        for chunk in self.source.chunks():
            for rows, columns in self.pieces(chunk):
                yield (chunk.frame[rows] if self.weight_column else chunk.frame).with_columns(
                    columns
                )

    def _row_keys(self, part: Chunk) -> np.ndarray:
        first, size = part.rows_before, part.frame.height
        if self.id is not None:
            ids = without_point(part[self.id].text())
            fix = "Fill it in, or name another column with --id."
            part[self.id].require(ids.is_not_null().to_numpy(), "an id", fix)
        elif self.index is not None:
            ids = self.index.slice(first, size)
        else:
            ids = pl.int_range(first, first + size, eager=True).cast(pl.String)
        return row_keys(ids)

    def _count(self, part: Chunk, located: Located, moved: Moved, keys: np.ndarray) -> None:
        weights = np.ones(len(moved.rows)) if moved.weights is None else moved.weights
        if self._sums["rows"] < _IDS_WATCHED:
            self._keys.append(keys)
        self._sums["rows"] += len(keys)
        self._sums["out"] += len(weights)
        self._sums["unseen"] += int(located.unseen.sum())
        self._sums["moved"] += float(weights @ moved.changed.any(axis=1))
        for number, name in enumerate(self.names):
            self._sums["changed", name] += float(weights @ moved.changed[:, number])
            self._sums["outside", name] += int(located.placed[number].outside.sum())
        self._lines += np.bincount(located.source % len(self._lines), minlength=len(self._lines))
        if self.group:
            member, names = read_groups([part[name] for name in self.group]).known()
            stages = (member, located.codes, None), (member[moved.rows], moved.codes, weights)
            for counter, (members, codes, mass) in zip(self._by_group, stages, strict=True):
                cells, index = unique_cells(np.column_stack([members, codes]))
                for (who, *cell), total in zip(
                    cells.tolist(), np.bincount(index, mass), strict=True
                ):
                    if who >= 0:
                        counter[names[who], tuple(cell)] += total
            check_group_count(len({name for name, _ in self._by_group[0]}), self.group)

    def _measured(self) -> Measured | None:
        groups = sorted({name for name, _ in self._by_group[0]})
        if len(groups) < 2:
            return None
        before, after = (
            np.array(
                [
                    [counter[name, cell] for name in groups]
                    for cell in sorted({c for _, c in counter})
                ]
            )
            for counter in self._by_group
        )
        sizes = before.sum(axis=0)
        return Measured(
            before=largest_distance(before / sizes),
            after=largest_distance(after / sizes),
            chance=min(chance_distance(after.sum(axis=1) / after.sum(), *np.sort(sizes)[:2]), 1.0),
        )

    def tally(self) -> Tally:
        sums, unplaced = self._sums, int(self._lines[-1])
        outside = {name: int(sums["outside", name]) for name in self.names}
        shift = drift(self._lines, np.append(self.repair.source_counts, 0))
        measured = self._measured()
        warnings = [
            f"{quote(name)} has {counted(count, 'value')} beyond or between the fitted bins, each "
            "treated like its nearest bin."
            for name, count in outside.items()
            if count
        ]
        if sums["unseen"]:
            warnings.append(
                f"In a cell that the population table or the fit did not have, and so treated like "
                f"the nearest one: {counted(int(sums['unseen']), 'row')}."
            )
        if unplaced:
            warnings.append(
                f"Left unrepaired, and outside the promise: {counted(unplaced, 'row')} with a "
                "pattern of empty cells that the population table or the fit did not have."
            )
        keys = np.concatenate(self._keys)
        if repeats := len(keys) - len(np.unique(keys)):
            warnings.append(
                f"The id {quote(self.id)} repeats in {counted(repeats, 'row')}. Rows with one id "
                "get the same draw, so unless they are one person, use a unique --id."
            )
        if self.group and measured is None:
            warnings.append("The rows hold fewer than two groups, so no distance was measured.")
        return Tally(
            rows=int(sums["rows"]),
            rows_out=int(sums["out"]),
            moved=float(sums["moved"]),
            changed={name: float(sums["changed", name]) for name in self.names},
            outside=outside,
            unseen=int(sums["unseen"]),
            unplaced=unplaced,
            drift=shift.distance,
            measured=measured,
            warnings=(*warnings, *filter(None, [shift.warning])),
        )

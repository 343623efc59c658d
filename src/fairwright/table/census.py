"""Population tables as files: typed from a census, or written by `table stats`."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairwright.data.bin_labels import Span, parse_bin
from fairwright.data.bins import MISSING, Bins, Categories, Intervals
from fairwright.data.cells import Grid, sum_rows, unique_cells
from fairwright.data.column import Column
from fairwright.data.groups import lookalike_warnings
from fairwright.data.population import Population
from fairwright.data.text import factorize, fold, trim
from fairwright.errors import InputError, counted, listing, quote, suggestion
from fairwright.io import Source
from fairwright.io.layout import is_total
from fairwright.io.writer import unescape

AMOUNTS = ("count", "share", "percent")
RESERVED = ("group", *AMOUNTS)
_ROUNDING = 0.03  # how far typed shares may be from adding up


@dataclass(frozen=True)
class Layout:
    """What the columns of a population table are."""

    table: Source
    features: dict[str, str]  # the data's name for a binned column → the table's
    group: str | None  # None if each group has a column of its own
    amounts: tuple[str, ...]
    complete: bool  # no column is summed over, so no cell may be listed twice
    foreign: tuple[str, ...]  # columns that the data lacks: harmless if they tell no rows apart
    data: Source


def find_layout(table: Source, data: Source, columns: Sequence[str] | None = None) -> Layout:
    """Match the table's columns with the data's. `columns` sums over the table's others."""
    group = table.lookup("group")
    amounts = [found for name in AMOUNTS if (found := table.lookup(name))]
    named = [name for name, text in zip(table.columns, table.written, strict=True) if trim(text)]
    rest = [name for name in named if name != group and name not in amounts]
    if group and not amounts:
        raise InputError(
            f"{table.name} has a 'group' column but no 'count' or 'share', so it is no population "
            f"table. Its columns are {listing(table.columns)}. `table stats` writes one."
        )
    if amounts:
        binned, amounts = rest, amounts[:1]
    else:
        binned = [name for name in rest if data.lookup(unescape(name))]
        amounts = [name for name in rest if name not in binned and not is_total(name)]
    wanted = [fold(name) for name in columns or ()]
    used = [name for name in binned if not wanted or fold(unescape(name)) in wanted]
    if len(used) < len(wanted):
        raise InputError(
            f"{table.name} does not have all of the columns {listing(columns or ())}. "
            f"Its binned columns are {listing(binned)}."
        )
    if not used or not amounts:
        hint = suggestion(rest[0], data.columns) if rest and not used else ""
        raise InputError(
            f"The population table {table.name} does not fit {data.name}: its columns are "
            f"{listing(table.columns)}.{hint} It needs binned columns that the data also has, "
            "and either 'group' with 'count' or 'share', or one column per group."
        )
    foreign = tuple(name for name in used if not data.lookup(unescape(name)))
    if foreign and (wanted or len(foreign) == len(used)):
        _refuse_foreign(table, data, foreign[0])
    pairs = [(data.find(unescape(name)), name) for name in used if name not in foreign]
    features = dict(sorted(pairs, key=lambda pair: fold(pair[0])))
    return Layout(table, features, group, tuple(amounts), len(used) == len(binned), foreign, data)


def _refuse_foreign(table: Source, data: Source, name: str) -> None:
    data.find(unescape(name), f", which the population table {table.name} bins, so it does not fit")


def read_population(layout: Layout, numeric: Collection[str]) -> Population:
    """`numeric` names the columns that hold numbers in the data; the others are categories."""
    table, notes = layout.table, list[str]()
    if layout.foreign:
        notes.append(f"{table.name}: passed over {listing(layout.foreign)}, which the data lacks.")
    labelled = [*layout.features.values(), *filter(None, [layout.group])]
    whole = table.whole([*labelled, *layout.amounts])
    totals = np.zeros(whole.frame.height, dtype=bool)
    for name in labelled:
        index, names = factorize(whole.frame[name])
        totals |= np.array([*map(is_total, names), False])[index]
    if totals.all():
        raise InputError(f"{table.name} has only rows of totals. List the cells themselves.")
    if totals.any():
        notes.append(f"{table.name}: left out {counted(int(totals.sum()), 'row')} of totals.")
    blank = pl.Series(totals)
    columns = {name: whole[name] for name in whole.frame.columns}
    columns |= {n: replace(whole[n], cells=whole[n].text().set(blank, None)) for n in labelled}

    parsed = [_bins(columns[own], name in numeric, notes) for name, own in layout.features.items()]
    grid = Grid(tuple(layout.features), tuple(bins for bins, _ in parsed))
    amounts = np.stack([_amounts(columns[name], totals) for name in layout.amounts], axis=1)
    cells, index = unique_cells(np.stack([codes for _, codes in parsed], axis=1))
    groups, member = [unescape(name) for name in layout.amounts], np.zeros_like(index)
    if layout.group:
        member, groups = factorize(columns[layout.group].cells)
        columns[layout.group].require(totals | (member >= 0), "a group", "Fill in the cell.")
        groups = [unescape(name) for name in groups]
        amounts = amounts * (member[:, None] == np.arange(len(groups)))
    if layout.complete:
        _refuse_repeats(layout, np.flatnonzero(~totals), index * (len(groups) + 1) + member)

    mass = sum_rows(index, len(cells), amounts)
    percent = any(whole[name].text().str.ends_with("%").any() for name in layout.amounts)
    is_counted, joint = _kind(layout, mass, groups, percent=percent)
    filled, order = mass.any(axis=1), np.argsort(groups)
    return Population(
        grid=grid,
        cells=cells[filled],
        groups=tuple(sorted(groups)),
        mass=mass[filled][:, order],
        counted=is_counted,
        joint=joint,
        notes=(*table.notes, *notes, *lookalike_warnings(groups)),
        origins=table.origins,
    )


def _bins(column: Column, numeric: bool, notes: list[str]) -> tuple[Bins, np.ndarray]:
    index, labels = factorize(column.cells)
    labels = [unescape(label) for label in labels]
    if not labels:
        raise InputError(f"{column.place} names no bin. Fill it in, or remove the column.")
    if not numeric:
        categories = Categories.of(labels)
        notes += lookalike_warnings(labels, "population table's values")
        return categories, np.append(categories.find(labels), MISSING)[index]
    mark = column.decimals.forced or column.decimals.assumed or "."
    spans: list[Span] = []
    for number, label in enumerate(labels):
        if (span := parse_bin(label, mark)) is None:
            raise column.error(
                int(np.argmax(index == number)),
                "a bin of numbers, such as 26-35, <26, 56+ or [26, 36)",
                "The data holds numbers in this column, so the table does not fit it. Correct the "
                "label (a spreadsheet may have made a date of it), or use --categorical.",
            )
        spans.append(span)
    intervals = Intervals.from_spans(dict(zip(spans, labels, strict=True)), column.place, notes)
    code = {span: number for number, span in enumerate(sorted(set(spans)))}
    return intervals, np.array([*(code[span] for span in spans), MISSING])[index]


def _amounts(column: Column, skipped: np.ndarray) -> np.ndarray:
    if column.cells.dtype in (pl.String, pl.Object):
        text = column.text()
        # Where every cell is a whole number if 1,234 is one, these are people and not decimals.
        for mark in "," if column.decimals.plain else ",.":
            whole = text.str.contains(f"^([0-9]+|[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+)$")
            if whole.all() and not column.decimals.forced:
                text = text.str.replace_all(mark, "", literal=True)
        column = replace(column, cells=text.str.strip_suffix("%"))
    values, _ = column.read_numbers()
    fix = (
        "Write 0 for an empty cell. If this is a binned column, the data has none of its name, "
        "and the table does not fit it."
    )
    column.require(skipped | np.isfinite(values), "a count or a share", fix)
    column.require(
        skipped | (values >= 0), "a count or a share that is not negative", "Correct it."
    )
    return np.where(skipped, 0.0, values)


def _refuse_repeats(layout: Layout, rows: np.ndarray, keys: np.ndarray) -> None:
    seen: dict[int, int] = {}
    for row, key in zip(rows.tolist(), keys[rows].tolist(), strict=True):
        if seen.setdefault(key, row) != row:
            if layout.foreign:
                _refuse_foreign(layout.table, layout.data, layout.foreign[0])
            raise InputError(
                f"{layout.table.name}, data rows {seen[key] + 1} and {row + 1} are for the same "
                "cell and group. Add them up, or remove one."
            )


def _kind(
    layout: Layout, mass: np.ndarray, groups: list[str], *, percent: bool
) -> tuple[bool, bool]:
    """Whether the mass counts people, and whether it tells the groups' sizes."""
    table, totals = layout.table, mass.sum(axis=0)
    if not totals.all():
        raise InputError(
            f"{table.name}: the group {quote(groups[int(np.argmin(totals))])} adds up to 0. "
            "Fill in its figures, or remove it."
        )

    def add_up(sums: np.ndarray) -> bool:
        return any(np.allclose(sums, whole, rtol=_ROUNDING) for whole in (1, 100))

    name = fold(layout.amounts[0])
    if name == "count" and not percent:
        return not add_up(totals) or bool((mass % 1 == 0).all()), True
    if add_up(totals):
        return False, False
    rows = mass.sum(axis=1)
    if len(groups) > 1 and (rows > 0).sum() > 1 and add_up(rows[rows > 0]):
        raise InputError(
            f"{table.name} seems to give each cell's make-up by group: every cell adds up to the "
            "whole. Give counts instead, or each group's shares over the cells."
        )
    if not (percent or name in AMOUNTS or math.isclose(totals.sum(), 1, rel_tol=_ROUNDING)):
        return True, True
    if add_up(totals.sum(keepdims=True)):
        return False, True
    sums = ", ".join(f"{quote(g)} {total:.4g}" for g, total in zip(groups, totals, strict=True))
    raise InputError(
        f"{table.name}: the shares add up to {sums}. They must add up to 1 or 100%, in each "
        "group or over all of them: look for a missing row or a typing error."
    )


def population_frame(population: Population) -> pl.DataFrame:
    """One row per cell and group. A bin that is empty gets rows of zeros, to keep its place."""
    cells, mass = population.cells, population.mass
    for number, bins in enumerate(population.grid.bins):
        if isinstance(bins, Intervals):
            empty = np.setdiff1d(np.arange(len(bins.labels)), cells[:, number])
            extra = np.tile(cells[-1], (len(empty), 1))
            extra[:, number] = empty
            cells = np.concatenate([cells, extra])
    cells, index = unique_cells(cells)
    mass = sum_rows(index[: len(mass)], len(cells), mass)
    size = len(population.groups)
    columns = [
        pl.Series(name, [*bins.labels, None]).gather(np.repeat(codes, size))
        for name, bins, codes in zip(
            population.grid.names, population.grid.bins, cells.T, strict=True
        )
    ]
    groups = pl.Series("group", population.groups * len(cells))
    return pl.DataFrame([*columns, groups, pl.Series("count", mass.ravel().astype(np.int64))])

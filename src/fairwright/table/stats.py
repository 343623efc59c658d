"""Counting a population table where groups are known, and choosing its columns and bins."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import chdtrc

from fairwright.data.bins import Bins, Categories, Intervals, numbers_to_bin
from fairwright.data.cells import Grid, sum_rows, unique_cells
from fairwright.data.column import Column
from fairwright.data.frames import aligned, attributes_of, columns_of
from fairwright.data.groups import lookalike_warnings, read_groups
from fairwright.data.population import Population, largest_distance
from fairwright.data.text import factorize, fold
from fairwright.errors import InputError, check_number, check_whole, counted, listing, quote
from fairwright.io import ReadOptions, Source, check_outputs, open_table, write_summary_table
from fairwright.io.atomic import FilePath
from fairwright.io.reader import Chunk, as_names
from fairwright.solvers import MAX_CELLS
from fairwright.summary import Reportable, Summary
from fairwright.table.census import population_frame
from fairwright.table.census_layout import RESERVED

NOT_FEATURES = ("id", "label", "split", "group")
MAX_GROUPS = 50
_MAX_CHOSEN_CELLS = 1_000
_CHANCE = 0.01

BinSpec = Sequence[float] | str  # the cuts, or "all" for one bin per value


@dataclass(frozen=True, slots=True)
class Candidate:
    """A column that was considered for repair."""

    column: str
    distance: float | None
    chosen: bool
    reason: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class StatsResult(Reportable):
    population: Population = field(repr=False)
    rows: int
    candidates: tuple[Candidate, ...]
    merged_cells: int
    settings: Mapping[str, Any]
    path: Any = field(default=None, repr=False)  # the input, which `save` must not replace

    def table(self) -> pl.DataFrame:
        frame = population_frame(self.population)
        return pl.DataFrame([frame[name] for name in (*self.settings["columns"], "group", "count")])

    def save(self, path: FilePath) -> None:
        check_outputs([path], [self.path])
        write_summary_table(path, self.table())

    def summary(self) -> Summary:
        from fairwright.table.describe import describe_stats

        return describe_stats(self)


@dataclass(frozen=True, kw_only=True)
class Binning:
    """Which columns to bin and how, by their names in the source."""

    columns: tuple[str, ...]  # empty: choose them
    bins: Mapping[str, BinSpec]
    categorical: tuple[str, ...]
    exclude: tuple[str, ...]
    n_bins: int = 5
    min_tv: float = 0.08

    @classmethod
    def checked(
        cls,
        source: Source,
        columns: Sequence[str] | None = None,
        bins: Mapping[str, BinSpec] | None = None,
        categorical: Sequence[str] = (),
        exclude: Sequence[str] = (),
        n_bins: int = 5,
        min_tv: float = 0.08,
    ) -> "Binning":
        binning = cls(
            columns=source.find_all(columns),
            bins={source.find(name): spec for name, spec in (bins or {}).items()},
            categorical=source.find_all(categorical),
            exclude=source.find_all(exclude),
            n_bins=check_whole("The number of bins", n_bins, 2, MAX_CELLS),
            min_tv=check_number("min_tv", min_tv, 0, 1),
        )
        if binning.columns and (idle := set(binning.bins) - set(binning.columns)):
            raise InputError(f"--bins names {listing(idle)}, which --columns lacks. Add it there.")
        if both := {*binning.columns, *binning.bins} & set(binning.exclude):
            raise InputError(
                f"{listing(both)} cannot be repaired: it is the group, the label or excluded. "
                "Choose other columns."
            )
        if clash := [name for name in (*binning.columns, *binning.bins) if fold(name) in RESERVED]:
            raise InputError(
                f"A population table has a column {quote(clash[0])} of its own. Rename yours."
            )
        return binning

    def bins_of(self, column: Column) -> Bins:
        spec = self.bins.get(column.name)
        has_cuts = not (spec is None or (isinstance(spec, str) and spec == "all"))
        if column.name in self.categorical or not (has_cuts or column.is_numeric()):
            bins: Bins = Categories.of(factorize(column.cells)[1])
        elif spec is None or not has_cuts:
            bins = Intervals.from_numbers(numbers_to_bin(column), None if spec else self.n_bins)
        else:
            name = f"Each cut of {quote(column.name)}"
            cuts = [check_number(name, cut, -math.inf) for cut in np.atleast_1d(spec).tolist()]
            if not cuts or cuts != sorted(set(cuts)):
                raise InputError(f"{name} must be above the last, as in 26,36,46, not {cuts}.")
            bins = Intervals.from_cuts(cuts)
        if not bins.labels:
            raise InputError(f"{column.place} is empty in every row. Choose another column.")
        check_cells(len(bins.labels), [column.name])
        return bins


def check_cells(count: int, columns: Sequence[str]) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"Too many cells: {listing(columns)} make {count:,}, and the limit is {MAX_CELLS:,}. "
            "Use fewer columns (--columns) or wider bins (--bins)."
        )


def check_groups(groups: Sequence[str], place: str) -> None:
    if not 2 <= len(groups) <= MAX_GROUPS:
        raise InputError(
            f"{place} has {counted(len(groups), 'group')} ({listing(groups, 5)}), and a repair "
            f"takes 2 to {MAX_GROUPS}. It needs a 'group' column that tells them apart; join rare "
            "groups, or band a numeric attribute."
        )


def population_stats(
    table: Any,
    *,
    group: str | Sequence[str] | None = None,
    sensitive_features: Any = None,
    columns: Sequence[str] | None = None,
    bins: Mapping[str, BinSpec] | None = None,
    categorical: Sequence[str] = (),
    exclude: Sequence[str] = (),
    n_bins: int = 5,
    min_tv: float = 0.08,
    min_count: int = 0,
    options: ReadOptions | None = None,
) -> StatsResult:
    """Count each group's people in each cell: all that a repair needs to know about groups.

    Args:
        table: A path or a dataframe.
        group: The column of groups, or several to intersect. Or give `sensitive_features`.
        columns: What to bin. By default, the numeric columns whose total variation between the
            groups exceeds `min_tv`, apart from those in `exclude`, and every column in `bins`.
        bins: For a column, its cuts, each of which starts a bin; or "all" for a bin per value.
        categorical: Columns whose numbers are codes, not quantities.
        n_bins: How many bins of equal size a column gets by default.
        min_count: Merge cells until none holds fewer people of a group than this, unless it is 0.
    """
    if (group is None) == (sensitive_features is None):
        raise InputError("Give either group (a column's name) or sensitive_features (its values).")
    source = open_table(table, [*as_names(group), *as_names(columns), *(bins or ())], options)
    attributes = source.find_all(group)
    binning = Binning.checked(
        source, columns, bins, categorical, [*as_names(exclude), *attributes], n_bins, min_tv
    )
    whole = source.whole([*(binning.columns or source.columns), *attributes])
    if attributes:
        members = [whole[name] for name in attributes]
    else:
        parts = attributes_of(sensitive_features)
        first = whole.frame[:, 0] if source.path else columns_of(table, "table")[source.columns[0]]
        *series, _ = aligned({**parts, "the table": first}).values()
        members = [Column(cells.name, cells) for cells in series]
    codes, names = read_groups(members).known()
    if not attributes and not binning.columns:  # the table may hold the groups too
        copies = [c.name for c in whole.columns() if any(_same_groups(c, m) for m in members)]
        binning = replace(binning, exclude=(*binning.exclude, *copies))
    result = count_population(whole, codes, names, binning, check_whole("min_count", min_count))
    population = result.population
    notes = (*source.notes, *population.notes)
    return replace(
        result,
        population=replace(population, notes=notes, origins=source.origins),
        settings={"group": [column.name for column in members], **result.settings},
        path=source.path,
    )


def _same_groups(column: Column, groups: Column) -> bool:
    """Whether a column is the groups under other names."""
    codes = np.stack([factorize(column.cells)[0], factorize(groups.cells)[0]], axis=1)
    pairs = unique_cells(codes[(codes >= 0).all(axis=1)])[0]
    return all(len(np.unique(side)) == len(pairs) for side in pairs.T)


def count_population(
    whole: Chunk, codes: np.ndarray, groups: Sequence[str], binning: Binning, min_count: int = 0
) -> StatsResult:
    """`codes` is each row's index into `groups`, or -1 if that is unknown."""
    check_groups(groups, whole.source.name)
    notes = lookalike_warnings(groups)
    known = codes >= 0
    if not known.all():
        notes.append(
            f"Left out of the table: {counted(int((~known).sum()), 'row')} without a group."
        )

    def count(placed: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        cells, index = unique_cells(np.stack(placed, axis=1)[known])
        flat = np.bincount(index * len(groups) + codes[known], minlength=len(cells) * len(groups))
        return cells, flat.reshape(len(cells), len(groups)).astype(float)

    binned, placed, candidates = {}, {}, []
    for name in binning.columns or whole.frame.columns:
        column, named = whole[name], name in (*binning.columns, *binning.bins)
        if not named and (name in binning.exclude or name in binning.categorical):
            continue
        if not named and (reason := _unsuitable(column, notes)):
            candidates.append(Candidate(name, None, False, reason))
            continue
        binned[name] = binning.bins_of(column)
        placed[name] = binned[name].place(column).codes
        candidates.append(_judge(name, count([placed[name]])[1], binning.min_tv, named=named))

    chosen = [candidate.column for candidate in candidates if candidate.reason == "named"]
    found = [c for c in candidates if c.chosen and c.column not in chosen]
    for candidate in sorted(found, key=lambda c: -(c.distance or 0)):
        size = len(count([placed[name] for name in (*chosen, candidate.column)])[0])
        if chosen and size > _MAX_CHOSEN_CELLS:
            full = replace(candidate, chosen=False, reason=f"would make {size:,} cells")
            candidates[candidates.index(candidate)] = full
        else:
            chosen.append(candidate.column)
    if not chosen:
        seen = "; ".join(f"{quote(c.column)}: {c.reason}" for c in candidates[:12])
        raise InputError(
            f"No numeric column differs between the groups by more than {binning.min_tv:g} "
            f"({seen or 'there is none'}). Name the columns to repair with --columns."
        )

    names = tuple(sorted(chosen, key=fold))  # in one order, whatever the file's or the user's
    for name in names:
        notes += lookalike_warnings(binned[name].labels, "values")
    grid = Grid(names, tuple(binned[name] for name in names))
    cells, mass = count([placed[name] for name in names])
    check_cells(len(cells), names)
    kept, merged = _merge_small(grid, cells, mass, min_count)
    if not merged.any(axis=0).all():
        smallest = groups[int(np.argmin(merged.sum(axis=0)))]
        raise InputError(
            f"No cell can hold {min_count} people of the group {quote(smallest)}. "
            "Lower --min-count, or join that group with another."
        )
    if lost := int(mass.sum() - merged.sum()):
        notes.append(f"Left out, as too few to hide: {counted(lost, 'row')} with missing values.")
    population = Population(
        grid=grid,
        cells=kept,
        groups=tuple(groups),
        mass=merged,
        counted=True,
        joint=True,
        notes=tuple(notes),
    )
    return StatsResult(
        population=population,
        rows=whole.frame.height,
        candidates=tuple(candidates),
        merged_cells=len(cells) - len(kept),
        settings={
            "columns": [name for name in binned if name in chosen],
            "n_bins": binning.n_bins,
            "min_tv": None if binning.columns else binning.min_tv,
            "min_count": min_count,
        },
    )


def _unsuitable(column: Column, notes: list[str]) -> str | None:
    """Why a column is not chosen unless the user names it."""
    if fold(column.name) in (*NOT_FEATURES, *RESERVED):
        return "not a feature, by its name"
    if not column.is_numeric():
        return "not numeric"
    try:
        numbers = numbers_to_bin(column)
    except InputError as error:
        notes.append(f"A column was passed over. {error}")
        return "has a cell that is no number"
    values = np.unique(numbers[~np.isnan(numbers)])
    if len(values) <= 2:
        return "two values, like an outcome"
    if len(values) == len(numbers) and (np.diff(values) == 1).all():
        return "numbers the rows"
    return None


def _judge(name: str, counts: np.ndarray, min_tv: float, *, named: bool) -> Candidate:
    distance = largest_distance(counts / counts.sum(axis=0))
    if named:
        return Candidate(name, distance, True, "named")
    if distance <= min_tv:
        return Candidate(name, distance, False, f"distance of {min_tv:g} or less")
    # In a small sample any column differs by more than the threshold; Pearson's test tells.
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    if chdtrc(freedom, ((counts - expected) ** 2 / expected).sum()) > _CHANCE:
        return Candidate(name, distance, False, "within chance")
    return Candidate(name, distance, True, f"distance above {min_tv:g}")


def _merge_small(
    grid: Grid, cells: np.ndarray, mass: np.ndarray, least: int
) -> tuple[np.ndarray, np.ndarray]:
    """Give up small cells to their nearest neighbours, which is where a repair looks for them."""
    kept, merged = cells, mass
    while len(small := np.flatnonzero(((merged > 0) & (merged < least)).any(axis=1))):
        # A few at a time, smallest first: a neighbour that gains their people may become safe.
        order = small[np.argsort(merged[small].sum(axis=1), kind="stable")]
        kept = np.delete(kept, order[: max(len(order) // 4, 1)], axis=0)
        home = grid.nearest(cells, kept)
        merged = sum_rows(home[home >= 0], len(kept), mass[home >= 0])
    return kept, merged

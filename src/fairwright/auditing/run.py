"""Audits of arrays and of files. Both take one route: check each chunk, count it, merge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from fairwright.auditing.counts import Counts, Design, Rows, Weighting
from fairwright.auditing.evaluate import check_weight, checked_criteria, judge
from fairwright.auditing.result import AuditResult, Criteria
from fairwright.auditing.scores import ScoreTable, to_keys
from fairwright.data.column import Column
from fairwright.data.frames import aligned, attributes_of
from fairwright.data.groups import read_groups
from fairwright.data.outcomes import ABSENT, Outcomes, favourable_values, outcome_warnings
from fairwright.data.text import by_digits, fold
from fairwright.errors import InputError, check_number, listing
from fairwright.io import ReadOptions, Source, open_table
from fairwright.io.reader import as_names


@dataclass(frozen=True, kw_only=True)
class _Job:
    """A source, and the part that each of its columns plays."""

    source: Source
    groups: tuple[str, ...]
    roles: dict[str, str]  # "decision", "score", "label" or "weight" → its column
    favourable: tuple[str, ...]
    cutoff: float | None
    frequency: bool

    def __post_init__(self) -> None:
        roles = self.roles
        if ("decision" in roles) == ("score" in roles):
            raise InputError("Give either decisions (--decision) or scores (--score): one of them.")
        if not self.groups or len(set(self.groups)) < len(self.groups):
            raise InputError("Give at least one group column (--group), and each only once.")
        if self.cutoff is not None:
            check_number("The cutoff", self.cutoff, -np.inf)
            if "score" not in roles:
                raise InputError("A cutoff applies to scores. Pass the column with --score.")
        if self.frequency and "weight" not in roles:
            raise InputError("--frequency-weights needs the column of counts: add --weight.")
        if self.favourable and not {"decision", "label"} & set(roles):
            raise InputError(
                "--favorable applies to decisions and labels. A higher score is always the more "
                "favourable; negate a score for which that is not so."
            )

    @property
    def design(self) -> Design:
        weighting: Weighting = "frequency" if self.frequency else "sampling"
        scored = "score" in self.roles
        return Design(
            attributes=self.groups,
            labelled="label" in self.roles,
            weighting=weighting if "weight" in self.roles else "none",
            selection=("median" if self.cutoff is None else "cutoff") if scored else "decision",
            cutoff=None if self.cutoff is None else float(self.cutoff),
            favourable=tuple(sorted(set(map(fold, self.favourable)))),
        )

    def readers(self) -> dict[str, Outcomes]:
        roles = [role for role in ("decision", "label") if role in self.roles]
        return {role: Outcomes(self.favourable, is_decision=role == "decision") for role in roles}

    def rows(self, readers: dict[str, Outcomes]) -> Iterator[Rows]:
        for chunk in self.source.chunks([*self.groups, *self.roles.values()]):
            column = {role: chunk[name] for role, name in self.roles.items()}
            size, scores = chunk.frame.height, None
            outcomes = {role: reader.read(column[role]) for role, reader in readers.items()}
            if "score" in column:
                fix = "Correct the cell, or choose another column with --score."
                scores = column["score"].numbers("a finite score", fix)
                cutoff = np.inf if self.cutoff is None else self.cutoff
                if (dtype := column["score"].cells.dtype).is_float():  # at the scores' precision
                    cutoff = by_digits(pl.Series([float(cutoff)]).cast(dtype))[0]
                outcomes["decision"] = (scores >= cutoff).astype(np.int8)
            yield Rows(
                read_groups([chunk[name] for name in self.groups]),
                outcomes["decision"],
                outcomes.get("label", np.full(size, ABSENT, dtype=np.int8)),
                _weights(column["weight"], self.frequency) if "weight" in column else None,
                scores,
            )

    def count(self, readers: dict[str, Outcomes], *, whole: bool = True) -> Counts:
        counts = reduce(Counts.merge, (Counts.of(self.design, rows) for rows in self.rows(readers)))
        for reader in readers.values():
            reader.finish(whole=whole)
        if any(reader.stale for reader in readers.values()):
            for reader in readers.values():
                reader.stale = False
            return self.count(readers, whole=whole)
        return counts

    def audit(self, criteria: Criteria) -> AuditResult:
        readers = self.readers()
        counts = self.count(readers)
        if counts.design.selection == "median" and counts.scores and counts.scores.shift:
            check_weight(counts)
            counts = counts.cut_at_median(self._middle(counts, counts.scores, readers))
        result = judge(counts, criteria)
        doubts = outcome_warnings(self.favourable, list(readers.values()))
        return replace(
            result,
            warnings=(*self.source.notes, *doubts, *result.warnings),
            settings={
                **self.roles,
                "favorable": list(self.favourable) or None,
                "unfavorable": {role: r.unfavourable for role, r in readers.items()} or None,
            },
            inputs=self.source.origins,
        )

    def _middle(
        self, counts: Counts, table: ScoreTable, readers: dict[str, Outcomes]
    ) -> ScoreTable:
        """A second pass: the exact scores in the coarse bins that hold the median."""
        lower, upper = table.middle_keys()
        numbers = {key: number for number, key in enumerate(counts.keys)}
        exact = replace(table.take(np.arange(0)), shift=0)
        for rows in self.rows(readers):
            assert rows.scores is not None
            keys = to_keys(rows.scores)
            coarse = keys >> np.uint64(table.shift)
            groups = np.array([numbers[key] for key in rows.groups.keys])[rows.groups.codes]
            entries = ScoreTable.of(keys, groups, rows.labels, rows.weights)
            exact = exact.joined(entries.take((lower <= coarse) & (coarse <= upper)), limit=None)
        return exact


def _weights(column: Column, frequency: bool) -> np.ndarray:
    fix = "Correct the cell; a weight of 0 leaves a row out of the rates."
    weights = column.numbers("a finite weight", fix)
    column.require(weights >= 0, "a weight that is not negative", fix)
    squarable = (weights == 0) | ((weights >= 1e-100) & (weights <= 1e100))
    column.require(squarable, "a weight of 0, or from 1e-100 to 1e100", "Rescale the weights.")
    if frequency:
        whole = (weights % 1 == 0) & (weights <= 1e11)
        fix = "Leave out --frequency-weights if these are sampling weights."
        column.require(whole, "a whole number of people", fix)
    return weights


def _array_job(
    arrays: dict[str, Any], groups: Any, favorable: Any, cutoff: float | None, frequency: bool
) -> _Job:
    """`arrays` maps each role to its values, or to None."""
    attributes = attributes_of(groups)
    roles = {role: f"{role}s" for role, values in arrays.items() if values is not None}
    if clash := set(attributes) & set(roles.values()):
        raise InputError(f"A group column is called {listing(clash)}, like an argument. Rename it.")
    columns = aligned({**{name: arrays[role] for role, name in roles.items()}, **attributes})
    if not len(next(iter(columns.values()), ())):
        raise InputError("The inputs are empty. Give at least one row.")
    return _Job(
        source=open_table(columns),
        groups=tuple(attributes),
        roles=roles,
        favourable=favourable_values(favorable),
        cutoff=cutoff,
        frequency=frequency,
    )


def audit(
    decisions: Any = None,
    sensitive_features: Any = None,
    labels: Any = None,
    weights: Any = None,
    *,
    scores: Any = None,
    cutoff: float | None = None,
    favorable: Any = None,
    frequency_weights: bool = False,
    threshold: float | str | Fraction = 0.8,
    limits: Mapping[str, float] | None = None,
    alpha: float = 0.05,
    reference: Any = None,
) -> AuditResult:
    """Measure how decisions differ between groups, and how sure that is.

    Args:
        decisions: One outcome per row: 0/1, true/false, yes/no, or any values with `favorable`.
        sensitive_features: Each row's group; or a table of several attributes, which are audited
            together and one by one. None and NaN are unknown.
        labels: The true outcomes, for the error rates. They may be missing for some rows.
        weights: Sampling weights; or numbers of people, with `frequency_weights`.
        scores: In place of `decisions`. A row is selected if its score is at least `cutoff`, or,
            without one, strictly above the median.
        favorable: The favourable value or values, of both decisions and labels.
        threshold: What the impact ratio is compared with.
        limits: Largest accepted gaps, such as `{"parity_gap": 0.1}`. Each gets a verdict.
        alpha: One minus the confidence of the intervals.
        reference: The group that the others are compared with; the highest by default.
    """
    criteria = checked_criteria(threshold, limits, alpha, reference)
    arrays = {"decision": decisions, "score": scores, "label": labels, "weight": weights}
    job = _array_job(arrays, sensitive_features, favorable, cutoff, frequency_weights)
    return job.audit(criteria)


def count(
    decisions: Any = None,
    sensitive_features: Any = None,
    labels: Any = None,
    weights: Any = None,
    *,
    scores: Any = None,
    cutoff: float | None = None,
    favorable: Any = None,
    frequency_weights: bool = False,
) -> Counts:
    """Count one shard of the rows, to `merge` and then `evaluate`. The arguments are `audit`'s."""
    arrays = {"decision": decisions, "score": scores, "label": labels, "weight": weights}
    job = _array_job(arrays, sensitive_features, favorable, cutoff, frequency_weights)
    return job.count(job.readers(), whole=False)


def audit_file(
    table: Any,
    *,
    group: str | Sequence[str],
    decision: str | None = None,
    score: str | None = None,
    label: str | None = None,
    weight: str | None = None,
    cutoff: float | None = None,
    favorable: Any = None,
    frequency_weights: bool = False,
    threshold: float | str | Fraction = 0.8,
    limits: Mapping[str, float] | None = None,
    alpha: float = 0.05,
    reference: Any = None,
    options: ReadOptions | None = None,
) -> AuditResult:
    """`audit` for the named columns of a file, which is streamed, or of a dataframe."""
    criteria = checked_criteria(threshold, limits, alpha, reference)
    groups = as_names(group)
    roles = {"decision": decision, "score": score, "label": label, "weight": weight}
    source = open_table(table, [*groups, *roles.values()], options)
    job = _Job(
        source=source,
        groups=tuple(source.find(name) for name in groups),
        roles={role: source.find(name) for role, name in roles.items() if name is not None},
        favourable=favourable_values(favorable),
        cutoff=cutoff,
        frequency=frequency_weights,
    )
    return job.audit(criteria)

"""Audits of arrays and of files."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from fairwright.auditing.counts import Counts
from fairwright.auditing.evaluate import checked_criteria
from fairwright.auditing.job import ONE_GROUP, Job
from fairwright.auditing.result import AuditResult
from fairwright.data.frames import attributes_of, side_by_side
from fairwright.data.outcomes import favourable_values
from fairwright.errors import InputError, listing
from fairwright.io import ReadOptions, open_table
from fairwright.io.reader import as_names


def _array_job(
    arrays: dict[str, Any], groups: Any, favorable: Any, cutoff: float | None, frequency: bool
) -> Job:
    """`arrays` maps each role to its values, or to None."""
    attributes = attributes_of(groups)
    roles = {role: f"{role}s" for role, values in arrays.items() if values is not None}
    if clash := set(attributes) & set(roles.values()):
        raise InputError(f"A group column is called {listing(clash)}, like an argument. Rename it.")
    if not attributes:
        raise InputError(ONE_GROUP)
    columns = side_by_side({**{name: arrays[role] for role, name in roles.items()}, **attributes})
    return Job(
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
    scheduler: Any = None,
) -> AuditResult:
    """`audit` for the named columns of a file, folder or pattern, or of a dataframe.

    Files and Dask frames are streamed: on a cluster, if `scheduler` is its address or a client.
    """
    criteria = checked_criteria(threshold, limits, alpha, reference)
    if not (groups := as_names(group)):
        raise InputError(ONE_GROUP)
    roles = {"decision": decision, "score": score, "label": label, "weight": weight}
    source = open_table(table, [*groups, *roles.values()], options, scheduler=scheduler)
    job = Job(
        source=source,
        groups=tuple(source.find(name) for name in groups),
        roles={role: source.find(name) for role, name in roles.items() if name is not None},
        favourable=favourable_values(favorable),
        cutoff=cutoff,
        frequency=frequency_weights,
    )
    return job.audit(criteria)

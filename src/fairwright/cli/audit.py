"""`fairwright audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairwright.cli import options as o
from fairwright.cli.options import option

if TYPE_CHECKING:
    from fairwright.summary import Summary

_STATUS = {"within": 0, "outside": 1, "inconclusive": 3}
_JUDGE = "Verdicts"


def audit(
    file: o.File,
    group: o.Group,
    decision: Annotated[str | None, option("The column of decisions.", "COL")] = None,
    score: Annotated[str | None, option("A column of scores, in its place.", "COL")] = None,
    cutoff: Annotated[
        float | None, option("Select scores of at least this; by default, above the median.", "X")
    ] = None,
    label: Annotated[str | None, option("The true outcomes, for error rates.", "COL")] = None,
    favorable: o.Favorable = None,
    weight: Annotated[str | None, option("The column of sampling weights.", "COL")] = None,
    frequency_weights: Annotated[
        bool, option("The weights are numbers of people.", None, "--frequency-weights")
    ] = False,
    threshold: Annotated[str, option("The impact ratio to reach.", "R", panel=_JUDGE)] = "0.8",
    limit: Annotated[
        list[str] | None,
        option("The most that a gap may be, as in parity_gap=0.1.", "GAP=X", panel=_JUDGE),
    ] = None,
    reference: Annotated[
        list[str] | None,
        option("The group to compare with; one value per --group.", "VALUE", panel=_JUDGE),
    ] = None,
    alpha: Annotated[float, option("One minus the confidence.", "A", panel=_JUDGE)] = 0.05,
    check: Annotated[
        bool, option("Exit with 1 if outside, 3 if inconclusive.", None, "--check", panel=_JUDGE)
    ] = False,
    output: Annotated[
        Path | None,
        option(
            "Also write the groups' rates as a table.", "FILE", "-o", "--output", panel="Output"
        ),
    ] = None,
    detail: Annotated[
        bool, option("Print F1 scores too.", None, "--detail", panel="Output")
    ] = False,
    as_json: o.Json = False,
    report: o.Report = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
) -> None:
    """Measure how decisions differ between groups, and how sure that is."""
    limits = o.assignments("--limit", limit, "parity_gap=0.1")

    def work() -> "Summary":
        from fairwright.auditing import audit_file
        from fairwright.io import write_summary_table

        result = audit_file(
            file,
            group=group,
            decision=decision,
            score=score,
            cutoff=cutoff,
            label=label,
            favorable=favorable,
            weight=weight,
            frequency_weights=frequency_weights,
            threshold=threshold,
            limits={name: o.number("--limit", value) for name, value in limits.items()},
            reference=reference,
            alpha=alpha,
            options=o.read_options(encoding, separator, decimal, sheet),
        )
        if output:
            write_summary_table(output, result.table())
        return result.summary()

    summary = o.finish(
        work, as_json=as_json, report=report, inputs=[file], outputs=[output], detail=detail
    )
    if check:
        raise typer.Exit(_STATUS[summary.data["gate"]])

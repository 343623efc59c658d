"""`fairwright monitor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairwright.cli import audit_options as a
from fairwright.cli import options as o
from fairwright.cli.options import option

if TYPE_CHECKING:
    from fairwright.io import ReadOptions


@o.reads
def monitor(
    saved: Annotated[
        Path, typer.Argument(metavar="SAVED.fw", help="A saved table repair or decision rule.")
    ],
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="New rows. Each file, folder or pattern is a batch."
        ),
    ],
    period: a.Period = None,
    every: a.Every = None,
    date_order: a.DateOrder = None,
    score: o.RuleScore = None,
    scores: o.RuleScores = None,
    id: Annotated[
        str | None, option("The ids by which --scores are joined.", "COL", "--id")
    ] = None,
    tolerance: Annotated[float, option("The largest distance to let pass.", "TV")] = 0.01,
    check: Annotated[bool, option("Exit with 1 if a batch has drifted.", None, "--check")] = False,
    seed: o.Seed = 0,
    output: a.Output = None,
    as_json: o.Json = False,
    report: o.Report = None,
    scheduler: o.Scheduler = None,
    *,
    options: "ReadOptions",
) -> None:
    """Check new rows against those that a repair or rule was fitted on. It changes none."""

    def run() -> Any:
        from fairwright.workflows import monitoring

        return monitoring.monitor(
            saved,
            files,
            period=period,
            every=every,
            date_order=date_order,
            score=score,
            scores=scores,
            id=id,
            tolerance=tolerance,
            seed=seed,
            options=options,
            scheduler=scheduler,
        )

    summary = a.finish(run, [saved, *files, *filter(None, [scores])], output, as_json, report)
    if check:
        raise typer.Exit(int(summary.data["drifted"]))

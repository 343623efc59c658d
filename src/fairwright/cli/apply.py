"""`fairwright apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairwright.cli import options as o

if TYPE_CHECKING:
    from fairwright.io import ReadOptions
    from fairwright.summary import Summary


@o.reads
def apply(
    saved: Annotated[Path, typer.Argument(metavar="SAVED.fw", help="A file written by --save.")],
    file: o.Files,
    output: o.Output,
    id: o.Id = None,
    seed: Annotated[int | None, o.option("The seed; by default, the saved one.", "N")] = None,
    split: o.Split = False,
    weight_column: o.WeightColumn = "weight",
    score: o.RuleScore = None,
    scores: o.RuleScores = None,
    group: o.Measure = None,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Apply a saved repair or decision rule to new rows, and check them for drift."""

    def work() -> "Summary":
        from fairwright.workflows.apply import apply_file

        return apply_file(
            saved,
            file,
            output=output,
            id=id,
            seed=seed,
            split=split,
            weight_column=weight_column,
            score=score,
            scores=scores,
            group=group,
            options=options,
            scheduler=scheduler,
        ).summary()

    o.finish(work, as_json=as_json, report=report, inputs=[saved, file, scores], outputs=[output])

"""The options that the audit commands share, and the one way in which they finish."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fairwright.cli import options as o
from fairwright.cli.options import option

if TYPE_CHECKING:
    from fairwright.summary import Summary

JUDGE, MORE = "Verdicts", "Further results"

Decision = Annotated[str | None, option("The column of decisions.", "COL")]
Score = Annotated[str | None, option("A column of scores, in its place.", "COL")]
Cutoff = Annotated[
    float | None, option("Select scores of at least this; by default, above the median.", "X")
]
Label = Annotated[str | None, option("The true outcomes, for error rates.", "COL")]
Weight = Annotated[str | None, option("The column of sampling weights.", "COL")]
Frequency = Annotated[
    bool, option("The weights are numbers of people.", None, "--frequency-weights")
]
Threshold = Annotated[str, option("The impact ratio to reach.", "R", panel=JUDGE)]
Alpha = Annotated[float, option("One minus the confidence.", "A", panel=JUDGE)]
Period = Annotated[
    str | None, option("A column of dates or other periods to split by.", "COL", panel=MORE)
]
Every = Annotated[
    str | None,
    option(
        "day, week, month (for dates, the default), quarter, year, or value as written.",
        "UNIT",
        panel=MORE,
    ),
]
DateOrder = Annotated[
    str | None, option("How to read a date such as 01/02/2024.", "dmy|mdy|ymd", panel=MORE)
]
Metrics = Annotated[
    list[str] | None,
    option(
        "Run a function of your own by group, such as sklearn.metrics:f1_score or mine.py:cost.",
        "FUNCTION",
        panel=MORE,
    ),
]
Categorical = Annotated[
    list[str] | None,
    option("Proxies whose numbers are codes, such as postcodes.", "A,B", panel=MORE),
]
Output = Annotated[
    Path | None,
    option("Also write the figures as a table.", "FILE", "-o", "--output", panel="Output"),
]


def finish(
    run: Callable[[], Any],
    inputs: Iterable[Path],
    output: Path | None,
    as_json: bool,
    report: Path | None,
    *,
    detail: bool = False,
    workbook: bool = False,
) -> "Summary":
    """Show a result, and write its `table()`; or with `workbook`, its whole report if to xlsx."""

    def work() -> "Summary":
        from fairwright.io import write_summary_table
        from fairwright.io.writer import check_table_output

        check_table_output(output, ())
        result = run()
        if output and workbook and output.suffix.lower() == ".xlsx":
            result.save_workbook(output)
        elif output:
            write_summary_table(output, result.table())
        return result.summary()

    return o.finish(
        work, as_json=as_json, report=report, inputs=inputs, outputs=[output], detail=detail
    )

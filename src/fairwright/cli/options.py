"""The options that commands share, and the one way in which they finish."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from fairwright.errors import InputError, quote

if TYPE_CHECKING:
    from fairwright.summary import Summary

_OUT, _READ = "Output", "Reading the file (detected by default)"


def new_app(help: str) -> typer.Typer:
    return typer.Typer(
        help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def option(help: str, metavar: str | None = None, *names: str, panel: str | None = None) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV, Parquet, JSON Lines or xlsx, or gzipped.")
]
Files = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, Parquet, JSON Lines or xlsx, or gzipped; or a folder or quoted pattern.",
    ),
]
Scheduler = Annotated[
    str | None, option("Run on the Dask cluster whose scheduler is here.", "ADDRESS")
]
Group = Annotated[list[str], option("The column of groups. Repeat it to intersect several.", "COL")]
Favorable = Annotated[
    list[str] | None,
    option("A favourable value, unless it is 1, true or yes. Repeat it for several.", "VALUE"),
]
Seed = Annotated[int, option("The seed of the random draws.", "N")]
Id = Annotated[
    str | None,
    option("The column that a row's draw depends on; by default, one called id.", "COL", "--id"),
]
Split = Annotated[
    bool,
    option(
        "Write each row as several weighted rows. Average the decisions over them: a threshold on "
        "the average score voids the promise.",
        None,
        "--split-rows",
        "--split",
    ),
]
WeightColumn = Annotated[str, option("The name of the weights of split rows.", "NAME")]
Measure = Annotated[
    list[str] | None,
    option("Measure the result by this column of groups. It changes no row.", "COL", "--group"),
]
RuleScore = Annotated[
    str | None, option("For a rule: the scores, if their column has a new name.", "COL")
]
RuleScores = Annotated[Path | None, option("For a rule: a file of scores, to join by id.", "FILE")]
Output = Annotated[
    Path,
    option("The file to write, in its extension's format.", "FILE", "-o", "--output", panel=_OUT),
]
Json = Annotated[bool, option("Print only JSON.", None, "--json", panel=_OUT)]
Report = Annotated[Path | None, option("Also write the report as a page.", "FILE.html", panel=_OUT)]
Encoding = Annotated[str | None, option("Such as utf-8 or cp1252.", "NAME", panel=_READ)]
Separator = Annotated[str | None, option("One character, or tab.", "CHAR", panel=_READ)]
Decimal = Annotated[str | None, option("The decimal mark.", "point|comma", panel=_READ)]
Sheet = Annotated[str | None, option("The worksheet of an xlsx file.", "NAME", panel=_READ)]


def reads(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of the reader, in place of its keyword `options`."""
    flags = {"encoding": Encoding, "separator": Separator, "decimal": Decimal, "sheet": Sheet}

    @wraps(command)
    def with_flags(**given: Any) -> None:
        from fairwright.io import ReadOptions

        options = ReadOptions(**{name: given.pop(name) for name in flags})
        command(**given, options=options)

    own = [item for item in signature(command).parameters.values() if item.name != "options"]
    own += [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in flags.items()
    ]
    with_flags.__signature__ = Signature(own)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {item.name: item.annotation for item in own}
    return with_flags


def names(values: Iterable[str] | None) -> list[str]:
    """An option that takes A,B and may be repeated. Quotes protect a name that holds a comma."""
    import csv

    return [name for row in csv.reader(values or ()) for name in row if name.strip()]


def assignments(flag: str, values: Iterable[str] | None, example: str) -> dict[str, str]:
    """An option that takes NAME=VALUE and may be repeated."""
    found: dict[str, str] = {}
    for text in values or ():
        name, _, value = text.rpartition("=")
        if not name.strip() or not value.strip() or name.strip() in found:
            raise InputError(
                f"{flag} takes a name and a value, as in {example}, and each name once; "
                f"{quote(text)} is not that."
            )
        found[name.strip()] = value.strip()
    return found


def setting_values(settings: list[str] | None) -> dict[str, Any]:
    """Those of --set, each as a number, true, false or none if it reads as one."""
    words, values = {"true": True, "false": False, "none": None}, dict[str, Any]()
    for name, text in assignments("--set", settings, "strength=0.8").items():
        method, dot, key = name.rpartition(".")
        key = method + dot + key.replace("-", "_")
        values[key] = words.get(text.lower(), text)
        for kind in (float, int):
            with suppress(ValueError):
                values[key] = kind(text)
    return values


def number(flag: str, text: str) -> float:
    try:
        return float(text)
    except ValueError as error:
        raise InputError(f"{flag} needs numbers, and {quote(text)} is none.") from error


def finish(
    work: Callable[[], "Summary"],
    *,
    as_json: bool,
    report: Path | None = None,
    inputs: Iterable[Path | None] = (),
    outputs: Iterable[Path | None] = (),
    detail: bool = False,
) -> "Summary":
    """Do a command's work and show its result. Either all of its files appear, or none does."""
    from fairwright.io import check_outputs, transaction
    from fairwright.io.files import EXTENSIONS, extension
    from fairwright.io.folders import refuse_outputs_within
    from fairwright.report import print_summary, write_html

    inputs, outputs = list(inputs), [*outputs, report]
    check_outputs(outputs, inputs)
    refuse_outputs_within(outputs, inputs)
    if report and extension(report) in EXTENSIONS:
        raise InputError(f"--report writes a page, and {report} is named as a table. Use .html.")
    with transaction() as pending:
        summary = work()
        if report:
            write_html(summary, report)
    written = [
        final.relative_to(Path.cwd()) if final.is_relative_to(Path.cwd()) else final
        for _, final in pending
    ]
    print_summary(summary, as_json=as_json, detail=detail, written=written)
    return summary

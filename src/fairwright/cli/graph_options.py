"""The arguments and options that the graph commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairwright.cli.options import names, option, setting_values
from fairwright.errors import InputError, quote

_COLUMNS, _TRAINING = "Columns", "Training"

Nodes = Annotated[
    Path, typer.Argument(metavar="NODES", help="A table with one row per node, and a column id.")
]
Edges = Annotated[
    Path,
    typer.Argument(metavar="EDGES", help="Pairs of ids: source,target, or a list with no header."),
]
NodeId = Annotated[
    str | None, option("The column of node ids, if it is not id.", "COL", "--id", panel=_COLUMNS)
]
Features = Annotated[
    list[str] | None, option("The features; by default, every other column.", "A,B", panel=_COLUMNS)
]
Exclude = Annotated[
    list[str] | None, option("Columns that are not features.", "A,B", panel=_COLUMNS)
]
Categorical = Annotated[
    list[str] | None, option("Features whose numbers are categories.", "A,B", panel=_COLUMNS)
]
SplitColumn = Annotated[
    str | None,
    option("The column of train, valid and test; by default, one called split.", "COL", "--split"),
]
Device = Annotated[str, option("Where to train.", "cpu|cuda", panel=_TRAINING)]
Epochs = Annotated[
    int | None, option("The most epochs; it stops sooner on a plateau.", "N", panel=_TRAINING)
]
LearningRate = Annotated[float | None, option("Adam's step size.", "X", panel=_TRAINING)]
Groups = Annotated[
    list[str], option("A column of groups. Repeat it to protect several at once.", "COL", "--group")
]
Label = Annotated[str, option("The outcomes to learn. A node's may be empty.", "COL", "--label")]
MaxGap = Annotated[
    float | None, option("The gap that you accept, such as 0.03. A target, not a guarantee.", "G")
]
Gap = Annotated[str, option("Which gap that is.", "parity|opportunity")]
Embeddings = Annotated[
    Path | None,
    option("Embeddings from elsewhere: a table with ids, or .npy in node order.", "FILE"),
]
Save = Annotated[Path | None, option("Save it for later use.", "FILE.fw")]
MaybeOutput = Annotated[
    Path | None, option("The table to write, with one row per node.", "FILE", "-o", "--output")
]


def given(**values: Any) -> dict[str, Any]:
    """The options that the user gave. The others keep the library's defaults."""
    return {name: value for name, value in values.items() if value is not None}


def columns(*values: list[str] | None) -> dict[str, Any]:
    return dict(zip(("features", "exclude", "categorical"), map(names, values), strict=True))


def with_settings(flags: dict[str, Any], settings: list[str] | None) -> dict[str, Any]:
    values = setting_values(settings)
    for name in values:
        if name in {*flags, "nodes", "edges", "random_state"}:
            raise InputError(f"{quote(name)} has an option of its own. Use that, without --set.")
    return flags | values

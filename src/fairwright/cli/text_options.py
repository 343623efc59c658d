"""The arguments and options that the text commands share."""

from pathlib import Path
from typing import Annotated, Any

from fairwright.cli.options import assignments, number, option

_LABELS, _WEIGHTS, _MODEL, _TERMS = "Labels", "Weights", "Model", "Terms and templates"

Text = Annotated[str, option("The column of texts.", "COL", "--text")]
Label = Annotated[str, option("The column of labels.", "COL", "--label")]
Split = Annotated[
    str | None,
    option("The column of train, valid and test; by default, one called split.", "COL", "--split"),
]
Positive = Annotated[
    list[str] | None,
    option("An abusive label, unless that is 1, true or yes. Repeat it.", "VALUE", panel=_LABELS),
]
LabelThreshold = Annotated[
    float | None,
    option("A label that is a share is abusive from here on; by default 0.5.", "X", panel=_LABELS),
]
Terms = Annotated[
    str | None,
    option(
        "A file of terms, or our own list; by default, in the texts' language.",
        "FILE|en|zh",
        panel=_TERMS,
    ),
]
Grammar = Annotated[
    str | None, option("A TOML grammar of templates, or our own.", "FILE|en|zh", panel=_TERMS)
]
Templates = Annotated[
    Path | None,
    option("Sentences with the columns text, label and term.", "FILE", panel=_TERMS),
]
Pairs = Annotated[
    str | None,
    option(
        "A table of word and swap; by default the terms' partners, or ours.",
        "FILE|en|zh",
        panel=_TERMS,
    ),
]
Estimator = Annotated[
    str | None,
    option(
        "Of P(y|z). By default logistic, or table for few cells.",
        "logistic|forest|table|rake",
        panel=_WEIGHTS,
    ),
]
Target = Annotated[
    list[str] | None,
    option(
        "Q: same as the corpus (the default), uniform, or each CLASS=SHARE.", "Q", panel=_WEIGHTS
    ),
]
Cap = Annotated[
    str,
    option(
        "The most that a weight may be over or under its class's mean.", "X|none", panel=_WEIGHTS
    ),
]
Folds = Annotated[int, option("The folds of the estimate.", "N", panel=_WEIGHTS)]
Model = Annotated[str, option("The classifier to train.", "linear|lstm|cnn", panel=_MODEL)]
Settings = Annotated[
    list[str] | None,
    option(
        "A setting of that model, such as vectors=glove.txt.", "NAME=VALUE", "--set", panel=_MODEL
    ),
]
Device = Annotated[str, option("Where a network runs.", "cpu|cuda", panel=_MODEL)]


def weight_option(help: str, metavar: str | None = None, *names: str) -> Any:
    return option(help, metavar, *names, panel=_WEIGHTS)


def weight_settings(
    estimator: str | None, target: list[str] | None, cap: str, folds: int
) -> dict[str, Any]:
    shares: Any = target[0] if target and len(target) == 1 and "=" not in target[0] else "same"
    if target and shares == "same" and target != ["same"]:
        given = assignments("--target", target, "--target 0=0.7 --target 1=0.3")
        shares = {name: number("--target", share) for name, share in given.items()}
    limit = None if cap.lower() in {"none", "off"} else number("--cap", cap)
    return {"estimator": estimator, "target": shares, "cap": limit, "folds": folds}


def files(*given: str | Path | None) -> list[Path]:
    """The inputs that are files, which no output may replace."""
    return [Path(item) for item in given if item and Path(item).is_file()]

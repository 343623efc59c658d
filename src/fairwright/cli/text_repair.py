"""`fairwright text weights`, `swap` and `supplement`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fairwright.cli import options as o
from fairwright.cli import text_options as t

if TYPE_CHECKING:
    from fairwright.io import ReadOptions
    from fairwright.summary import Summary


@o.reads
def weights(
    file: o.File,
    label: Annotated[list[str], o.option("The labels. Repeat it for a weight each.", "COL")],
    output: o.Output,
    text: Annotated[str | None, o.option("The column of texts.", "COL", "--text")] = None,
    group: Annotated[
        list[str] | None, o.option("A categorical column to add to z, or to use alone.", "COL")
    ] = None,
    identity: Annotated[
        list[str] | None, o.option("Columns of annotated identities, from 0 to 1.", "A,B")
    ] = None,
    length: Annotated[bool, o.option("Add the text's length to z.", None, "--length")] = False,
    split: t.Split = None,
    positive: t.Positive = None,
    label_threshold: t.LabelThreshold = None,
    terms: t.Terms = None,
    estimator: t.Estimator = None,
    target: t.Target = None,
    cap: t.Cap = "10",
    folds: t.Folds = 5,
    features: Annotated[
        str | None, t.weight_option("How the estimator reads the terms.", "presence|counts|tfidf")
    ] = None,
    trees: Annotated[int, t.weight_option("The forest's trees.", "N")] = 100,
    depth: Annotated[int, t.weight_option("Their greatest depth.", "N")] = 18,
    min_count: Annotated[
        int, t.weight_option("Raking skips a term with fewer rows in a class.", "N")
    ] = 5,
    term_rows_only: Annotated[
        bool, t.weight_option("Fit only the rows that have a term.", None, "--term-rows-only")
    ] = False,
    weight_column: Annotated[
        str, t.weight_option("The name of the new column.", "NAME")
    ] = "weight",
    feedback: Annotated[
        bool, t.weight_option("Go on by retraining --model five times.", None, "--feedback")
    ] = False,
    model: t.Model = "linear",
    settings: t.Settings = None,
    device: t.Device = "cpu",
    grammar: t.Grammar = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Give each row a weight, after which identity says nothing about the label."""

    def work() -> "Summary":
        from fairwright.text import weigh_table

        return weigh_table(
            file,
            label=label,
            text=text,
            terms=terms,
            group=group,
            identity=o.names(identity),
            length=length,
            positive=positive,
            label_threshold=label_threshold,
            split=split,
            feedback=feedback,
            model=model,
            model_settings=o.setting_values(settings),
            device=device,
            grammar=grammar,
            weight_column=weight_column,
            output=output,
            options=options,
            encoding=features,
            trees=trees,
            depth=depth,
            min_count=min_count,
            term_rows_only=term_rows_only,
            seed=seed,
            **t.weight_settings(estimator, target, cap, folds),
        ).summary()

    inputs = t.files(file, terms, grammar)
    o.finish(work, as_json=as_json, report=report, inputs=inputs, outputs=[output])


@o.reads
def swap(
    file: o.File,
    output: o.Output,
    text: t.Text = "text",
    split: t.Split = None,
    pairs: t.Pairs = None,
    weights: Annotated[
        bool, t.weight_option("Weight the enlarged table as well.", None, "--weights")
    ] = False,
    label: t.Label = "label",
    positive: t.Positive = None,
    label_threshold: t.LabelThreshold = None,
    terms: t.Terms = None,
    estimator: t.Estimator = None,
    target: t.Target = None,
    cap: t.Cap = "10",
    folds: t.Folds = 5,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Add a copy of each training text with its gendered words exchanged."""

    def work() -> "Summary":
        from fairwright.text import swap_table

        return swap_table(
            file,
            text=text,
            pairs=pairs,
            split=split,
            label=label if weights else None,
            weights=weights,
            terms=terms,
            positive=positive,
            label_threshold=label_threshold,
            output=output,
            options=options,
            seed=seed,
            **t.weight_settings(estimator, target, cap, folds),
        ).summary()

    inputs = t.files(file, terms, pairs)
    o.finish(work, as_json=as_json, report=report, inputs=inputs, outputs=[output])


@o.reads
def supplement(
    file: o.File,
    pool: Annotated[Path, o.option("Labelled texts to choose from.", "FILE")],
    output: o.Output,
    text: t.Text = "text",
    label: t.Label = "label",
    split: t.Split = None,
    test: Annotated[Path | None, o.option("Texts that must never be added.", "FILE")] = None,
    positive: t.Positive = None,
    label_threshold: t.LabelThreshold = None,
    terms: t.Terms = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Add texts from a pool until each term has the overall label rate."""

    def work() -> "Summary":
        from fairwright.text import supplement_table

        return supplement_table(
            file,
            pool,
            text=text,
            label=label,
            terms=terms,
            positive=positive,
            label_threshold=label_threshold,
            split=split,
            test=test,
            seed=seed,
            output=output,
            options=options,
        ).summary()

    inputs = t.files(file, pool, terms, test)
    o.finish(work, as_json=as_json, report=report, inputs=inputs, outputs=[output])

"""`fairwright table`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fairwright.cli import options as o
from fairwright.cli.options import option

if TYPE_CHECKING:
    from fairwright.io import ReadOptions
    from fairwright.summary import Summary

app = o.new_app("Repair a table's features without knowing anyone's group.")

_BINS, _LIMIT, _COST = "Columns and bins", "How hard to repair", "Cost and solver"

Names = list[str] | None
Columns = Annotated[Names, option("The columns to repair.", "A,B", panel=_BINS)]
Bins = Annotated[
    Names,
    option("A column's cuts, each starting a bin; or A=all.", "A=26,36,46", panel=_BINS),
]
Categorical = Annotated[Names, option("Columns whose numbers are codes.", "A,B", panel=_BINS)]
Exclude = Annotated[Names, option("Columns to leave out.", "A,B", panel=_BINS)]
MaxTv = Annotated[
    float | None,
    option(
        "The budget: the largest distance left between groups; 0.02 by default.", "T", panel=_LIMIT
    ),
]
Bound = Annotated[
    float | None, option("In its place, the largest difference in one cell.", "L", panel=_LIMIT)
]
Redraw = Annotated[
    bool, option("Extend the promise from bins to exact values.", None, "--redraw", panel=_LIMIT)
]
Distance = Annotated[str, option("The cost of a move.", "l1|squared", panel=_COST)]
Weights = Annotated[
    Names,
    option("A factor on the cost of changing a column.", "A=W", "--column-weight", panel=_COST),
]
Reg = Annotated[float, option("The entropic regularisation.", "E", panel=_COST)]


def _bins(values: Names) -> dict[str, Any]:
    return {
        name: "all" if cuts == "all" else [o.number("--bins", cut) for cut in cuts.split(",")]
        for name, cuts in o.assignments("--bins", values, "age=26,36,46").items()
    }


def _weights(values: Names) -> dict[str, float]:
    given = o.assignments("--column-weight", values, "age=2")
    return {name: o.number("--column-weight", weight) for name, weight in given.items()}


@app.command()
@o.reads
def stats(
    file: o.Files,
    group: o.Group,
    output: o.Output,
    columns: Columns = None,
    bins: Bins = None,
    categorical: Categorical = None,
    exclude: Exclude = None,
    n_bins: Annotated[int, option("Bins for a column without cuts.", "N", panel=_BINS)] = 5,
    min_tv: Annotated[
        float,
        option("Without --columns, take numeric ones that differ by more.", "T", panel=_BINS),
    ] = 0.08,
    min_count: Annotated[int, option("Merge cells with fewer people of a group.", "N")] = 0,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Count a population table, where groups are known."""

    def work() -> "Summary":
        from fairwright.table import population_stats

        result = population_stats(
            file,
            group=group,
            columns=o.names(columns),
            bins=_bins(bins),
            categorical=o.names(categorical),
            exclude=o.names(exclude),
            n_bins=n_bins,
            min_tv=min_tv,
            min_count=min_count,
            options=options,
            scheduler=scheduler,
        )
        result.save(output)
        return result.summary()

    o.finish(work, as_json=as_json, report=report, inputs=[file], outputs=[output])


@app.command()
@o.reads
def repair(
    file: o.Files,
    stats: Annotated[Path, option("The population table.", "FILE")],
    output: o.Output,
    save: Annotated[Path | None, option("Save it for `apply`.", "FILE.fw", panel="Output")] = None,
    max_tv: MaxTv = None,
    bound: Bound = None,
    redraw: Redraw = False,
    tighten: Annotated[
        bool, option("Take the table's error off the budget.", None, "--tighten", panel=_LIMIT)
    ] = False,
    table_error: Annotated[
        float | None, option("How far off each group may be in the table.", "D", panel=_LIMIT)
    ] = None,
    target: Annotated[
        Path | None, option("Rows, or a table of shares, that the result should resemble.", "FILE")
    ] = None,
    id: o.Id = None,
    seed: o.Seed = 0,
    split: o.Split = False,
    weight_column: o.WeightColumn = "weight",
    group: o.Measure = None,
    curve: Annotated[
        bool, option("Show other budgets too; --report does.", None, "--curve")
    ] = False,
    columns: Columns = None,
    categorical: Categorical = None,
    distance: Distance = "l1",
    weights: Weights = None,
    reg: Reg = 0.01,
    solver: Annotated[
        str, option("Dykstra needs --bound.", "newton|dykstra", panel=_COST)
    ] = "newton",
    contrasts: Annotated[
        str, option("Limit pairs of groups, or each against all.", "auto|pairs|whole", panel=_COST)
    ] = "auto",
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Make the groups' features alike, from a population table alone."""

    def work() -> "Summary":
        from fairwright import table

        result = table.repair(
            file,
            stats,
            output=output,
            id=id,
            seed=seed,
            split=split,
            weight_column=weight_column,
            group=group,
            columns=o.names(columns),
            categorical=o.names(categorical),
            target=target,
            curve=curve or report is not None,
            options=options,
            max_tv=max_tv,
            bound=bound,
            redraw=redraw,
            tighten=tighten,
            table_error=table_error,
            distance=distance,
            weights=_weights(weights),
            reg=reg,
            solver=solver,
            contrasts=contrasts,
        )
        if save:
            result.save(save)
        return result.summary()

    inputs = [file, stats, target]
    o.finish(work, as_json=as_json, report=report, inputs=inputs, outputs=[output, save])


@app.command()
@o.reads
def compare(
    file: o.File,
    group: o.Group,
    label: Annotated[str, option("The true outcomes, which the model learns.", "COL")],
    favorable: o.Favorable = None,
    features: Annotated[Names, option("What the model reads; all by default.", "A,B")] = None,
    stats: Annotated[Path | None, option("A population table, not to count one.", "FILE")] = None,
    using: Annotated[
        Names, option("What the decision rule reads; by default, the strongest proxy.", "A,B")
    ] = None,
    min_ratio: Annotated[float, option("The ratio that decision rules must certify.", "R")] = 0.8,
    splits: Annotated[int, option("How many random splits.", "N")] = 5,
    seed: o.Seed = 0,
    columns: Columns = None,
    bins: Bins = None,
    categorical: Categorical = None,
    exclude: Exclude = None,
    max_tv: MaxTv = None,
    bound: Bound = None,
    redraw: Redraw = False,
    distance: Distance = "l1",
    weights: Weights = None,
    reg: Reg = 0.01,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Show what feature repair and decision repair gain in impact ratio, and cost in accuracy."""

    def work() -> "Summary":
        from fairwright.workflows import compare_table

        return compare_table(
            file,
            group=group,
            label=label,
            favorable=favorable,
            features=o.names(features),
            stats=stats,
            columns=o.names(columns),
            bins=_bins(bins),
            categorical=o.names(categorical),
            exclude=o.names(exclude),
            using=o.names(using),
            min_ratio=min_ratio,
            splits=splits,
            seed=seed,
            options=options,
            max_tv=max_tv,
            bound=bound,
            redraw=redraw,
            distance=distance,
            weights=_weights(weights),
            reg=reg,
        ).summary()

    o.finish(work, as_json=as_json, report=report, inputs=[file, stats])

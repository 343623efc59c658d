"""`fairwright graph repair` and `fairwright graph compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fairwright import graph
from fairwright.cli import graph_options as g
from fairwright.cli import options as o
from fairwright.errors import InputError, quote

if TYPE_CHECKING:
    from fairwright.io import ReadOptions
    from fairwright.summary import Summary


@o.reads
def repair(
    nodes: g.Nodes,
    edges: g.Edges,
    group: o.Group,
    output: Annotated[
        Path,
        o.option("The folder for the files nodes, edges and changes.", "DIR", "-o", "--output"),
    ],
    format: Annotated[str, o.option("Their extension, such as parquet or csv.gz.", "EXT")] = "csv",
    label: Annotated[str | None, o.option("Measure the cost against these labels.", "COL")] = None,
    masked: Annotated[
        int | None, o.option("How many features to remove; by default 4, or a third.", "N")
    ] = None,
    threshold: Annotated[float, o.option("From 0 to 1; lower changes more edges.", "R")] = 0.5,
    critic: Annotated[
        str, o.option("Match the groups' means, or their distributions.", "means|sliced")
    ] = "means",
    settings: Annotated[
        list[str] | None, o.option("Any other setting, as in hops=3.", "NAME=VALUE", "--set")
    ] = None,
    favorable: o.Favorable = None,
    split: g.SplitColumn = None,
    id: g.NodeId = None,
    features: g.Features = None,
    exclude: g.Exclude = None,
    categorical: g.Categorical = None,
    seed: o.Seed = 0,
    device: g.Device = "cpu",
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Remove the features and rewire the edges that tell groups apart (EDITS), for any model."""

    def work() -> "Summary":
        flags = {
            "output": output,
            "format": format,
            "threshold": threshold,
            "critic": critic,
            "seed": seed,
            "device": device,
            "options": options,
            **g.columns(features, exclude, categorical),
            **g.given(group=group, label=label, split=split, id=id, favorable=favorable),
            **g.given(masked=masked),
        }
        return graph.repair_graph(nodes, edges, **g.with_settings(flags, settings)).summary()

    o.finish(work, as_json=as_json, report=report, inputs=[nodes, edges])


@o.reads
def compare(
    nodes: g.Nodes,
    edges: g.Edges,
    group: g.Groups,
    label: g.Label,
    methods: Annotated[
        list[str] | None,
        o.option(
            "All by default. mlp, gcn and cutoffs always run.", "A,B", "--methods", "--method"
        ),
    ] = None,
    max_gap: Annotated[float, o.option("The gap that you accept.", "G")] = 0.05,
    gap: g.Gap = "parity",
    seeds: Annotated[int, o.option("How many runs of each method.", "N")] = 3,
    settings: Annotated[
        list[str] | None,
        o.option("A method's setting, as in fmp.steps=5.", "METHOD.NAME=VALUE", "--set"),
    ] = None,
    resume: Annotated[
        Path | None, o.option("Keep the finished runs here, in place of the cache.", "DIR")
    ] = None,
    output: Annotated[
        Path | None, o.option("Also write the figures as a table.", "FILE", "-o", "--output")
    ] = None,
    favorable: o.Favorable = None,
    split: g.SplitColumn = None,
    id: g.NodeId = None,
    features: g.Features = None,
    exclude: g.Exclude = None,
    categorical: g.Categorical = None,
    seed: o.Seed = 0,
    epochs: g.Epochs = None,
    device: g.Device = "cpu",
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Say which method to use for the gap that you accept. Run it again to resume it."""

    def work() -> "Summary":
        from fairwright.io.writer import output_format, write_summary_table

        if output:
            output_format(output)
        own: dict[str, dict[str, object]] = {}
        for key, value in o.setting_values(settings).items():
            method, _, name = key.rpartition(".")
            if not method:
                raise InputError(f"--set needs a method too, as in fmp.steps=5, not {quote(key)}.")
            own.setdefault(method, {})[name] = value
        result = graph.compare_graph(
            nodes,
            edges,
            methods=[name.strip() for name in o.names(methods)],
            settings=own,
            max_gap=max_gap,
            gap=gap,
            seeds=seeds,
            seed=seed,
            epochs=epochs,
            device=device,
            resume=resume,
            options=options,
            **g.columns(features, exclude, categorical),
            **g.given(group=group, label=label, split=split, id=id, favorable=favorable),
        )
        if output:
            write_summary_table(output, result.table())
        return result.summary()

    o.finish(work, as_json=as_json, report=report, inputs=[nodes, edges], outputs=[output])

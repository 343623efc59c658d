"""`fairwright links`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairwright import links
from fairwright.cli import graph_options as g
from fairwright.cli import options as o
from fairwright.errors import InputError

if TYPE_CHECKING:
    from fairwright.io import ReadOptions
    from fairwright.summary import Summary

app = o.new_app("Audit and repair the prediction of links between groups.")

_OWN = "Your own predictor"
Top = Annotated[
    int | None, o.option("Recommendations per node; 10 by default.", "K", "--top", "-k")
]
Seeds = Annotated[int | None, o.option("On how many splits to measure.", "N")]


@app.command()
@o.reads
def audit(
    nodes: g.Nodes,
    edges: g.Edges,
    group: o.Group,
    scores: Annotated[
        Path | None,
        o.option("A table of source, target, score and perhaps label.", "FILE", panel=_OWN),
    ] = None,
    logits: Annotated[
        bool, o.option("Those scores are logits.", None, "--logits", panel=_OWN)
    ] = False,
    embeddings: g.Embeddings = None,
    dot: Annotated[
        bool, o.option("Score embeddings by their dot product.", None, "--dot", panel=_OWN)
    ] = False,
    recommendations: Annotated[
        Path | None, o.option("A table of source and target.", "FILE", panel=_OWN)
    ] = None,
    save_split: Annotated[
        Path | None, o.option("Write train.csv, and pairs.csv to score.", "DIR", panel=_OWN)
    ] = None,
    top: Top = None,
    seeds: Seeds = None,
    seed: o.Seed = 0,
    id: g.NodeId = None,
    features: g.Features = None,
    exclude: g.Exclude = None,
    categorical: g.Categorical = None,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Show how a link predictor treats pairs within a group and pairs across groups."""

    def work() -> "Summary":
        return links.audit_links(
            nodes,
            edges,
            logits=logits,
            dot=dot,
            options=options,
            **g.columns(features, exclude, categorical),
            **g.given(scores=scores, embeddings=embeddings, recommendations=recommendations),
            **g.given(group=group, id=id, top=top, seeds=seeds, seed=seed, split_output=save_split),
        ).summary()

    inputs = [nodes, edges, scores, embeddings, recommendations]
    o.finish(work, as_json=as_json, report=report, inputs=inputs)


@app.command()
@o.reads
def repair(
    nodes: g.Nodes,
    edges: g.Edges,
    group: o.Group,
    output: o.Output,
    strength: Annotated[float, o.option("From 0, no change, to 1, neutral mixing.", "S")] = 1.0,
    laplacian: Annotated[float, o.option("Move similar nodes alike; try 0.1.", "X")] = 0.0,
    barycentre: Annotated[
        bool, o.option("Solve for the true barycentre, on a small graph.", None, "--barycentre")
    ] = False,
    block_size: Annotated[int, o.option("Match larger groups in strata of this size.", "N")] = 1000,
    weight: Annotated[str | None, o.option("The edges' column of weights.", "COL")] = None,
    directed: Annotated[bool, o.option("Keep the edges' direction.", None, "--directed")] = False,
    seeds: Annotated[
        int | None, o.option("On how many splits to measure the cost; 0 skips it.", "N")
    ] = None,
    seed: o.Seed = 0,
    id: g.NodeId = None,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Rewire a graph by transport, so that neighbours say little about a node's group."""

    def work() -> "Summary":
        return links.repair_links(
            nodes,
            edges,
            output=output,
            options=options,
            **g.given(
                strength=strength, laplacian=laplacian, barycentre=barycentre, block_size=block_size
            ),
            **g.given(group=group, id=id, weight=weight, directed=directed, seeds=seeds, seed=seed),
        ).summary()

    o.finish(work, as_json=as_json, report=report, inputs=[nodes, edges], outputs=[output])


@app.command()
@o.reads
def fit(
    nodes: g.Nodes,
    edges: g.Edges,
    group: o.Group,
    method: Annotated[
        str, o.option("fairadj, vgae, transport, spectral or offset.", "NAME")
    ] = "fairadj",
    pairs: Annotated[Path | None, o.option("Pairs to score: source, target.", "FILE")] = None,
    output: Annotated[
        Path | None, o.option("The file for their scores.", "FILE", "-o", "--output")
    ] = None,
    save: g.Save = None,
    settings: Annotated[
        list[str] | None,
        o.option("A setting of the method, as in step=0.03.", "NAME=VALUE", "--set"),
    ] = None,
    seeds: Annotated[
        int, o.option("On how many splits to measure the method; 0 skips it.", "N")
    ] = 1,
    seed: o.Seed = 0,
    device: Annotated[str | None, o.option("Where to train vgae or fairadj.", "cpu|cuda")] = None,
    id: g.NodeId = None,
    features: g.Features = None,
    exclude: g.Exclude = None,
    categorical: g.Categorical = None,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Train a link predictor on every edge, and measure the method on held-out ones."""

    def work() -> "Summary":
        if pairs and not output:
            raise InputError("The scores of --pairs need a file. Add -o scores.csv.")
        flags = {
            "pairs": pairs,
            "output": output,
            "save": save,
            "options": options,
            **g.columns(features, exclude, categorical),
            **g.given(group=group, id=id, method=method, seeds=seeds, seed=seed, device=device),
        }
        return links.fit_links(nodes, edges, **g.with_settings(flags, settings)).summary()

    o.finish(
        work, as_json=as_json, report=report, inputs=[nodes, edges, pairs], outputs=[output, save]
    )


@app.command()
@o.reads
def recommend(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL.fw", help="Written by `links fit --save`.")
    ],
    output: o.Output,
    nodes: Annotated[Path | None, typer.Argument(metavar="[NODES]", help="For --group.")] = None,
    edges: Annotated[
        Path | None, typer.Argument(metavar="[EDGES]", help="Further links, not to recommend.")
    ] = None,
    top: Top = None,
    group: Annotated[
        list[str] | None, o.option("Measure the result by these groups.", "COL")
    ] = None,
    id: g.NodeId = None,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """List each node's best new links."""

    def work() -> "Summary":
        given = g.given(top=top, group=group, id=id, output=output, options=options)
        return links.recommend_links(model, nodes, edges, **given).summary()

    o.finish(work, as_json=as_json, report=report, inputs=[model, nodes, edges], outputs=[output])


@app.command()
@o.reads
def compare(
    nodes: g.Nodes,
    edges: g.Edges,
    group: o.Group,
    methods: Annotated[
        list[str] | None, o.option("transport, fairadj, or both.", "A,B", "--methods", "--method")
    ] = None,
    dials: Annotated[
        list[str] | None,
        o.option("Settings to try, as in transport=0.5,1.", "METHOD=X,Y", "--dial"),
    ] = None,
    output: Annotated[
        Path | None, o.option("Also write the figures as a table.", "FILE", "-o", "--output")
    ] = None,
    seeds: Seeds = None,
    seed: o.Seed = 0,
    device: Annotated[str | None, o.option("Where to train fairadj.", "cpu|cuda")] = None,
    id: g.NodeId = None,
    features: g.Features = None,
    exclude: g.Exclude = None,
    categorical: g.Categorical = None,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Show what each repair costs in accuracy over its dial, beside a plain bonus."""

    def work() -> "Summary":
        from fairwright.io.writer import output_format, write_summary_table

        if output:
            output_format(output)
        texts = o.assignments("--dial", dials, "transport=0.5,1")
        result = links.compare_links(
            nodes,
            edges,
            methods=[name.strip() for name in o.names(methods)],
            dials={
                name: [o.number("--dial", x) for x in text.split(",")]
                for name, text in texts.items()
            },
            options=options,
            **g.columns(features, exclude, categorical),
            **g.given(group=group, id=id, seeds=seeds, seed=seed, device=device),
        )
        if output:
            write_summary_table(output, result.table())
        return result.summary()

    o.finish(work, as_json=as_json, report=report, inputs=[nodes, edges], outputs=[output])

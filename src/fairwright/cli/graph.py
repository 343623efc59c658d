"""`fairwright graph`: the group, and the commands that use a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairwright import graph
from fairwright.cli import graph_bias, graph_fit, graph_repair
from fairwright.cli import graph_options as g
from fairwright.cli import options as o

if TYPE_CHECKING:
    from fairwright.io import ReadOptions
    from fairwright.summary import Summary

app = o.new_app("Audit and repair a graph, and fit and certify fair models of its nodes.")
for command in (
    graph_bias.audit,
    graph_bias.build,
    graph_repair.compare,
    graph_repair.repair,
    graph_fit.pretrain,
    graph_fit.fit,
):
    app.command()(command)

Model = Annotated[Path, typer.Argument(metavar="MODEL.fw", help="Written by `graph fit --save`.")]
Label = Annotated[str | None, o.option("Measure the result against these labels.", "COL")]
Group = Annotated[list[str] | None, o.option("Measure the result by these groups.", "COL")]


@app.command()
@o.reads
def predict(
    model: Model,
    nodes: g.Nodes,
    edges: g.Edges,
    output: o.Output,
    group: Group = None,
    label: Label = None,
    split: g.SplitColumn = None,
    id: g.NodeId = None,
    embeddings: g.Embeddings = None,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Score every node of a graph with a saved model. Most methods need no groups."""

    def work() -> "Summary":
        reading = g.given(group=group, label=label, split=split, id=id, embeddings=embeddings)
        result = graph.predict_graph(model, nodes, edges, output=output, options=options, **reading)
        return result.summary()

    inputs = [model, nodes, edges, embeddings]
    o.finish(work, as_json=as_json, report=report, inputs=inputs, outputs=[output])


@app.command()
@o.reads
def certify(
    model: Model,
    nodes: g.Nodes,
    edges: g.Edges,
    output: g.MaybeOutput = None,
    epsilon: Annotated[float | None, o.option("The radius; by default, the model's.", "X")] = None,
    certificate: Annotated[str, o.option("The kind of proof.", "exact|smoothing")] = "exact",
    budget: Annotated[
        int | None, o.option("Exact, for several directions: boxes to try per node.", "N")
    ] = None,
    noise: Annotated[
        str | None, o.option("Smoothing: along the direction, or in all.", "direction|ball")
    ] = None,
    draws: Annotated[int | None, o.option("Smoothing: draws per node, if any.", "N")] = None,
    sample: Annotated[int | None, o.option("Certify only this many test nodes.", "N")] = None,
    seed: o.Seed = 0,
    group: Group = None,
    label: Label = None,
    split: g.SplitColumn = None,
    id: g.NodeId = None,
    embeddings: g.Embeddings = None,
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Prove, node by node, that a shift towards another group changes no decision."""

    def work() -> "Summary":
        return graph.certify_graph(
            model,
            nodes,
            edges,
            output=output,
            certificate=certificate,
            seed=seed,
            options=options,
            **g.given(epsilon=epsilon, budget=budget, noise=noise, draws=draws, sample=sample),
            **g.given(group=group, label=label, split=split, id=id, embeddings=embeddings),
        ).summary()

    inputs = [model, nodes, edges, embeddings]
    o.finish(work, as_json=as_json, report=report, inputs=inputs, outputs=[output])

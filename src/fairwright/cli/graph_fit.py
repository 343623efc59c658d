"""`fairwright graph pretrain` and `fairwright graph fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fairwright import graph
from fairwright.cli import graph_options as g
from fairwright.cli import options as o
from fairwright.errors import InputError

if TYPE_CHECKING:
    from fairwright.io import ReadOptions
    from fairwright.summary import Summary

_PAR = "GraphPAR"
_METHODS = (
    "graphpar, nifty, graphair, fmp or edits; or a baseline: mlp, gcn, gcn-penalty, cutoffs or "
    "projection."
)


@o.reads
def pretrain(
    nodes: g.Nodes,
    edges: g.Edges,
    save: g.Save = None,
    output: Annotated[
        Path | None, o.option("Also write the embeddings, as a table.", "FILE", "-o", "--output")
    ] = None,
    objective: Annotated[str, o.option("What it learns from.", "dgi|edgepred|gca")] = "dgi",
    width: Annotated[
        int | None, o.option("The length of an embedding; 24 by default.", "N")
    ] = None,
    group: Annotated[list[str] | None, o.option("Keep this column of groups out.", "COL")] = None,
    label: Annotated[str | None, o.option("Keep this column of labels out.", "COL")] = None,
    split: g.SplitColumn = None,
    id: g.NodeId = None,
    features: g.Features = None,
    exclude: g.Exclude = None,
    categorical: g.Categorical = None,
    seed: o.Seed = 0,
    epochs: g.Epochs = None,
    learning_rate: g.LearningRate = None,
    device: g.Device = "cpu",
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Pre-train an encoder on features and edges alone, to serve any later task."""
    if save is None and output and output.suffix.lower() == ".fw":
        save, output = output, None

    def work() -> "Summary":
        if save is None and output is None:
            raise InputError("Nothing would be kept. Add --save encoder.fw, or -o embeddings.csv.")
        result = graph.pretrain_graph(
            nodes,
            edges,
            output=output,
            objective=objective.lower(),
            seed=seed,
            device=device,
            options=options,
            **g.columns(features, exclude, categorical),
            **g.given(group=group, label=label, split=split, id=id),
            **g.given(width=width, epochs=epochs, learning_rate=learning_rate),
        )
        if save:
            result.save(save)
        return result.summary()

    o.finish(work, as_json=as_json, report=report, inputs=[nodes, edges], outputs=[save, output])


@o.reads
def fit(
    nodes: g.Nodes,
    edges: g.Edges,
    group: g.Groups,
    label: g.Label,
    output: g.MaybeOutput = None,
    method: Annotated[str, o.option(_METHODS, "NAME")] = "graphpar",
    max_gap: g.MaxGap = None,
    gap: g.Gap = "parity",
    save: g.Save = None,
    save_split: Annotated[
        Path | None, o.option("Write each node's part, to see a split that was drawn.", "FILE")
    ] = None,
    baselines: Annotated[bool, o.option("Also train plain models, to compare with.")] = True,
    favorable: o.Favorable = None,
    split: g.SplitColumn = None,
    id: g.NodeId = None,
    features: g.Features = None,
    exclude: g.Exclude = None,
    categorical: g.Categorical = None,
    encoder: Annotated[
        str | None,
        o.option(
            "dgi (default), edgepred, gca, none, or a saved one. For nifty: gcn, sage, gin or jk.",
            "NAME|FILE",
            panel=_PAR,
        ),
    ] = None,
    embeddings: g.Embeddings = None,
    own_features: Annotated[
        bool | None, o.option("Read each node's features beside its embedding.", panel=_PAR)
    ] = None,
    scheme: Annotated[
        str | None, o.option("minmax (default), randat or naive.", "NAME", panel=_PAR)
    ] = None,
    epsilon: Annotated[
        float | None,
        o.option("The radius to train for and certify; 0.5 by default.", "X", panel=_PAR),
    ] = None,
    settings: Annotated[
        list[str] | None,
        o.option("Any other setting of the method, as in strength=0.8.", "NAME=VALUE", "--set"),
    ] = None,
    seed: o.Seed = 0,
    epochs: g.Epochs = None,
    learning_rate: g.LearningRate = None,
    device: g.Device = "cpu",
    as_json: o.Json = False,
    report: o.Report = None,
    *,
    options: "ReadOptions",
) -> None:
    """Train a classifier of nodes, score every node, and set it beside plain baselines."""

    def work() -> "Summary":
        chosen = g.given(max_gap=max_gap, epochs=epochs, learning_rate=learning_rate)
        chosen |= g.given(
            encoder=encoder, own_features=own_features, scheme=scheme, epsilon=epsilon
        )
        flags = {
            "output": output,
            "split_output": save_split,
            "method": method,
            "baselines": baselines,
            "seed": seed,
            "gap": gap,
            "device": device,
            "options": options,
            **g.columns(features, exclude, categorical),
            **g.given(group=group, label=label, split=split, id=id, favorable=favorable),
            **g.given(embeddings=embeddings),
        }
        result = graph.fit_graph(nodes, edges, **g.with_settings(flags | chosen, settings))
        if save:
            result.save(save)
        return result.summary()

    inputs = [nodes, edges, embeddings, Path(encoder) if encoder else None]
    o.finish(
        work, as_json=as_json, report=report, inputs=inputs, outputs=[output, save, save_split]
    )

"""The graphs that the benchmarks and experiments run on."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from fairwright import datasets
from fairwright.data.graph import simple_edges
from fairwright.graph import Graph, read_graph


@cache
def public(name: str) -> Graph:
    return read_graph(*datasets.load_graph(name), group="group", label="label")


def random_graph(size: int) -> Graph:
    """Twelve features and three edges per node, like income, at any size."""
    rng = np.random.default_rng(0)
    group = (rng.random(size) < 0.3).astype(int)
    x = rng.standard_normal((size, 12)) + 0.5 * group[:, None] * rng.random(12)
    nodes = {f"x{number}": column for number, column in enumerate(x.T)}
    nodes |= {"group": group, "label": x[:, :3].sum(axis=1) + rng.standard_normal(size) > 0}
    return read_graph(nodes, rng.integers(size, size=(3 * size, 2)), group="group", label="label")


def write_large_graph(size: int, folder: Path) -> tuple[Path, Path]:
    """CSV files of a graph with ten edges per node, in no order that would help a cache.

    Four edges in five stay inside a community of 100 nodes. The group, the twelve features and
    the label all depend on the community, so the edges are of use to a model.
    """
    rng = np.random.default_rng(0)
    home, traits = np.arange(size) // 100, rng.standard_normal((size // 100, 12))
    group = (rng.random(size) < 0.3 + 0.2 * np.tanh(traits[home, 0])).astype(int)
    x = rng.standard_normal((size, 12)) + 0.5 * traits[home] + 0.5 * group[:, None] * rng.random(12)
    merit = x[:, :3].sum(axis=1) + traits[home, 3:6].sum(axis=1) + rng.standard_normal(size)
    one, anywhere = rng.integers(size, size=(2, 11 * size))
    other = np.where(rng.random(len(one)) < 0.8, 100 * home[one] + anywhere % 100, anywhere)
    edges = rng.permutation(simple_edges(np.c_[one, other], size))[: 10 * size]
    ids, paths = rng.permutation(size), (folder / "nodes.csv", folder / "edges.csv")
    columns = {f"x{number}": column.round(4) for number, column in enumerate(x.T)}
    nodes = pl.DataFrame({"id": ids, **columns, "group": group, "label": (merit > 0).astype(int)})
    nodes.sort("id").write_csv(paths[0])
    pl.DataFrame(ids[edges], ["source", "target"], orient="row").write_csv(paths[1])
    return paths

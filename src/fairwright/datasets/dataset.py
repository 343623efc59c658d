"""The description of a public data set."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fairwright.datasets.download import Remote


@dataclass(frozen=True, kw_only=True)
class Dataset:
    name: str
    kind: str  # "tables", "text" or "graphs", which is also its folder in a local copy
    rows: int  # of a graph, its nodes
    about: str
    credit: str
    sources: tuple[Remote, ...]
    tidy: Callable[..., Any]  # takes the sources' bytes; gives a frame, or nodes and edges
    sha256: str  # of the tidy table, or the nodes, as CSV
    edges: int | None = None
    edges_sha256: str | None = None
    suffix: str = ".csv.gz"  # ".txt" is a list of terms, without a header
    unpinned: bool = False  # tidying downloads further files, which only `sha256` vouches for

    @property
    def files(self) -> dict[str, str]:
        """The tidy files' paths and checksums."""
        if self.edges_sha256 is None:
            return {self.name + self.suffix: self.sha256}
        return {
            f"{self.name}/nodes.csv.gz": self.sha256,
            f"{self.name}/edges.csv.gz": self.edges_sha256,
        }

    def to_dict(self) -> dict[str, object]:
        facts = {key: getattr(self, key) for key in ("name", "kind", "rows", "about", "credit")}
        return facts if self.edges is None else {**facts, "edges": self.edges}

"""Mini-batches of a graph: all that two convolutions read to give the outputs of some nodes."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from fairwright.neural.sparse import Operator

LARGE_NODES = 50_000  # up to here, every step of training reads the whole graph


def is_large(nodes: int) -> bool:
    return nodes > LARGE_NODES


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a sparse matrix, with one column of their own for each entry."""

    count: int
    owners: Tensor  # each entry's place among the rows
    columns: Tensor  # its column in the whole matrix
    values: Tensor

    @classmethod
    def of(cls, matrix: Operator, rows: Tensor) -> "Rows":
        pattern = matrix.pattern
        starts = pattern.starts[rows].long()
        sizes = pattern.starts[rows + 1] - starts
        owners = torch.repeat_interleave(sizes)
        places = torch.arange(len(owners), device=rows.device)
        places += (starts - sizes.cumsum(0) + sizes)[owners]
        return cls(len(rows), owners, pattern.columns[places], matrix.values[places])

    def __matmul__(self, h: Tensor) -> Tensor:
        """`h` has one row for each entry."""
        sums = h.new_zeros(self.count, h.shape[1])
        return sums.index_add(0, self.owners, h * self.values[:, None])


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Stands in for a `View`, to a `GCNStack`. No neighbour is left out, so its outputs are exact.

    The first layer's product with Â holds no weight and is kept, so only one hop is gathered.
    """

    smooth: Rows  # of Â
    smoothed_x: Tensor  # Â X, at each of their entries

    @classmethod
    def of(cls, smooth: Operator, smoothed_x: Tensor, nodes: Tensor) -> "Neighbourhood":
        rows = Rows.of(smooth, nodes)
        return cls(rows, smoothed_x.index_select(0, rows.columns))

    def reading(self, smoothed_x: Tensor) -> "Neighbourhood":
        """The same nodes under other features, whose product with Â is given for every node."""
        return replace(self, smoothed_x=smoothed_x.index_select(0, self.smooth.columns))

"""The layers that the methods share."""

from torch import Tensor, nn
from torch.nn import functional

from fairwright.neural.neighbourhood import Neighbourhood
from fairwright.neural.view import View


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(inplace=True), nn.Linear(width, outputs))


class Convolution(nn.Linear):
    """Â H W + b, with the sparse product on whichever side of W is narrower."""

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)
        nn.init.zeros_(self.bias)

    def on(self, view: View | Neighbourhood, h: Tensor | None = None) -> Tensor:
        """Without `h` it reads the view's features, whose product with Â is kept."""
        if h is None:
            return self(view.smoothed_x)
        if self.in_features <= self.out_features:
            return self(view.smooth @ h)
        return view.smooth @ functional.linear(h, self.weight) + self.bias


class GCNStack(nn.Module):
    """Two graph convolutions. `slope` is that of the activation below zero."""

    def __init__(self, inputs: int, width: int, outputs: int, slope: float = 0.0) -> None:
        super().__init__()
        self.first, self.second = Convolution(inputs, width), Convolution(width, outputs)
        self.slope = slope

    def forward(self, view: View | Neighbourhood) -> Tensor:
        return self.second.on(view, functional.leaky_relu_(self.first.on(view), self.slope))


class NodeWise(nn.Module):
    """A network that reads each node's own features, and no edge."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, view: View) -> Tensor:
        return self.network(view.x)

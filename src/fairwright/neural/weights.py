"""A network's weights to plain arrays, and back."""

from collections.abc import Callable, Mapping
from copy import deepcopy

import numpy as np
import torch
from torch import nn

_PREFIX = "network."


def frozen(network: nn.Module) -> nn.Module:
    """A copy for prediction: in float64 on the CPU, so that it answers alike on every machine."""
    copy = deepcopy(network).to("cpu", torch.float64).eval().requires_grad_(False)
    copy.zero_grad()
    return copy


def to_arrays(network: nn.Module) -> dict[str, np.ndarray]:
    return {_PREFIX + name: value.numpy() for name, value in network.state_dict().items()}


def from_arrays(build: Callable[[], nn.Module], arrays: Mapping[str, np.ndarray]) -> nn.Module:
    """Rebuild a network. It takes no memory until the arrays have proved to be of its shapes."""
    with torch.device("meta"):
        network = build()
    own = {key[len(_PREFIX) :]: array for key, array in arrays.items() if key.startswith(_PREFIX)}
    for key, value in network.state_dict().items():
        if value.is_floating_point() and own[key].dtype.kind != "f":
            raise ValueError("a weight is not a real number")
    network.load_state_dict({key: torch.tensor(array) for key, array in own.items()}, assign=True)
    return frozen(network)

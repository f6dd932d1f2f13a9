"""Choose exemplars and their scale, and express every call by its likeness to them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from uaf.nn.adapted import Adapted
from uaf.nn.exemplars import BLOCKS, Block, kernel
from uaf.nn.spec import EfficientNetSpec

MOST_EXEMPLARS = 400
# A pretrained encoder's embedding holds more than the descriptor does, and one trained on a few labels less.
_PRETRAINED_SHARE, _TRAINED_SHARE = 0.85, 0.25


def choose_exemplars(kinds: Tensor, most: int = MOST_EXEMPLARS) -> Tensor:
    """All the rows, or if they are too many, a draw in which the kinds take turns."""
    order = torch.randperm(len(kinds), generator=torch.Generator().manual_seed(0))
    turns = torch.empty_like(order)
    for kind in kinds.unique():
        rows = order[kinds[order] == kind]
        turns[rows] = torch.arange(len(rows))
    return turns.argsort(stable=True)[:most].sort().values


def place_exemplars(network: Adapted, features: dict[str, Tensor], chosen: Tensor) -> None:
    for name, rows in features.items():
        exemplars, pretrained = (
            network.exemplars_of(name),
            isinstance(network.spec.streams[name].encoder, EfficientNetSpec),
        )
        size = network.stream(name).prototypes.shape[1]
        share = 1 if size == rows.shape[1] else _PRETRAINED_SHARE if pretrained else _TRAINED_SHARE
        blocks = [block._replace(share=block.share * (1 - share)) for block in BLOCKS if share < 1]
        exemplars.place(rows, chosen, [*blocks, Block(size, share, 0.15 / size**0.5)])


def likeness(network: Adapted, features: dict[str, Tensor], weights: Sequence[float]) -> Tensor:
    """The kernel between each row and each exemplar, with the streams so weighed."""
    each = [kernel(network.exemplars_of(name)(rows)) for name, rows in features.items()]
    return torch.stack(each, dim=-1).double() @ torch.tensor(weights).double() / sum(weights)


def whitening(among_exemplars: Tensor) -> Tensor:
    """Takes kernel rows to features on which a ridge penalty is the kernel's own, and their weights back."""
    values, vectors = torch.linalg.eigh(among_exemplars)
    kept = values > 1e-4
    return vectors[:, kept] / values[kept].sqrt()

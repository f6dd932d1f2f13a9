"""Sequences (batch, steps, width) to one embedding each."""

import torch
from torch import Tensor, nn

from uaf.nn.precision import full_precision
from uaf.nn.spec import PoolingSpec


class _Mean(nn.Module):
    def forward(self, sequence: Tensor) -> Tensor:
        return sequence.mean(dim=1)


class MeanMax(nn.Module):
    def forward(self, sequence: Tensor, constant: Tensor | None = None) -> Tensor:
        """`constant` counts as joined to every step, without the cost of copying it there."""
        same = [] if constant is None else [constant]
        return torch.cat([sequence.mean(dim=1), *same, sequence.amax(dim=1), *same], dim=-1)


class _Attention(nn.Module):
    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(size, width), nn.Tanh(), nn.Linear(width, 1, bias=False))

    def forward(self, sequence: Tensor) -> Tensor:
        return (self.score(sequence).softmax(dim=1) * sequence).sum(dim=1)


class _LastState(nn.Module):
    def __init__(self, recurrent: nn.RNNBase) -> None:
        super().__init__()
        self.recurrent = recurrent

    def forward(self, sequence: Tensor) -> Tensor:
        with full_precision(sequence):
            return self.recurrent(sequence.float())[0][:, -1]


class _Transformer(nn.Module):
    """Pre-norm layers over learned positions, then the mean."""

    def __init__(self, size: int, width: int, depth: int, steps: int) -> None:
        super().__init__()
        self.widen = nn.Identity() if size == width else nn.Linear(size, width)
        self.positions = nn.Parameter(0.02 * torch.randn(steps, width))
        layer = nn.TransformerEncoderLayer(width, 4, 2 * width, 0.0, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, depth, nn.LayerNorm(width), enable_nested_tensor=False)

    def forward(self, sequence: Tensor) -> Tensor:
        return self.layers(self.widen(sequence) + self.positions).mean(dim=1)


def build_pooling(spec: PoolingSpec, steps: int, size: int) -> tuple[nn.Module, int]:
    """The pooling for sequences of this shape, and the width of its embedding."""
    width = spec.width or size
    match spec.kind:
        case "mean":
            return _Mean(), size
        case "mean-max":
            return MeanMax(), 2 * size
        case "attention":
            return _Attention(size, width), size
        case "gru":
            return _LastState(nn.GRU(size, width, spec.depth, batch_first=True)), width
        case "lstm":
            return _LastState(nn.LSTM(size, width, spec.depth, batch_first=True)), width
        case "transformer":
            return _Transformer(size, width, spec.depth, steps), width

"""Feature maps (batch, channels, bands, frames) to sequences (batch, steps, width).

One-dimensional layers are 2-D layers of height one, which gives all of them the fast channels-last kernels.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from uaf.nn.layers import ConvNorm, Masking, Pair, as_row, strided_layers
from uaf.nn.spec import ConvSpec, DenseSpec, FilterbankSpec, ResNetSpec
from uaf.nn.summary import Summarised, Summary
from uaf.signal.features import mel_centres


class _BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: Pair, stride: Pair) -> None:
        super().__init__()
        self.first = ConvNorm(inputs, outputs, kernel, stride)
        self.second = ConvNorm(outputs, outputs, kernel)
        self.skip = nn.Identity() if inputs == outputs else ConvNorm(inputs, outputs, (1, 1), stride)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.second(self.first(maps).relu_()) + self.skip(maps)).relu_()


class ResNet18(nn.Module):
    def __init__(self, spec: ResNetSpec, channels: int, flat: bool) -> None:
        super().__init__()

        def shape(size: int, height: int = 1) -> Pair:
            return (height if flat else size, size)

        self.steps = spec.steps
        layers = [
            ConvNorm(channels, 64, shape(7), shape(2)),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(shape(3), shape(2), shape(1, height=0)),
        ]
        for inputs, outputs in ((64, 64), (64, 128), (128, 256), (256, 512)):
            layers.append(_BasicBlock(inputs, outputs, shape(3), shape(outputs // inputs)))
            layers.append(_BasicBlock(outputs, outputs, shape(3), shape(1)))
        self.layers = nn.Sequential(*layers)

    def forward(self, maps: Tensor) -> Tensor:
        sequence = self.layers(maps).mean(dim=2)
        if self.steps:
            sequence = functional.interpolate(sequence, self.steps, mode="linear")
        return sequence.mT


class _OverTime(nn.Module):
    """Residual layers along the frames of a map of height one."""

    def __init__(self, first: ConvNorm, width: int, depth: int) -> None:
        super().__init__()
        self.first = first
        self.layers = nn.ModuleList(ConvNorm(width, width, (1, 3)) for _ in range(depth))

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.first(maps).relu_()
        for layer in self.layers:
            maps = maps + layer(maps).relu_()
        return maps[:, :, 0].mT


class Conv(Summarised):
    """Strided layers over bands and frames, if any, then layers over time."""

    def __init__(self, spec: ConvSpec, channels: int, bands: int) -> None:
        super().__init__()
        self.masking = Masking(spec.masking)
        self.summary = Summary(bands, spec.summary, spec.summary_dropout) if spec.summary else None
        self.layers, size = strided_layers(spec.layers, channels, bands)
        self.over_time = _OverTime(ConvNorm(size, spec.width, (1, 1)), spec.width, spec.depth)

    def parts(self, maps: Tensor) -> tuple[Tensor, Tensor | None]:
        summary = self.summary(maps[:, 0].mT) if self.summary else None
        return self.over_time(as_row(self._strided(self.masking(maps)))), summary

    def _strided(self, maps: Tensor) -> Tensor:
        """CPU kernels are a third faster with the longer side last."""
        if maps.shape[2] <= maps.shape[3]:
            return self.layers(maps.contiguous(memory_format=torch.channels_last))
        maps = maps.mT.contiguous(memory_format=torch.channels_last)
        for layer in self.layers:
            maps = layer.transposed(maps) if isinstance(layer, ConvNorm) else layer(maps)
        return maps.mT


class Filterbank(Summarised):
    """Filters start as mel-spaced Gabor wavelets and are read once a millisecond."""

    def __init__(self, spec: FilterbankSpec, rate: int) -> None:
        super().__init__()
        self.frame, self.stride = spec.frame_ms, rate // 1000
        taps = spec.taps_ms * self.stride
        centres = torch.tensor(mel_centres(60, 0.47 * rate, spec.filters))[:, None]
        waves = torch.cos(2 * math.pi * centres / rate * (torch.arange(taps) - taps / 2))
        wavelets = waves * torch.hann_window(taps)
        self.filters = nn.Parameter(wavelets.reshape(spec.filters, 1, -1, self.stride).permute(0, 3, 1, 2))
        first = ConvNorm(spec.filters, spec.width, (1, 3), (1, 2))
        self.over_time = _OverTime(first, spec.width, spec.depth)
        self.summary = (
            Summary(spec.filters, spec.summary, spec.summary_dropout, spec.tones) if spec.summary else None
        )

    def parts(self, maps: Tensor) -> tuple[Tensor, Tensor | None]:
        length = maps.shape[-1] // self.stride * self.stride
        rows = maps[:, 0, :, :length].unflatten(-1, (-1, self.stride)).permute(0, 3, 1, 2)
        energy = functional.avg_pool2d(functional.conv2d(rows, self.filters).square_(), (1, self.frame))
        levels = (energy.float() + 1e-4).log() / 4
        summary = self.summary((levels[:, :, 0].mT + 1) / 2, maps[:, 0, 0]) if self.summary else None
        return self.over_time(levels), summary


class Dense(nn.Module):
    """Each frame (or the one vector) standardised, then through dense layers."""

    mean: Tensor
    deviation: Tensor
    selected: Tensor

    def __init__(self, spec: DenseSpec, size: int) -> None:
        super().__init__()
        self.width = min(spec.select or size, size)
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("deviation", torch.ones(size))
        self.register_buffer("selected", torch.arange(self.width))
        self.layers = nn.Sequential()
        for width in spec.hidden:
            self.layers.extend([nn.Linear(self.width, width), nn.ReLU()])
            self.width = width

    def forward(self, maps: Tensor) -> Tensor:
        return self.layers(((maps.flatten(1, 2).mT - self.mean) / self.deviation)[..., self.selected])

"""Feature maps (batch, channels, bands, frames) to sequences (batch, steps, width).

One-dimensional layers are 2-D layers of height one, which gives all of them the fast channels-last kernels.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from uaf.nn.spec import ConvSpec, DenseSpec, FilterbankSpec, ResNetSpec
from uaf.signal.features import mel_centres

Pair = tuple[int, int]


class ConvNorm(nn.Module):
    """A convolution and its batch norm, which `fold` merges for prediction."""

    def __init__(self, inputs: int, outputs: int, kernel: Pair, stride: Pair = (1, 1)) -> None:
        super().__init__()
        padding = (kernel[0] // 2, kernel[1] // 2)
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        return self.norm(self.conv(maps))

    def fold(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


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


class _BandSummary(nn.Module):
    """Each band's mean, deviation, change and peak over the frames that hold sound, through one layer.

    This keeps the fine detail of the spectrum, which strided convolutions blur.
    """

    def __init__(self, bands: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.BatchNorm1d(4 * bands),
            nn.Dropout(0.1),
            nn.Linear(4 * bands, width),
            nn.ReLU(),
            nn.Dropout(0.1),
        )

    def forward(self, levels: Tensor) -> Tensor:
        """`levels` is (batch, frames, bands) from -1 to 1."""
        sounding = (levels.amax(dim=2, keepdim=True) > 0).float()

        def mean(values: Tensor, mask: Tensor) -> Tensor:
            return (values * mask).sum(dim=1) / mask.sum(dim=1).clamp_min(1)

        level = mean(levels, sounding)
        deviation = mean((levels - level[:, None]).square(), sounding).sqrt()
        change = mean(levels.diff(dim=1).abs(), sounding[:, 1:] * sounding[:, :-1])
        return self.layers(torch.cat([level, deviation, change, levels.amax(dim=1)], dim=1))


class Conv(nn.Module):
    """Keeps the bands apart to the end: unlike an object in a photo, a call means its pitch."""

    def __init__(self, spec: ConvSpec, channels: int, bands: int) -> None:
        super().__init__()
        self.masking = spec.masking
        self.summary = _BandSummary(bands, spec.summary) if spec.summary else None
        self.layers = nn.Sequential()
        for outputs, band_stride, frame_stride in spec.layers:
            self.layers.append(ConvNorm(channels, outputs, (3, 3), (band_stride, frame_stride)))
            self.layers.append(nn.ReLU(inplace=True))
            channels, bands = outputs, math.ceil(bands / band_stride)
        self.over_time = _OverTime(ConvNorm(channels * bands, spec.width, (1, 1)), spec.width, spec.depth)

    def forward(self, maps: Tensor) -> Tensor:
        summary = self.summary(maps[:, 0].mT) if self.summary else None
        if self.training and self.masking:
            blank = self._stripes(maps, 2)[:, None, :, None] | self._stripes(maps, 3)[:, None, None]
            maps = torch.where(blank, maps.mean(dim=(2, 3), keepdim=True), maps)
        maps = self.layers(maps.contiguous(memory_format=torch.channels_last))
        sequence = self.over_time(maps.permute(0, 3, 2, 1).flatten(2)[:, None].permute(0, 3, 1, 2))
        if summary is None:
            return sequence
        return torch.cat([sequence, summary[:, None].expand(-1, sequence.shape[1], -1)], dim=2)

    def _stripes(self, maps: Tensor, axis: int) -> Tensor:
        centres, widths = torch.rand(2, len(maps), 1, device=maps.device)
        return (
            torch.linspace(0, 1, maps.shape[axis], device=maps.device) - centres
        ).abs() < widths * self.masking / 2


class Filterbank(nn.Module):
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

    def forward(self, maps: Tensor) -> Tensor:
        length = maps.shape[-1] // self.stride * self.stride
        rows = maps[:, 0, :, :length].unflatten(-1, (-1, self.stride)).permute(0, 3, 1, 2)
        energy = functional.avg_pool2d(functional.conv2d(rows, self.filters).square(), (1, self.frame))
        return self.over_time((energy.float() + 1e-4).log() / 4)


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

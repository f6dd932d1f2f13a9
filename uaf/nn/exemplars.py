"""What an adapted model keeps of the calls that taught it, and how it compares a new sound with them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from uaf.nn.stream import KnownMaps
from uaf.nn.summary import band_statistics
from uaf.signal.calls import SoundSpec
from uaf.signal.feature_specs import MelSpec
from uaf.signal.features import Mel, power_of

_BANDS, _TONES, _TONES_HZ = 128, 200, 500
_SHARPNESS = 6  # by which the nearest exemplars outweigh the others
_LEAST_SPACING = 0.5  # so that calls from one bout do not make all others look far away
_WIDTH = 0.33  # of the kernel, where two calls are about 1.5 apart


class Block(NamedTuple):
    """A run of features: its share of a distance, and the least spread that counts as a difference."""

    size: int
    share: float
    floor: float


BLOCKS = (
    Block(_BANDS, 0.33, 0.06),  # each band's mean,
    Block(_BANDS, 0.11, 0.02),  # deviation,
    Block(_BANDS, 0.11, 0.01),  # change
    Block(_BANDS, 0.11, 0.06),  # and peak
    Block(_TONES, 0.27, 0.4),
    Block(1, 0.07, 0.2),  # the call's length
)


class Descriptor(nn.Module):
    """Windows of sound as `BLOCKS`. They hold what a trained embedding may have learned to ignore."""

    def __init__(self, sound: SoundSpec) -> None:
        super().__init__()
        self.spec = MelSpec(window_ms=min(64, 400 * sound.chunk_s), hop_ms=21, bands=_BANDS, range_db=80)
        self.mel, self.bins = Mel(self.spec, sound.sample_rate), round(_TONES_HZ * sound.chunk_s)

    def forward(
        self, windows: Tensor, seconds: Tensor | None = None, known: KnownMaps | None = None
    ) -> Tensor:
        known = {} if known is None else known
        if self.spec not in known:
            known[self.spec] = self.mel(windows)
        power = power_of(torch.fft.rfft(windows)[:, None, : self.bins])
        energy = windows.square().sum(dim=1, keepdim=True).clamp_min(1e-20)
        tones = (functional.adaptive_avg_pool1d(power, _TONES)[:, 0] / energy + 1e-5).log()
        length = torch.zeros_like(energy) if seconds is None else seconds[:, None].log()
        return torch.cat([band_statistics(known[self.spec][:, 0].mT), tones, length], dim=1)


class Exemplars(nn.Module):
    """Labelled calls as points. Features are multiplied by `scale`, and `spacing` is a usual gap."""

    points: Tensor
    scale: Tensor
    spacing: Tensor

    def __init__(self, count: int, size: int) -> None:
        super().__init__()
        self.register_buffer("points", torch.zeros(count, size))
        self.register_buffer("scale", torch.ones(size))
        self.register_buffer("spacing", torch.ones(()))

    def place(self, rows: Tensor, chosen: Tensor, blocks: Sequence[Block]) -> None:
        """Make points of the chosen rows. Each feature counts by its spread among all of them."""
        variances = rows.var(dim=0, correction=0).split([block.size for block in blocks])
        scales = [
            (block.share / block.size / (variance + 0.15 * variance.mean() + block.floor**2)).sqrt()
            for block, variance in zip(blocks, variances, strict=True)
        ]
        self.points, self.scale = rows[chosen].clone(), torch.cat(scales)
        gaps = self(self.points).fill_diagonal_(torch.inf).amin(dim=1)
        self.spacing = gaps.nan_to_num(posinf=1).median().clamp_min(_LEAST_SPACING)

    def forward(self, features: Tensor) -> Tensor:
        """The squared distance to each point."""
        centre = self.points.mean(dim=0)
        return torch.cdist((features - centre) * self.scale, (self.points - centre) * self.scale).square()

    def nearness(self, distances: Tensor, reach: float) -> Tensor:
        """From 1 at a point, through a half at `reach` spacings from the nearest, to 0."""
        return torch.sigmoid(8 * (1 - distances.amin(dim=1, keepdim=True) / (reach * self.spacing)))

    def nearby(
        self, distances: Tensor, values: Tensor, reach: float, sharpness: float = _SHARPNESS
    ) -> Tensor:
        """The mean of the nearest points' values, which fades to 0 away from them all."""
        weights = (distances * (-sharpness / self.spacing)).softmax(dim=1)
        return self.nearness(distances, reach) * (weights @ values)[:, None]


def kernel(distances: Tensor) -> Tensor:
    return torch.exp(-_WIDTH * distances)

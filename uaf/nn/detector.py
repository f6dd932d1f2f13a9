"""The detector: a small network that marks calls frame by frame."""

import math
from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from uaf.nn.layers import ConvNorm, as_row, strided_layers
from uaf.nn.spec import Stride, Width
from uaf.signal.feature_specs import MelSpec
from uaf.signal.features import Mel
from uaf.spec import Spec

OUTPUTS = IN_CALL, CALL_STARTS, IN_OTHER_SOUND = range(3)  # logits
PROMINENCE_DB = 3  # after them: how far the bands stand above their floors, on average
FLOOR_FRAMES = 5  # the floor is the quietest block of so many frames...
_FLOOR_BLOCKS = 25  # ...among so many blocks
_LOWEST_BINS = 1.05  # a DC offset reaches the first bin
_SILENT = 1e-14
_RANGE_DB, _ABOVE_FLOOR_DB = 70, 40
_RANGE, _ABOVE_FLOOR = (decibels * math.log(10) / 10 for decibels in (_RANGE_DB, _ABOVE_FLOOR_DB))


class DetectorSpec(Spec):
    """Any strided 3x3 layers, as (channels, band stride), then dilated residual layers over time."""

    window_ms: float = Field(default=32, ge=8, le=100)
    hop_ms: float = Field(default=20, ge=5, le=50)
    bands: int = Field(default=48, ge=8, le=128)
    layers: tuple[tuple[Width, Stride], ...] = Field(default=(), max_length=4)
    width: Width = 64
    dilations: tuple[Annotated[int, Field(ge=1, le=32)], ...] = Field(default=(1, 2, 4, 8, 16), max_length=10)


class Detector(nn.Module):
    """Sound (batch, samples) to frames (batch, frames, 4). Frame n is centred on hop n."""

    def __init__(self, spec: DetectorSpec, rate: int) -> None:
        super().__init__()
        low_hz = _LOWEST_BINS * 1000 / spec.window_ms
        mel = MelSpec(window_ms=spec.window_ms, hop_ms=spec.hop_ms, bands=spec.bands, low_hz=low_hz)
        self.mel = Mel(mel, rate)
        self.hop, self.reach = self.mel.hop, sum(spec.dilations) + len(spec.layers) + 1  # samples, and frames
        self.context = (self.reach + (_FLOOR_BLOCKS // 2 + 2) * FLOOR_FRAMES) * self.hop
        self.layers, size = strided_layers([(*layer, 1) for layer in spec.layers], 2, spec.bands)
        self.first = ConvNorm(size, spec.width, (1, 1 if spec.layers else 3))
        self.over_time = nn.ModuleList(
            ConvNorm(spec.width, spec.width, (1, 3), dilation=dilation) for dilation in spec.dilations
        )
        self.head = nn.Linear(spec.width, len(OUTPUTS))
        self.to(memory_format=torch.channels_last)

    def blocks(self, samples: int) -> int:
        return math.ceil(samples / (self.hop * FLOOR_FRAMES))

    def features(self, sound: Tensor) -> Tensor:
        """Each mel band above its own nearby floor, and against the nearby peak: (batch, 2, bands, frames).

        So gain changes nothing. Digital silence is all zeros, and is no floor.
        """
        frames, before = math.ceil(sound.shape[1] / self.hop), (self.mel.size - self.hop) // 2
        blocks = self.blocks(sound.shape[1])
        after = (blocks * FLOOR_FRAMES - 1) * self.hop + self.mel.size - before - sound.shape[1]
        edges = sound[:, :1].expand(-1, before), sound[:, -1:].expand(-1, after)
        padded = torch.cat([edges[0], sound, edges[1]], dim=1)  # six times as fast as torch's `pad`
        power = self.mel.band_power(padded).unflatten(1, (blocks, FLOOR_FRAMES))
        loudest = power.amax(dim=3, keepdim=True)
        lowest = (_nearby_max(loudest.amax(dim=2)) * math.exp(-_RANGE)).clamp_min(_SILENT)[:, :, None]
        levels = (power / lowest).clamp_min_(1).log_()
        sounding = (loudest > lowest).all(dim=2)
        floor = -_nearby_max(-power.mean(dim=2).where(sounding, torch.inf))[:, :, None]
        above = (levels - (floor / lowest).clamp_min(1).log()).clamp_(0, _ABOVE_FLOOR)
        maps = torch.stack([above.mul_(3 / _ABOVE_FLOOR), levels.mul_(2 / _RANGE)], dim=-1)
        return maps.flatten(1, 2)[:, :frames].permute(0, 3, 2, 1)

    def forward(self, sound: Tensor, frames: Sequence[int] | None = None) -> Tensor:
        """Each row is heard as ending after its number of `frames`, which must lie in the last block."""
        maps = self.features(sound)
        if frames and min(frames) < maps.shape[-1]:
            within = torch.arange(maps.shape[-1]) < torch.tensor(frames)[:, None]
            maps = maps * within[:, None, None].to(maps.device)
        return torch.cat([self.mark(maps), maps[:, 0].mean(dim=1)[..., None] * (_ABOVE_FLOOR_DB / 3)], dim=2)

    def mark(self, maps: Tensor) -> Tensor:
        """Features to logits."""
        margin = 0 if self.training else self.reach  # a recording's ends are heard as silence would be
        maps = functional.pad(maps.permute(0, 3, 2, 1), (0, 0, 0, 0, margin, margin)).permute(0, 3, 2, 1)
        maps = self.first(as_row(self.layers(maps))).relu_()
        for layer in self.over_time:
            maps = maps + layer(maps).relu_()
        return self.head(maps[:, :, 0, margin : maps.shape[-1] - margin].mT).float()


def _nearby_max(values: Tensor) -> Tensor:
    """A running maximum along (batch, blocks, bands)."""
    reach = _FLOOR_BLOCKS // 2
    return functional.max_pool2d(values.mT[:, :, None], (1, _FLOOR_BLOCKS), 1, (0, reach))[:, :, 0].mT

"""A window of sound as one vector of statistics.

These keep the fine detail that convolutions blur, and leave less room to learn one animal by heart.
"""

import torch
from torch import Tensor, nn

from uaf.signal.features import power_of

_STATISTICS = 4


def band_statistics(levels: Tensor) -> Tensor:
    """Each band's mean, deviation, change and peak over the frames that hold sound.

    `levels` is (batch, frames, bands), and a frame holds sound if any band is above 0.
    """
    sounding = (levels.amax(dim=2, keepdim=True) > 0).float()

    def mean(values: Tensor, mask: Tensor) -> Tensor:
        return (values * mask).sum(dim=1) / mask.sum(dim=1).clamp_min(1)

    level = mean(levels, sounding)
    variance = mean((levels - level[:, None]).square(), sounding).clamp_min(1e-30)  # a finite gradient
    change = mean(levels.diff(dim=1).abs(), sounding[:, 1:] * sounding[:, :-1])
    return torch.cat([level, variance.sqrt(), change, levels.amax(dim=1)], dim=1)


def lowest_tones(windows: Tensor, count: int) -> Tensor:
    """The log power in the first bins of each whole window's spectrum, which resolves a grunt's pitch."""
    bins = torch.fft.rfft(windows, max(windows.shape[1], 2 * count))[:, :count]
    total = torch.linalg.vector_norm(windows, dim=1, keepdim=True).square().clamp_min(1e-20)
    return (power_of(bins) / total + 1e-5).log()


class Summary(nn.Module):
    """The band statistics, and the lowest tones if it has any, through one layer."""

    def __init__(self, bands: int, width: int, dropout: float, tones: int = 0) -> None:
        super().__init__()
        self.tones, size = tones, _STATISTICS * bands + tones
        self.layers = nn.Sequential(
            nn.BatchNorm1d(size), nn.Dropout(dropout), nn.Linear(size, width), nn.ReLU(), nn.Dropout(0.1)
        )

    def forward(self, levels: Tensor, windows: Tensor | None = None) -> Tensor:
        statistics = band_statistics(levels)
        if self.tones and windows is not None:
            statistics = torch.cat([statistics, lowest_tones(windows, self.tones)], dim=1)
        return self.layers(statistics)


class Summarised(nn.Module):
    """An encoder whose summary, if it has one, is joined to every step of its sequence."""

    def parts(self, maps: Tensor) -> tuple[Tensor, Tensor | None]:
        raise NotImplementedError

    def forward(self, maps: Tensor) -> Tensor:
        sequence, summary = self.parts(maps)
        if summary is None:
            return sequence
        return torch.cat([sequence, summary[:, None].expand(-1, sequence.shape[1], -1)], dim=2)

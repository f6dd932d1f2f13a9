"""Windows of sound (batch, samples) to feature maps (batch, channels, bands, frames).

The bundled models must predict without torchaudio, so only the papers' features import it. The mel
spectrogram is our own, as its sparse filters and cache-sized parts take half the time of torchaudio's.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uaf.signal import Floats
from uaf.signal.feature_specs import MelSpec

PAPER_SIDE = 128
_TINY = 1e-10
_BANK_BLOCKS = 4
_FLOOR_FRAMES = 8
_CACHED_VALUES = 1 << 19


def mel_centres(low_hz: float, high_hz: float, count: int) -> Floats:
    """Frequencies evenly spaced on the HTK mel scale, both ends included."""
    return (np.geomspace(low_hz + 700, high_hz + 700, count) - 700).astype(np.float32)


def mel_bank(rate: int, fft_size: int, bands: int, low_hz: float = 0) -> Floats:
    """Triangular filters of height one, as (bins, bands)."""
    edges = mel_centres(low_hz, rate / 2, bands + 2)
    bins = np.fft.rfftfreq(fft_size, 1 / rate)
    triangles = [np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return np.stack(triangles, axis=1).astype(np.float32)


def peak_normalise(windows: Tensor) -> Tensor:
    return windows / windows.abs().amax(dim=-1, keepdim=True).clamp_min(_TINY)


def power_of(spectrum: Tensor) -> Tensor:
    return torch.add(*torch.view_as_real(spectrum).square().unbind(dim=-1))


class Waveform(nn.Module):
    def forward(self, windows: Tensor) -> Tensor:
        return peak_normalise(windows)[:, None, None]


class Mel(nn.Module):
    """Log-mel below each window's own peak, from -1 to 1, so that gain changes nothing."""

    window: Tensor
    bank: Tensor

    def __init__(self, spec: MelSpec, rate: int) -> None:
        super().__init__()
        self.spec = spec
        self.size, self.hop = round(spec.window_ms * rate / 1000), round(spec.hop_ms * rate / 1000)
        self.register_buffer("window", torch.hann_window(self.size), persistent=False)
        bank = mel_bank(rate, self.size, spec.bands, spec.low_hz)
        self.register_buffer("bank", torch.tensor(bank), persistent=False)
        # Each filter covers a few bins, so a few blocks of the bank hold all of it.
        self._blocks = []
        for bands in np.array_split(np.arange(spec.bands), _BANK_BLOCKS):
            bins = np.flatnonzero(bank[:, bands].any(axis=1))
            self._blocks.append(
                (slice(bins.min(initial=len(bank)), bins.max(initial=0) + 1), slice(bands[0], bands[-1] + 1))
            )

    def mel(self, power: Tensor) -> Tensor:
        return torch.cat([power[..., bins] @ self.bank[bins, bands] for bins, bands in self._blocks], dim=-1)

    def power(self, windows: Tensor) -> Tensor:
        """(batch, frames, bins) of windows that are already padded."""
        return power_of(torch.fft.rfft(windows.unfold(-1, self.size, self.hop) * self.window))

    def band_power(self, windows: Tensor) -> Tensor:
        """(batch, frames, bands). On a CPU it goes in parts that fit the cache, which halves the time."""
        frames = windows.unfold(-1, self.size, self.hop)
        axis = int(len(frames) == 1)
        parts = math.ceil(frames.numel() / _CACHED_VALUES) if frames.is_cpu else 1
        spectra = (torch.fft.rfft(part * self.window) for part in frames.chunk(parts, axis))
        return torch.cat([self.mel(power_of(spectrum)) for spectrum in spectra], axis)

    def relative_db(self, mel: Tensor) -> Tensor:
        """(batch, bands, frames) in decibels below the peak."""
        mel = mel / mel.amax(dim=(1, 2), keepdim=True).clamp_min(1e-30)
        return mel.clamp_min_(10 ** (-self.spec.range_db / 10)).log_().mul_(10 / math.log(10)).mT

    def forward(self, windows: Tensor) -> Tensor:
        return self.relative_db(self.band_power(windows))[:, None].mul_(2 / self.spec.range_db).add_(1)


class MelAndFloor(Mel):
    """Log-mel, and each band above its own floor: there a faint song looks the same in any steady noise."""

    def forward(self, windows: Tensor) -> Tensor:
        power = self.band_power(windows)
        power = (power / power.amax(dim=(1, 2), keepdim=True).clamp_min(1e-30)).mT
        blocks = functional.avg_pool1d(power, _FLOOR_FRAMES, ceil_mode=True)
        silent = blocks.amax(dim=1, keepdim=True) < _TINY  # as around a short clip, and so no floor
        rank = ((~silent).sum(dim=2, keepdim=True) // 5 - 1).clamp_min(0)
        floor = blocks.masked_fill(silent, 1).sort().values.take_along_dim(rank, dim=2)
        decibels, floor_db = ((each + 1e-6).log() * (10 / math.log(10)) for each in (power, floor))
        above = (decibels - floor_db).clamp(0, 45) / 17.5 - 0.5
        return torch.stack([above, decibels.clamp_min(-self.spec.range_db) * (2 / self.spec.range_db) + 1], 1)


class PaperMel(Mel):
    """Log-mel with its first and second differences, resized to a square and scaled from 0 to 1."""

    def forward(self, windows: Tensor) -> Tensor:
        from torchaudio.functional import compute_deltas

        padded = functional.pad(peak_normalise(windows), (self.size // 2,) * 2, mode="reflect")
        decibels = 10 * self.band_power(padded).clamp_min(_TINY).log10().mT
        slope = compute_deltas(decibels)
        stack = torch.stack([decibels, slope, compute_deltas(slope)], dim=1)
        stack = functional.interpolate(stack, (PAPER_SIDE, PAPER_SIDE), mode="bilinear")
        low, high = stack.amin(dim=(2, 3), keepdim=True), stack.amax(dim=(2, 3), keepdim=True)
        return (stack - low) / (high - low).clamp_min(1e-3)


class Mfcc(Mel):
    """Cepstra after spectral subtraction. The noise is the mean of the quietest fifth of the frames."""

    basis: Tensor

    def __init__(self, spec: MelSpec, rate: int) -> None:
        from torchaudio.functional import create_dct

        super().__init__(spec, rate)
        self.register_buffer("basis", create_dct(spec.cepstra, spec.bands, "ortho"), persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        power = self.power(windows)
        quietest = power.sum(dim=-1).topk(max(power.shape[1] // 5, 1), largest=False).indices
        noise = power.take_along_dim(quietest[..., None], dim=1).mean(dim=1, keepdim=True)
        cleaned = torch.maximum(power - noise, 0.02 * power)
        return (self.basis.T @ self.relative_db(self.mel(cleaned)))[:, None]


MEL_KINDS: dict[str, type[Mel]] = {
    "mel": Mel,
    "mel-and-floor": MelAndFloor,
    "paper-mel": PaperMel,
    "mfcc": Mfcc,
}

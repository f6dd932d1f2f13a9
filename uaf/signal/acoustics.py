"""What rooms, microphones and telephones do to batches of sound (batch, samples), on torchaudio."""

import math
from functools import cache
from typing import Annotated

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import AfterValidator, Field
from torch import Tensor
from torch.nn import functional
from torchaudio.functional import fftconvolve, mu_law_decoding, mu_law_encoding
from torchaudio.transforms import Speed

from uaf.signal import Floats
from uaf.spec import Spec

_RESPONSE_KNOTS = 8
_FILTER_S, _ROOM_S = 0.032, 0.6
_SPEED_STEPS = 32


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound comes first")
    return bounds


Share = Annotated[float, Field(ge=0, le=1)]
Bounds = Annotated[tuple[float, float], AfterValidator(_rising)]


class AcousticsSpec(Spec):
    """Each share is the part of the samples that the change is applied to."""

    codec: Share = 0
    room: Share = 0
    background: Share = 0
    background_snr_db: Bounds = (5, 30)
    microphone: Share = 1  # gets a random frequency response...
    microphone_db: float = Field(default=0, ge=0, le=30)  # ...of this deviation
    low_pass: Share = 0
    high_pass: Share = 0
    telephone: Share = 0
    clipping: Share = 0
    speed: float = Field(default=0, ge=0, le=0.5)  # the largest change of speed and pitch


def chosen(count: int, share: float, rng: Generator) -> Tensor:
    return torch.from_numpy(np.flatnonzero(rng.random(count) < share))


def uniform(count: int, bounds: tuple[float, float], rng: Generator) -> Tensor:
    return torch.from_numpy(rng.uniform(*bounds, (count, 1)).astype(np.float32))


def white(shape: tuple[int, ...], rng: Generator) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(int(rng.integers(1 << 62))))


def change_speed(samples: NDArray[np.floating], factor: float) -> Floats:
    """One sound, played `factor` times as fast."""
    sound = torch.tensor(samples).float()  # torch reads 16-bit floats several times faster than NumPy
    steps = round(factor * _SPEED_STEPS)
    if steps == _SPEED_STEPS:
        return sound.numpy()
    padded = functional.pad(sound, (0, -len(sound) % 4096))  # each new length costs the convolution a set-up
    return _speed(steps)(padded)[0][: math.ceil(len(sound) * _SPEED_STEPS / steps)].numpy()


@cache
def _speed(steps: int) -> Speed:
    return Speed(_SPEED_STEPS, steps / _SPEED_STEPS)


def reverberate(sound: Tensor, rate: int, rng: Generator) -> Tensor:
    """Each row in a room of its own, with a reverberation time of 0.15 to 1 s. Energy is kept."""
    count, size = sound.shape
    time = torch.arange(min(size, round(_ROOM_S * rate))) / rate
    tail = white((count, len(time)), rng) * (-6.9 * time / uniform(count, (0.15, 1), rng)).exp()
    response = functional.normalize(tail) * 10 ** (uniform(count, (-12, 6), rng) / 20)
    response[:, 0] = 1
    return _convolve(sound, functional.normalize(response))


def record(sound: Tensor, spec: AcousticsSpec, rate: int, rng: Generator) -> Tensor:
    """The sound, in place, as a poor microphone, an overloaded recorder or a telephone gives it."""
    count = len(sound)
    if len(rows := chosen(count, spec.clipping, rng)):
        sound[rows] = clip(sound[rows], uniform(len(rows), (3, 20), rng))
    gains = random_gains(count, spec.microphone_db, rate, rng)
    gains[chosen(count, 1 - spec.microphone, rng)] = 1
    rows = chosen(count, spec.low_pass, rng)
    gains[rows] *= _below(uniform(len(rows), (0.15 * rate, 0.48 * rate), rng), 40, rate)
    rows = chosen(count, spec.high_pass, rng)
    gains[rows] *= _above(uniform(len(rows), (60, 400), rng), uniform(len(rows), (1, 4), rng), rate)
    if len(rows := chosen(count, spec.telephone, rng)):
        order = uniform(len(rows), (2, 9), rng)
        gains[rows] *= _above(uniform(len(rows), (220, 380), rng), order, rate)
        gains[rows] *= _below(uniform(len(rows), (3100, 3700), rng), order, rate) * _below(3850, 100, rate)
        if len(rows := rows[chosen(len(rows), 0.5, rng)]):
            peak = _peak(sound[rows])
            sound[rows] = mu_law_decoding(mu_law_encoding(sound[rows] / peak, 255), 255) * peak
    if len(rows := (gains != 1).any(dim=1).nonzero()[:, 0]):
        sound[rows] = equalise(sound[rows], gains[rows])
    return sound


def clip(sound: Tensor, decibels: Tensor | float) -> Tensor:
    """Each row cut off this far below its peak."""
    limit = _peak(sound) * 10 ** (-torch.as_tensor(decibels).to(sound) / 20)
    return sound.clamp(-limit, limit)


def random_gains(count: int, deviation_db: float, rate: int, rng: Generator) -> Tensor:
    """Smooth random gains over frequency, with finer detail in the bass."""
    position = (_hertz(rate) / (rate / 2)).sqrt() * (_RESPONSE_KNOTS - 1)
    tents = (1 - (position - torch.arange(_RESPONSE_KNOTS)[:, None]).abs()).relu()
    return 10 ** (white((count, _RESPONSE_KNOTS), rng) @ tents * deviation_db / 20)


def equalise(sound: Tensor, gains: Tensor) -> Tensor:
    """Each row through the zero-phase filter with these gains."""
    half = gains.shape[1] - 1
    return _convolve(sound, torch.fft.irfft(gains).roll(half, 1) * torch.hann_window(2 * half), half)


def _convolve(sound: Tensor, kernels: Tensor, delay: int = 0) -> Tensor:
    size = sound.shape[1]
    length = size + kernels.shape[1] - 1
    spare = -length % (1 << max(length.bit_length() - 3, 0))  # to a length whose FFT is fast
    kernels = functional.pad(kernels.to(sound), (0, spare))
    return fftconvolve(sound, kernels)[:, delay : delay + size]


def _peak(sound: Tensor) -> Tensor:
    return sound.abs().amax(dim=1, keepdim=True).clamp_min(1e-9)


def _hertz(rate: int) -> Tensor:
    return torch.linspace(0, rate / 2, round(_FILTER_S * rate / 2) + 1)


def _below(cutoff: Tensor | float, order: Tensor | float, rate: int) -> Tensor:
    """The gains of a Butterworth low-pass filter."""
    return (1 + (_hertz(rate) / cutoff) ** (2 * order)).rsqrt()


def _above(cutoff: Tensor, order: Tensor, rate: int) -> Tensor:
    return (1 + (cutoff / _hertz(rate)) ** (2 * order)).rsqrt()

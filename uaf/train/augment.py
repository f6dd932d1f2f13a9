"""Random crops, microphones, rooms and backgrounds for sound; crops, flips and light for photos."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageEnhance, ImageOps
from torch import Tensor
from torch.nn import functional

from uaf.signal import Floats
from uaf.train.recipe import AugmentSpec

_RESPONSE_KNOTS = 8


def crop(samples: NDArray[np.floating], size: int, rng: Generator, speed: float = 0) -> Floats:
    """At most `size` samples from a random place, played up to `speed` faster or slower."""
    step = 1 + rng.uniform(-speed, speed) if speed else 1
    needed = round(size * step)
    first = rng.integers(max(len(samples) - needed, 0) + 1)
    piece = torch.tensor(samples[first : first + needed]).float()
    if step != 1:
        length = min(max(round(len(piece) / step), 1), size)
        piece = functional.interpolate(piece[None, None], length, mode="linear")[0, 0]
    return piece.numpy()


def place(pieces: list[Floats], size: int, rng: Generator) -> tuple[Tensor, Tensor]:
    """Each piece at a random place in a window of zeros, and a mask of where it lies."""
    windows, mask = np.zeros((2, len(pieces), size), np.float32)
    for row, piece in enumerate(pieces):
        first = rng.integers(size - len(piece) + 1)
        windows[row, first : first + len(piece)] = piece * rng.choice([-1, 1])
        mask[row, first : first + len(piece)] = 1
    return torch.from_numpy(windows), torch.from_numpy(mask)


def chosen(count: int, share: float, rng: Generator) -> Tensor:
    return torch.from_numpy(np.flatnonzero(rng.random(count) < share))


def uniform(count: int, bounds: tuple[float, float], rng: Generator) -> Tensor:
    return torch.from_numpy(rng.uniform(*bounds, (count, 1)).astype(np.float32))


def white(shape: torch.Size, rng: Generator) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(int(rng.integers(1 << 62))))


def at_snr(noise: Tensor, signal: Tensor, snr_db: Tensor) -> Tensor:
    """`noise` scaled, row by row, to lie `snr_db` below `signal`."""
    ratio = signal.norm(dim=1, keepdim=True) / noise.norm(dim=1, keepdim=True).clamp_min(1e-9)
    return noise * (ratio * 10 ** (-snr_db / 20))


def record_elsewhere(
    windows: Tensor,
    mask: Tensor,
    spec: AugmentSpec,
    rate: int,
    rng: Generator,
    ambience: Callable[[], Floats],
) -> Tensor:
    """The sounds as another room and microphone would give them, still silent outside the mask."""
    count, size = windows.shape
    if len(rows := chosen(count, spec.room, rng)):
        windows[rows] = _reverberate(windows[rows], rate, rng)
    if len(rows := chosen(count, spec.background, rng)):
        behind = torch.from_numpy(np.stack([ambience() for _ in rows])) * mask[rows]
        windows[rows] += at_snr(behind, windows[rows], uniform(len(rows), spec.background_snr_db, rng))
    if spec.microphone_db or spec.low_pass:
        windows = torch.fft.irfft(torch.fft.rfft(windows) * _responses(count, size // 2 + 1, spec, rng), size)
    return windows * mask


def _reverberate(windows: Tensor, rate: int, rng: Generator) -> Tensor:
    count, size = windows.shape
    time = torch.arange(min(size, rate // 2)) / rate
    tail = white(torch.Size([count, len(time)]), rng) * (-6.9 * time / uniform(count, (0.1, 0.8), rng)).exp()
    response = functional.normalize(tail) * 10 ** (uniform(count, (-15, 3), rng) / 20)
    response[:, 0] = 1
    length = size + len(time)
    return torch.fft.irfft(torch.fft.rfft(windows, length) * torch.fft.rfft(response, length), length)[
        :, :size
    ]


def _responses(count: int, bins: int, spec: AugmentSpec, rng: Generator) -> Tensor:
    """Smooth random gains over frequency, with finer detail in the bass."""
    position = torch.linspace(0, 1, bins)
    tents = (
        1 - (position.sqrt() * (_RESPONSE_KNOTS - 1) - torch.arange(_RESPONSE_KNOTS)[:, None]).abs()
    ).relu()
    gains = (white(torch.Size([count, _RESPONSE_KNOTS]), rng) @ tents * (spec.microphone_db * 0.1151)).exp()
    rows = chosen(count, spec.low_pass, rng)
    gains[rows] *= ((uniform(len(rows), (0.3, 0.95), rng) - position) * 100).sigmoid()
    return gains


def vary_photo(image: Image.Image, rng: Generator) -> Image.Image:
    """The bird paper's augmentations: a random crop, a flip and a change of brightness."""
    size = np.array(image.size) * rng.uniform(0.7, 1)
    corner = (np.array(image.size) - size) * rng.random(2)
    left, top, right, bottom = np.concatenate([corner, corner + size]).round().astype(int).tolist()
    image = image.crop((left, top, right, bottom))
    image = ImageOps.mirror(image) if rng.random() < 0.5 else image
    return ImageEnhance.Brightness(image).enhance(rng.uniform(0.7, 1.3))

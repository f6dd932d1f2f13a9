"""Random crops and surroundings for a window of sound; crops, flips and light for photos."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from torch import Tensor
from torchaudio.functional import add_noise

from uaf.signal import Floats
from uaf.signal.acoustics import AcousticsSpec, change_speed, chosen, record, reverberate, uniform
from uaf.signal.inputs import PHOTO_SIDE
from uaf.signal.scenes import Samples


def crop(samples: Samples, size: int, rng: Generator, speed: float = 0) -> Floats:
    """At most `size` samples from a random place, played up to `speed` faster or slower."""
    factor = 1 + rng.uniform(-speed, speed) if speed else 1
    needed = round(size * factor)
    first = rng.integers(max(len(samples) - needed, 0) + 1)
    return change_speed(samples[first : first + needed], factor)[:size]


def place(pieces: list[Floats], size: int, rng: Generator) -> tuple[Tensor, Tensor]:
    """Each piece at a random place in a window of zeros, and a mask of where it lies."""
    windows, mask = np.zeros((2, len(pieces), size), np.float32)
    for row, piece in enumerate(pieces):
        first = rng.integers(size - len(piece) + 1)
        windows[row, first : first + len(piece)] = piece if rng.random() < 0.5 else -piece
        mask[row, first : first + len(piece)] = 1
    return torch.from_numpy(windows), torch.from_numpy(mask)


def mix(signal: Tensor, noise: Tensor, snr_db: Tensor) -> Tensor:
    """Each row with its noise `snr_db` (rows, 1) below it. Silent noise adds nothing."""
    return add_noise(signal, noise, snr_db[:, 0]).where(noise.norm(dim=1, keepdim=True) > 1e-9, signal)


def record_elsewhere(
    windows: Tensor,
    mask: Tensor,
    spec: AcousticsSpec,
    rate: int,
    rng: Generator,
    ambience: Callable[[], Floats],
) -> Tensor:
    """The sounds as another room and microphone would give them, still silent outside the mask."""
    if len(rows := chosen(len(windows), spec.room, rng)):
        windows[rows] = reverberate(windows[rows], rate, rng)
    if len(rows := chosen(len(windows), spec.background, rng)):
        behind = torch.from_numpy(np.stack([ambience() for _ in rows])) * mask[rows]
        windows[rows] = mix(windows[rows], behind, uniform(len(rows), spec.background_snr_db, rng))
    return record(windows, spec, rate, rng) * mask


def vary_photo(image: Image.Image, rng: Generator, sides: tuple[float, float] = (0.7, 1)) -> Image.Image:
    """The bird paper's augmentations: a random crop, a flip and a change of brightness."""
    size = np.array(image.size) * rng.uniform(*sides)
    corner = (np.array(image.size) - size) * rng.random(2)
    left, top, right, bottom = np.concatenate([corner, corner + size]).round().astype(int).tolist()
    image = image.crop((left, top, right, bottom))
    image = ImageOps.mirror(image) if rng.random() < 0.5 else image
    return ImageEnhance.Brightness(image).enhance(rng.uniform(0.7, 1.3))


def from_afar(image: Image.Image, rng: Generator) -> Image.Image:
    """The photo as a small part of a wider one, whose surroundings are its own edges, blurred."""
    size = (np.array(image.size) / max(image.size) * PHOTO_SIDE * rng.uniform(0.25, 0.6)).astype(int).clip(1)
    small, (left, top) = image.resize(size.tolist()), rng.integers(PHOTO_SIDE - size).tolist()
    margins = (top, PHOTO_SIDE - top - small.height), (left, PHOTO_SIDE - left - small.width), (0, 0)
    wide = Image.fromarray(np.pad(np.asarray(small), margins, "edge")).filter(ImageFilter.GaussianBlur(8))
    wide.paste(small, (left, top))
    return wide

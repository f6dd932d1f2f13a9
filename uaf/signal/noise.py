"""Seeded white noise at a chosen signal-to-noise ratio, for sound and for photos."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from uaf.errors import InputError
from uaf.signal import Floats
from uaf.signal.chunks import Chunk


@dataclass(frozen=True)
class Noise:
    """Noise to inject: on one stream by name, on `audio` (every sound stream), or on `photo`.

    The SNR holds for each chunk against its own power. `start` and `end` are in seconds.
    """

    snr_db: float
    on: str = "audio"
    start: float | None = None
    end: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not -100 <= self.snr_db <= 200:
            raise InputError(f"The noise SNR must be between -100 and 200 dB, not {self.snr_db}.")
        if not 0 <= (self.start or 0) < (math.inf if self.end is None else self.end):
            raise InputError("The noisy stretch must start at 0 s or later, and end after it starts.")

    def add_to_chunk(self, chunk: Chunk, rate: int) -> Floats:
        """The chunk's samples, with noise wherever they lie within the stretch."""
        length = len(chunk.samples)
        first = max(round((self.start or 0) * rate) - chunk.start, 0)
        last = length if self.end is None else round(min(self.end * rate - chunk.start, length))
        if last <= first:
            return chunk.samples
        noisy = chunk.samples.copy()
        scale = noise_scale(chunk.samples, self.snr_db)
        noisy[first:last] += scale * _white(self.seed, 1 << length.bit_length())[first:last]
        return noisy

    def add_to_pixels(self, pixels: Floats) -> Floats:
        """Pixels from 0 to 1, with noise, clipped as a sensor would clip them."""
        white = _white(self.seed, pixels.size).reshape(pixels.shape)
        return np.clip(pixels + noise_scale(pixels, self.snr_db) * white, 0, 1)


def noise_scale(signal: Floats, snr_db: float) -> float:
    """The deviation of noise that lies `snr_db` below the signal's variance."""
    return float(signal.std() * 10 ** (-snr_db / 20))


@lru_cache(maxsize=32)
def _white(seed: int, length: int) -> Floats:
    return np.random.default_rng(seed).standard_normal(length, np.float32)

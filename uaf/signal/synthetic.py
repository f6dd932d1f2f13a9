"""Generated sounds: steady backgrounds, and things that are not animals, for the gate to learn from."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from uaf.signal import Floats

Curve = NDArray[np.floating]


def coloured_noise(rng: Generator, length: int, slope: float) -> Floats:
    """Noise of unit deviation whose power falls as frequency to the `slope`: 0 white, 1 pink, 2 brown."""
    spectrum = np.fft.rfft(rng.standard_normal(length))
    noise = np.fft.irfft(spectrum * np.arange(1, len(spectrum) + 1) ** (-slope / 2), length)
    return ((noise - noise.mean()) / noise.std()).astype(np.float32)


def resonate(source: Curve, rate: int, formants: Sequence[tuple[float, float, float]]) -> Curve:
    """A source through resonances given as (centre, width, gain)."""
    hertz = np.fft.rfftfreq(len(source), 1 / rate)
    response = sum(gain / (1 + 2j * (hertz - centre) / width) for centre, width, gain in formants)
    return np.fft.irfft(np.fft.rfft(source) * response, len(source))


def harmonics(pitch: Curve, rate: int, gains: Curve) -> Curve:
    """A voice that follows a pitch curve, with no partial above the Nyquist frequency."""
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    partials = (gain * np.sin(n * phase) * (n * pitch < rate / 2) for n, gain in enumerate(gains, 1))
    return sum(partials, np.zeros(len(pitch)))


def background(rng: Generator, length: int, rate: int) -> Floats:
    """Hiss of some colour, or mains hum over a little of it."""
    hiss = coloured_noise(rng, length, rng.choice([0, 0, 1, 2, 2, rng.uniform(-1, 2.6)]))
    if rng.random() < 0.55:
        return hiss
    count = rng.choice([1, 1, 3, 5, 12, 40])
    gains = rng.uniform(0.2, 1, count) / np.arange(1, count + 1) ** rng.uniform(0.3, 2)
    gains[1::2] *= rng.choice([0, 1, 1])
    hum = harmonics(
        np.full(length, rng.choice([50, 60, 50, 60, 100, 120]) * rng.normal(1, 0.003)), rate, gains
    )
    return (hum / hum.std() + hiss * 10 ** rng.uniform(-4.5, -0.7)).astype(np.float32)


def other_sound(rng: Generator, length: int, rate: int) -> Floats:
    """A beep, a chord, knocks, a gust, an engine or something like speech."""
    sound = _MAKERS[rng.integers(len(_MAKERS))](rng, np.arange(length) / rate, rate)
    return (sound / (np.abs(sound).max() + 1e-9)).astype(np.float32)


def _pitch(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _beep(rng: Generator, time: Curve, rate: int) -> Curve:
    glide = rng.choice([0, 0, 0.2, 0.6]) * np.sin(2 * np.pi * rng.uniform(0.1, 2) * time + rng.uniform(0, 6))
    gains = 1 / np.arange(1.0, rng.choice([2, 2, 4, 12]))
    tone = harmonics(_pitch(rng, 180, rate / 4) * np.exp(glide), rate, gains)
    return tone * (time * rng.uniform(0.3, 4) % 1 < rng.uniform(0.4, 1.2))


def _chord(rng: Generator, time: Curve, rate: int) -> Curve:
    root, gains = _pitch(rng, 90, 700), rng.uniform(0.2, 1, 8) / np.arange(1, 9)
    notes = rng.choice(17, rng.integers(1, 5), replace=False)
    chord = sum(harmonics(np.full(len(time), root * 2 ** (note / 12)), rate, gains) for note in notes)
    return chord * np.exp(-rng.uniform(1, 6) * (time * rng.uniform(1, 3) % 1))


def _knocks(rng: Generator, time: Curve, rate: int) -> Curve:
    hits = rng.standard_normal(len(time)) * np.exp(
        -(time % _pitch(rng, 0.08, 0.7)) / _pitch(rng, 0.002, 0.05)
    )
    return resonate(hits, rate, [(_pitch(rng, 100, rate / 3), _pitch(rng, 20, 3000), 1) for _ in range(3)])


def _gust(rng: Generator, time: Curve, rate: int) -> Curve:
    swell = np.interp(time, np.linspace(0, time[-1], 9), rng.random(9) ** 3)
    drops = rng.standard_normal(len(time)) * (rng.random(len(time)) < _pitch(rng, 1e-4, 2e-2))
    return coloured_noise(rng, len(time), rng.uniform(0, 2)) * swell + rng.choice([0, 12]) * drops


def _engine(rng: Generator, time: Curve, rate: int) -> Curve:
    pitch = _pitch(rng, 20, 160) * (1 + rng.uniform(-0.1, 0.1) * time)
    drone = harmonics(pitch, rate, rng.random(30) ** 3)
    return drone + rng.uniform(0.1, 1) * coloured_noise(rng, len(time), 1)


def _speech(rng: Generator, time: Curve, rate: int) -> Curve:
    knots = np.linspace(0, time[-1], 8)
    pitch = _pitch(rng, 90, 260) * np.interp(time, knots, rng.normal(1, 0.08, 8))
    voice, syllables = harmonics(pitch, rate, 1 / np.arange(1.0, 30)), time * rng.uniform(3, 5)
    speech = np.zeros(len(time))
    for syllable in range(int(syllables[-1]) + 1):
        vowel = [(rng.uniform(280, 850), 90, 1), (rng.uniform(850, 2400), 120, 0.7), (2700, 180, 0.4)]
        speech += resonate(voice, rate, vowel) * np.clip(1 - (1.8 * (syllables - syllable - 0.5)) ** 2, 0, 1)
    return speech


_MAKERS: tuple[Callable[[Generator, Curve, int], Curve], ...] = (
    _beep,
    _chord,
    _knocks,
    _gust,
    _engine,
    _speech,
    _speech,
)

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
    phase = (2 * np.pi * (np.cumsum(pitch) / rate % 1)).astype(np.float32)
    partials = (gain * np.sin(n * phase) * (n * pitch < rate / 2) for n, gain in enumerate(gains, 1))
    return sum(partials, np.zeros(len(pitch)))


def hiss_or_hum(rng: Generator, length: int, rate: int) -> Floats:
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
    """A beep, a chord, knocks, a gust, an engine, a whistle, a cry or something like speech."""
    sound = _MAKERS[rng.integers(len(_MAKERS))](rng, np.arange(length) / rate, rate)
    return (sound / (np.abs(sound).max() + 1e-9)).astype(np.float32)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _beep(rng: Generator, time: Curve, rate: int) -> Curve:
    glide = rng.choice([0, 0, 0.2, 0.6]) * np.sin(2 * np.pi * rng.uniform(0.1, 2) * time + rng.uniform(0, 6))
    gains = 1 / np.arange(1.0, rng.choice([2, 2, 4, 12]))
    tone = harmonics(log_uniform(rng, 180, rate / 4) * np.exp(glide), rate, gains)
    return tone * (time * rng.uniform(0.3, 4) % 1 < rng.uniform(0.4, 1.2))


def _chord(rng: Generator, time: Curve, rate: int) -> Curve:
    root, gains = log_uniform(rng, 90, 700), rng.uniform(0.2, 1, 8) / np.arange(1, 9)
    notes = rng.choice(17, rng.integers(1, 5), replace=False)
    chord = sum(harmonics(np.full(len(time), root * 2 ** (note / 12)), rate, gains) for note in notes)
    return chord * np.exp(-rng.uniform(1, 6) * (time * rng.uniform(1, 3) % 1))


def _knocks(rng: Generator, time: Curve, rate: int) -> Curve:
    hits = rng.standard_normal(len(time)) * np.exp(
        -(time % log_uniform(rng, 0.08, 0.7)) / log_uniform(rng, 0.002, 0.05)
    )
    return resonate(
        hits, rate, [(log_uniform(rng, 100, rate / 3), log_uniform(rng, 20, 3000), 1) for _ in range(3)]
    )


def _ticks(rng: Generator, time: Curve, rate: int) -> Curve:
    """Latches, clocks and footsteps: a few hits close together, which ring on in a room."""
    delays = rng.uniform(0, log_uniform(rng, 0.01, 0.15), rng.integers(1, 6))
    since = (time - delays[:, None]) % rng.uniform(0.3, 1.2)
    envelope = rng.random(len(delays)) @ np.exp(-since / log_uniform(rng, 0.001, 0.02))
    envelope += log_uniform(rng, 0.005, 0.2) * np.exp(-since[0] / log_uniform(rng, 0.02, 0.15))
    rings = [(log_uniform(rng, 80, rate / 2.5), log_uniform(rng, 10, 1000), rng.random()) for _ in range(8)]
    return resonate(envelope * rng.standard_normal(len(time)), rate, rings)


def _gust(rng: Generator, time: Curve, rate: int) -> Curve:
    swell = np.interp(time, np.linspace(0, time[-1], 9), rng.random(9) ** 3)
    drops = rng.standard_normal(len(time)) * (rng.random(len(time)) < log_uniform(rng, 1e-4, 2e-2))
    return coloured_noise(rng, len(time), rng.uniform(0, 2)) * swell + rng.choice([0, 12]) * drops


def _engine(rng: Generator, time: Curve, rate: int) -> Curve:
    pitch = log_uniform(rng, 20, 160) * (1 + rng.uniform(-0.1, 0.1) * time)
    drone = harmonics(pitch, rate, rng.random(30) ** 3)
    return drone + rng.uniform(0.1, 1) * coloured_noise(rng, len(time), 1)


def _chirps(rng: Generator, time: Curve, rate: int) -> Curve:
    within = time / log_uniform(rng, 0.08, 0.5) % 1
    sweep = np.interp(within, np.linspace(0, 1, 5), rng.normal(0, 0.15, 5))
    whistle = harmonics(
        log_uniform(rng, rate / 9, rate / 2.8) * np.exp(sweep), rate, np.array([1, 0.3 * rng.random()])
    )
    return whistle * np.sin(np.pi * (within / rng.uniform(0.3, 1)).clip(max=1))


def _cries(rng: Generator, time: Curve, rate: int) -> Curve:
    """The clear voice of no animal in particular: harmonics on a contour, under fixed formants."""
    within = time / log_uniform(rng, 0.2, 1.5) % 1 / rng.uniform(0.5, 1)
    contour = np.interp(within, np.linspace(0, 1, 5), rng.normal(0, rng.uniform(0.03, 0.25), 5))
    vibrato = rng.choice([0, 0.01, 0.04]) * np.sin(2 * np.pi * rng.uniform(4, 14) * time)
    pitch = log_uniform(rng, 90, 1000) * np.exp(contour + vibrato)
    partials = np.arange(1.0, min(rate / 2 / pitch.min(), 20))
    voice = harmonics(pitch, rate, partials ** -rng.uniform(0.3, 1.5))
    voice += log_uniform(rng, 0.005, 0.1) * rng.standard_normal(len(time))
    formants = [(log_uniform(rng, 300, rate / 4), log_uniform(rng, 80, 600), rng.random()) for _ in range(3)]
    return resonate(voice, rate, formants) * np.sin(np.pi * within.clip(max=1)).clip(0) ** rng.uniform(0.2, 1)


def _speech(rng: Generator, time: Curve, rate: int) -> Curve:
    """Words of one speaker, often over a telephone's band."""
    pitch, tract = log_uniform(rng, 85, 170) * rng.choice([1, 1, 1.7]), rng.uniform(0.9, 1.2)
    words: list[Curve] = []
    while sum(map(len, words)) < len(time):
        words += [_word(rng, rate, pitch, tract), np.zeros(int(rng.uniform(0, 0.08) * rate))]
    spectrum = np.fft.rfft(np.concatenate(words)[: len(time)])
    return np.fft.irfft(
        spectrum * (np.fft.rfftfreq(len(time), 1 / rate) < rng.choice([3900, rate])), len(time)
    )


def _word(rng: Generator, rate: int, pitch: float, tract: float) -> Curve:
    """Harmonics under formants that glide between vowels, with a hiss at either end or none."""
    place = np.linspace(0, 1, int(rng.uniform(0.18, 0.5) * rate))

    def glide(values: Curve) -> Curve:
        return np.interp(place, np.linspace(0, 1, len(values)), values)

    track = pitch * glide(rng.normal([1.03, 1.02, 0.9], 0.06)) * glide(rng.normal(1, 0.004, 30))
    formants: list[Curve] = [
        glide(each) * tract for each in np.array(_VOWELS)[rng.integers(len(_VOWELS), size=3)].T
    ]
    partials = np.arange(1, int(min(5000, 0.45 * rate) / track.max()))[:, None]
    gains: Curve = partials ** -rng.uniform(0.6, 1.5)
    hertz = partials * track
    for centre, width in zip(
        [*formants, np.full(len(place), 3500 * tract)],
        rng.uniform(1, 2) * np.array([70, 100, 150, 220]),
        strict=True,
    ):
        squares = (hertz / centre) ** 2
        gains = gains / np.sqrt((1 - squares) ** 2 + squares * (width / centre) ** 2)
    phases = (partials * 2 * np.pi * np.cumsum(track) / rate).astype(np.float32)
    vowel = (gains * np.sin(phases)).sum(axis=0) * glide(
        np.array([0, rng.random(), 1, 1, rng.random(), 0.3, 0])
    )
    hisses = [
        coloured_noise(rng, int(rng.uniform(0.02, 0.12) * rate), rng.uniform(-2, 0.5))
        * log_uniform(rng, 0.02, 0.25)
        for _ in range(2)
    ]
    before, after = (np.hanning(len(each)) * each if rng.random() < 0.5 else each[:0] for each in hisses)
    return np.concatenate([before, vowel / vowel.std(), after])


# The first three formants of some vowels and a nasal, in Hz.
_VOWELS = [
    (280, 2250, 2950), (400, 1950, 2550), (530, 1830, 2480), (660, 1700, 2400), (720, 1100, 2450),
    (560, 850, 2400), (310, 880, 2250), (630, 1200, 2400), (480, 1350, 1700), (260, 1300, 2500),
]  # fmt: skip
_MAKERS: tuple[Callable[[Generator, Curve, int], Curve], ...] = (
    _beep,
    _chord,
    _knocks,
    _gust,
    _engine,
    _chirps,
    _knocks,
    *[_ticks, _cries] * 2,
    *[_speech] * 5,
)

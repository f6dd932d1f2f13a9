"""Synthetic pigs, cats and birds, so that the page has an example without anyone's recording."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from uaf.signal import Floats
from uaf.signal.synthetic import Curve, coloured_noise, harmonics, resonate

RATE = 32_000


def _glide(seconds: float, values: Sequence[float]) -> Curve:
    return np.interp(np.linspace(0, 1, round(seconds * RATE)), np.linspace(0, 1, len(values)), values)


def _wobble(rng: Generator, seconds: float, depth: float, per_second: int) -> Curve:
    return _glide(seconds, list(rng.normal(1, depth, int(seconds * per_second) + 2)))


def _grunt(rng: Generator) -> Curve:
    """Slow, uneven pulses of the vocal folds through a long, closed snout."""
    seconds, pitch = rng.uniform(0.22, 0.38), rng.uniform(55, 80)
    cycles = (
        np.cumsum(_glide(seconds, [pitch, 1.15 * pitch, 0.8 * pitch]) * _wobble(rng, seconds, 0.12, 90))
        / RATE
    )
    pulses = np.exp(-cycles % 1 * 14) * _wobble(rng, seconds, 0.25, 70)
    source = pulses * (1 + 0.9 * rng.standard_normal(len(pulses)))
    formants = [
        (rng.uniform(310, 380), 120, 1),
        (rng.uniform(650, 800), 220, 0.4),
        (1500, 300, 0.22),
        (2500, 450, 0.1),
    ]
    return resonate(source - source.mean(), RATE, formants) * _glide(seconds, [0, 0.9, 1, 0.9, 0.7, 0.35, 0])


def _squeal(rng: Generator) -> Curve:
    """A high, rough voice that breaks into noise."""
    seconds, pitch = rng.uniform(0.35, 0.5), rng.uniform(1260, 1540)
    track = _glide(seconds, [0.55 * pitch, pitch, 1.15 * pitch, 1.1 * pitch, pitch, 0.6 * pitch])
    voice = harmonics(track * _wobble(rng, seconds, 0.04, 420), RATE, 1 / np.arange(1, 10) ** 0.5)
    source = voice * _wobble(rng, seconds, 0.35, 260) + 0.8 * rng.standard_normal(len(voice))
    formants = [(1200, 500, 0.2), (rng.uniform(3000, 3400), 600, 1), (4000, 800, 0.6), (5800, 1000, 0.2)]
    return resonate(source, RATE, formants) * _glide(seconds, [0, 0.6, 1, 1, 0.9, 0.8, 0.4, 0])


def _meow(rng: Generator) -> Curve:
    """The pitch rises and falls while the mouth opens and closes."""
    seconds, pitch = rng.uniform(0.7, 1), rng.uniform(520, 640)
    track = _glide(seconds, [0.8 * pitch, 1.05 * pitch, 1.1 * pitch, pitch, 0.75 * pitch])
    voice = harmonics(track * _wobble(rng, seconds, 0.008, 60), RATE, 1 / np.arange(1.0, 14))
    voice = voice + 0.08 * rng.standard_normal(len(voice))
    opening = _glide(seconds, [0, 0.8, 1, 0.5, 0])
    wide, closed = (
        resonate(voice, RATE, each) for each in ([(1500, 500, 1), (2900, 600, 0.7)], [(800, 400, 0.5)])
    )
    return (wide * opening + closed * (1 - opening)) * _glide(seconds, [0, 0.7, 1, 1, 0.8, 0.4, 0])


def _two_note_song(rng: Generator) -> Curve:
    """The see-saw of a great tit."""
    notes = []
    for _ in range(5):
        for seconds, pitches, rest in ((0.09, [5600, 5300, 5200], 0.04), (0.14, [3900, 3700, 3650], 0.09)):
            tone = harmonics(
                _glide(seconds, pitches) * _wobble(rng, seconds, 0.008, 200), RATE, np.array([1, 0.02])
            )
            notes += [tone * _glide(seconds, [0, 0.9, 1, 0.8, 0]), np.zeros(round(rest * RATE))]
    return np.concatenate(notes)


def _scene(
    voices: Sequence[Callable[[Generator], Curve]], pause_s: float, echo_s: float, seed: int = 1
) -> Floats:
    rng, parts = np.random.default_rng(seed), [np.zeros(RATE // 4)]
    for voice in voices:
        call = voice(rng)
        parts += [
            call / np.abs(call).max() * rng.uniform(0.7, 1),
            np.zeros(round(rng.uniform(1, 1.5) * pause_s * RATE)),
        ]
    dry = np.concatenate(parts)
    echo = rng.standard_normal(len(dry)) * np.exp(-6.9 * np.arange(len(dry)) / RATE / echo_s)
    wet = np.fft.irfft(np.fft.rfft(dry) * np.fft.rfft(echo / np.linalg.norm(echo)), len(dry))
    scene = dry + 0.5 * wet + 0.001 * coloured_noise(rng, len(dry), 1)
    return (0.6 * scene / np.abs(scene).max()).astype(np.float32)


def pig() -> Floats:
    return _scene([_grunt, _grunt, _grunt, _squeal, _grunt, _grunt, _squeal, _grunt, _grunt], 0.3, 0.25, 11)


def squeals() -> Floats:
    return _scene([_squeal] * 3, 0.6, 0.25)


def cat() -> Floats:
    return _scene([_meow] * 3, 0.6, 0.25)


def bird() -> Floats:
    return _scene([_two_note_song] * 3, 0.9, 0.4)

"""Generated backgrounds, as varied as can be: a detector reports calls in any noise that is new to it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from uaf.signal import Floats
from uaf.signal.synthetic import Curve, coloured_noise, harmonics, hiss_or_hum, log_uniform, resonate

_TABLE = 2048


def background(rng: Generator, length: int, rate: int) -> Floats:
    """Hiss, hum, a fan, wind, a rotor, a siren or rain, at unit deviation."""
    return _unit(_MAKERS[rng.integers(len(_MAKERS))](rng, length, rate))


def fan(rng: Generator, length: int, rate: int) -> Floats:
    """Rushing air and the tones of the blades, with a slight beat."""
    blades = harmonics(np.full(length, log_uniform(rng, 40, 300)), rate, rng.random(6) / np.arange(1, 7))
    beat = np.sin(2 * np.pi * log_uniform(rng, 2, 25) * np.arange(length) / rate)
    air = _unit(_shaped(rng, coloured_noise(rng, length, rng.uniform(0.7, 1.7)), rate, 3))
    return _unit(air * (1 + rng.uniform(0, 0.25) * beat) + rng.uniform(0.1, 0.8) * _unit(blades))


def _unit(sound: Curve) -> Floats:
    return ((sound - sound.mean()) / (sound.std() + 1e-12)).astype(np.float32)


def _wander(rng: Generator, length: int, rate: int, per_second: float) -> Curve:
    """A random curve of about unit deviation, which turns this often."""
    knots = int(length / rate * per_second) + 2
    return np.interp(np.linspace(0, knots - 1, length), np.arange(knots), rng.standard_normal(knots))


def _shaped(rng: Generator, sound: Curve, rate: int, deviation_db: float) -> Curve:
    octaves = np.log2(np.fft.rfftfreq(len(sound), 1 / rate) + 30)
    knots = np.linspace(octaves[0], octaves[-1], rng.integers(5, 25))
    gains = 10 ** (np.interp(octaves, knots, rng.normal(0, deviation_db, len(knots))) / 20)
    return np.fft.irfft(np.fft.rfft(sound) * gains, len(sound))


def _noise(rng: Generator, length: int, rate: int) -> Curve:
    return _unit(_shaped(rng, coloured_noise(rng, length, rng.uniform(-0.3, 2.6)), rate, rng.uniform(2, 10)))


def _wind(rng: Generator, length: int, rate: int) -> Curve:
    """Layers of noise that swell on their own, and sometimes a howl."""
    layers = [_noise(rng, length, rate) for _ in range(2)]
    if rng.random() < 0.4:
        pitch = log_uniform(rng, 150, 1500) * np.exp(0.15 * _wander(rng, length, rate, 1.5))
        flutter = _wander(rng, length, rate, log_uniform(rng, 10, 200))
        layers.append(flutter * np.sin(2 * np.pi * np.cumsum(pitch) / rate))
    swells = [rng.uniform(0.1, 0.8) * _wander(rng, length, rate, log_uniform(rng, 0.5, 9)) for _ in layers]
    return (np.array(layers) * np.exp(swells)).sum(axis=0)


def _rotor(rng: Generator, length: int, rate: int) -> Curve:
    """Thuds that repeat, from a slow pump to an engine's buzz."""
    drift = np.exp(log_uniform(rng, 0.002, 0.15) * _wander(rng, length, rate, 1.5))
    within = np.cumsum(log_uniform(rng, 4, 130) * drift) / rate % 1
    pulses = np.exp(-within * log_uniform(rng, 2, 25))
    thuds = _unit(_shaped(rng, pulses, rate, 8)) * rng.choice([0, 1, 2])
    sound = thuds + _unit(pulses * _noise(rng, length, rate)) + rng.random() * _noise(rng, length, rate)
    return sound * np.exp(rng.uniform(0, 0.4) * _wander(rng, length, rate, log_uniform(rng, 0.5, 6)))


def _siren(rng: Generator, length: int, rate: int) -> Curve:
    """A tone that wails, steps or revs: alarms, saws and motors."""
    within = (np.arange(length) / rate * log_uniform(rng, 0.15, 7) + rng.random()) % 1
    shapes = (
        np.sin(2 * np.pi * within),
        2 * within - 1,
        np.sign(within - 0.5),
        _wander(rng, length, rate, 2),
    )
    pitch = log_uniform(rng, 70, 1500) * np.exp(rng.uniform(0.03, 0.5) * shapes[rng.integers(len(shapes))])
    partials = np.arange(1, min(max(int(rate / 2 / pitch.max()), 2), 60))
    gains = rng.random(len(partials)) / partials ** rng.uniform(0.3, 2.5)
    period = np.fft.irfft(np.append(0, gains), _TABLE)
    tone = np.interp(np.cumsum(pitch) / rate % 1 * _TABLE, np.arange(_TABLE), period)
    echo = rng.standard_normal(length) * np.exp(-np.arange(length) / rate / log_uniform(rng, 0.002, 0.3))
    tone = np.fft.irfft(np.fft.rfft(tone) * np.fft.rfft(echo), length) if rng.random() < 0.6 else tone
    return _unit(tone) + log_uniform(rng, 0.01, 1) * _noise(rng, length, rate)


def _rain(rng: Generator, length: int, rate: int) -> Curve:
    """Drops or crackles on things that ring, over a wash."""
    sound = log_uniform(rng, 0.1, 2) * _noise(rng, length, rate)
    for _ in range(rng.integers(1, 4)):
        hits = rng.standard_normal(length) ** 3 * (rng.random(length) < log_uniform(rng, 2, 300) / rate)
        rings = [(log_uniform(rng, 150, rate / 2.5), log_uniform(rng, 20, 3000), 1) for _ in range(2)]
        sound = sound + rng.random() * _unit(resonate(hits, rate, rings))
    return sound


_MAKERS: tuple[Callable[[Generator, int, int], Curve], ...] = (
    hiss_or_hum,
    fan,
    _noise,
    *[_wind, _rotor, _siren] * 2,
    _rain,
)

"""Scenes of one window: several singers at once, some of them faint, over a background."""

from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from uaf.signal.acoustics import AcousticsSpec, chosen, record, reverberate, uniform
from uaf.signal.feature_specs import MelSpec
from uaf.signal.features import Mel
from uaf.signal.scenes import Samples

_FRAME_MS = 21.34
_OTHERS_DB = (-12, 4)  # the further sounds of a window, against its first
_SONG_FRAMES, _QUIET_FRAMES = 7, 95
_LOUD, _QUIET = 0.1, 0.01  # against the recording's strong frames


@cache
def _mel(rate: int) -> Mel:
    return Mel(MelSpec(window_ms=_FRAME_MS, hop_ms=_FRAME_MS, bands=48, low_hz=min(250, rate / 32)), rate)


def loud_and_quiet(samples: Samples, rate: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The samples at which a recording's singer is heard, and those with two seconds of pause around them.

    Each band counts by how far it rises above its own floor, so wind hides nothing and low voices are found.
    """
    mel = _mel(rate)
    if len(samples) < (_SONG_FRAMES + 1) * mel.size:
        return np.array([len(samples) // 2]), np.zeros(0, int)
    power = mel.band_power(torch.tensor(samples).float()[None])[0]
    floor = power.quantile(0.4, dim=0) + 1e-6 * power.max() + 1e-30
    rise = ((power - 4 * floor).relu() / floor.sqrt()).sum(dim=1)[None]
    rise = functional.avg_pool1d(rise, _SONG_FRAMES, 1, _SONG_FRAMES // 2)
    edges = functional.pad(rise, (_QUIET_FRAMES // 2,) * 2, value=torch.inf)
    nearby, strong = functional.max_pool1d(edges, _QUIET_FRAMES, 1)[0], rise.quantile(0.97)
    loud, quiet = np.flatnonzero(rise[0] >= _LOUD * strong), np.flatnonzero(nearby < _QUIET * strong)
    return loud * mel.hop + mel.hop // 2, quiet * mel.hop


def mix_chorus(
    sounds: Tensor, owners: Tensor, backgrounds: Tensor, spec: AcousticsSpec, rate: int, rng: Generator
) -> Tensor:
    """A window for each background, with the `sounds` that it owns. `owners` rise.

    The SNR is the first sound's peak against the background in the bands where the sounds are, since a
    song is as clear above any amount of rumble.
    """
    mel, count = _mel(rate), len(backgrounds)
    if len(rows := chosen(len(sounds), spec.room, rng)):
        sounds[rows] = reverberate(sounds[rows], rate, rng)
    power = mel.band_power(sounds)
    rise = (power - 2 * power.mean(dim=1, keepdim=True)).relu()
    peak = rise.amax(dim=(1, 2)).maximum(power.mean(dim=1).amax(dim=1) / 10).clamp_min(1e-12)
    further = owners.diff(prepend=owners.new_tensor([-1])) == 0
    gains = 10 ** (uniform(len(sounds), _OTHERS_DB, rng)[:, 0] * further / 20) / peak.sqrt()
    windows = torch.zeros_like(backgrounds).index_add_(0, owners, sounds * gains[:, None])
    bands = torch.zeros(count, rise.shape[2]).index_add_(
        0, owners, functional.normalize(rise.sum(dim=1), p=1)
    )
    masking = (functional.normalize(bands, p=1) * mel.band_power(backgrounds).mean(dim=1)).sum(dim=1)
    levels = 10 ** (-uniform(count, spec.background_snr_db, rng)[:, 0] / 20) / masking.clamp_min(1e-9).sqrt()
    levels[chosen(count, 1 - spec.background, rng)] = 0
    levels[owners.bincount(minlength=count) == 0] = 1
    return record(windows + backgrounds * levels[:, None], spec, rate, rng)

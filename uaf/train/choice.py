"""The recipe for data that come with none."""

from statistics import median

import numpy as np
import torch

from uaf.data import Dataset
from uaf.data.rows import Row
from uaf.errors import InputError
from uaf.signal.decode import Recording
from uaf.signal.feature_specs import MelSpec
from uaf.signal.features import Mel, mel_centres

_RATE, _BANDS, _SAMPLE, _MOST_S = 24_000, 48, 40, 30
_SONG_S, _SONG_HZ = 1.5, 1_500


def choose_recipe(data: Dataset) -> tuple[str, str]:
    """Its name, and the reason."""
    heard = [row for row in data.rows if row.audio]
    if any(row.photo for row in data.rows):
        return "species" if heard else "species-photos", "The data have photos"
    if data.scientific:
        return "species-sound", "The labels have scientific names"
    measured = [found for row in heard[:: len(heard) // _SAMPLE + 1] if (found := _length_and_pitch(row))]
    seconds, hertz = map(median, zip(*measured, strict=True)) if measured else (0, 0)
    reason = f"A typical clip lasts {seconds:.1f} s, with its calls near {hertz / 1000:.1f} kHz"
    if seconds >= _SONG_S and hertz >= _SONG_HZ:
        return "species-sound", f"{reason}, as birdsong does"
    return "default", reason


def _length_and_pitch(row: Row) -> tuple[float, float] | None:
    """The pitch is the middle of what rises above each band's floor. The audit names unreadable files."""
    assert row.audio is not None
    held, mel = np.zeros(0, np.float32), Mel(MelSpec(bands=_BANDS, hop_ms=32), _RATE)
    try:
        for block in Recording(row.audio).blocks(_RATE):
            if len(held := np.append(held, block)) >= _MOST_S * _RATE:
                break
    except InputError:
        return None
    power = mel.band_power(torch.from_numpy(np.pad(held, (0, mel.size)))[None])[0]
    rise = (power - 4 * power.quantile(0.2, dim=0)).relu().sum(dim=0).cumsum(dim=0)
    return len(held) / _RATE, float(
        mel_centres(0, _RATE / 2, _BANDS + 2)[1:][int((rise < rise[-1] / 2).sum())]
    )

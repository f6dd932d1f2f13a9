"""A short stretch of sound as a picture to label by: dark on white, with the background taken off."""

import numpy as np
from PIL import Image

from uaf.plots.timeline import data_url
from uaf.signal import Floats
from uaf.signal.features import mel_centres
from uaf.signal.overview import BANDS, Overview

_LEAST_RANGE_DB, _MOST_RANGE_DB = 25, 60


def spectrogram(samples: Floats, rate: int) -> str:
    """A data URL. The picture spans the samples exactly, on a mel scale."""
    overview = Overview(rate)
    list(overview.watch([samples]))
    power = overview.power[: max(round(len(samples) / rate / overview.column_s), 1)]
    level = 10 * np.log10(power + 1e-20)
    floor = max(np.percentile(level, 30), level.max() - _MOST_RANGE_DB)
    dark = ((level - floor) / max(level.max() - floor, _LEAST_RANGE_DB)).clip(0, 1)
    return data_url(Image.fromarray((255 - 255 * dark).astype(np.uint8).T[::-1]))


def pitch_marks(rate: int) -> list[tuple[int, float]]:
    """Round frequencies in kHz, each with its height in such a picture from 0 to 1."""
    centres = mel_centres(0, rate / 2, BANDS + 2)[1:-1] / 1000
    heights = (np.arange(BANDS) + 0.5) / BANDS
    marks = (each for each in (1, 3, 6, 12, 25, 50, 100) if each < 0.9 * centres[-1])
    return [(each, round(float(np.interp(each, centres, heights)), 3)) for each in marks]

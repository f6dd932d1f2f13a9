"""One figure on one time axis: the sound, its calls, and the fusion weights.

The page draws the calls and weights itself, since how wide a mark must be depends on its zoom.
"""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from uaf.checkpoint.config import Config
from uaf.plots.style import axis, figure
from uaf.predict.votes import Votes
from uaf.signal import Floats
from uaf.signal.features import mel_centres
from uaf.signal.noise import Noise
from uaf.signal.overview import BANDS, Overview

_RANGE_DB = 60
_LEVELS = 150
_SHADES = np.array([(16, 20, 38), (60, 30, 110), (165, 50, 120), (245, 125, 80), (253, 240, 190)])
_PALETTE = np.stack([np.interp(np.linspace(0, 4, 256), range(5), each) for each in _SHADES.T], 1).astype(
    np.uint8
)
# Each row's share of the height, with and without a row of weights.
_ROWS = {
    True: {"wave": (0.86, 0.94), "sound": (0.61, 0.86), "calls": (0.31, 0.52), "weights": (0, 0.22)},
    False: {"wave": (0.82, 0.94), "sound": (0.42, 0.82), "calls": (0, 0.32)},
}


def data_url(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=75)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


class Timeline:
    """The layout is the same at every noise level; `picture` and `levels` change."""

    def __init__(self, config: Config, overview: Overview, clean: Votes | None = None) -> None:
        self.config, self.overview, self.clean = config, overview, clean
        self.seconds = len(overview.power) * overview.column_s  # what `picture` and `levels` cover
        self._times = (np.arange(len(overview.power)) + 0.5) * overview.column_s
        self._wave_streams = [n for n, s in config.network.streams.items() if s.features.kind == "waveform"]
        self._grain = np.random.default_rng(0).gamma(2, 0.5, overview.power.shape)

    def layout(self, weighed: bool) -> dict[str, Any]:
        """The page places the image, sets the time axis, and gives each named title its words."""
        share = {"range": [0, 1], "tickvals": [0, 0.5, 1], "tickformat": ".0%"}
        centres = mel_centres(0, self.overview.rate / 2, BANDS + 2)[1:-1]
        kilohertz = [each for each in (1, 3, 8, 20, 50, 100) if each * 1000 < 0.9 * centres[-1]]
        pitches = {
            "tickvals": np.interp(kilohertz, centres / 1000, np.arange(BANDS)).tolist(),
            "ticktext": [f"{each} kHz" for each in kilohertz],
        }
        rows = _ROWS[weighed]
        axes = {
            "yaxis4": axis(domain=rows["wave"], range=[-1, 1], visible=False),
            "yaxis": axis(domain=rows["sound"], range=[0, BANDS], showgrid=False, **pitches),
            "yaxis2": axis(domain=rows["calls"], **share),
            "xaxis": axis(anchor="y3" if weighed else "y2", showgrid=False),
        }
        if weighed:
            axes["yaxis3"] = axis(domain=rows["weights"], **share)
        title = {"xref": "paper", "yref": "paper", "x": 0, "yanchor": "bottom", "showarrow": False}
        return figure(
            [],
            430,
            **{name: each | {"automargin": False, "ticklabelstandoff": 4} for name, each in axes.items()},
            images=[{"xref": "x", "yref": "y", "y": BANDS, "sizey": BANDS, "sizing": "stretch"}],
            annotations=[title | {"name": row, "y": top} for row, (_, top) in rows.items() if row != "sound"],
            showlegend=False,
            margin={"l": 48, "r": 14, "t": 4, "b": 26},
        )["layout"]

    def picture(self, noise: Noise | None = None, streams: Sequence[str] = ()) -> str:
        """The spectrogram, with the noise if it reaches a stream that hears one."""
        reaches = set(streams) & set(self.config.network.sound_streams) - set(self._wave_streams)
        power = self.overview.power + self._noise_power(noise if reaches else None)[:, None] * self._grain
        level = 10 * np.log10(power / (power.max() + 1e-20) + 1e-12) / _RANGE_DB + 1
        return data_url(Image.fromarray(_PALETTE[(level.clip(0, 1) * 255).astype(int).T[::-1]]))

    def levels(self, noise: Noise | None = None, streams: Sequence[str] = ()) -> list[float]:
        """The loudness at even steps, from 0 to 1, with the noise if it reaches the waveform."""
        added = self._noise_power(noise if set(streams) & set(self._wave_streams) else None)
        grain = np.random.default_rng(0).uniform(0.5, 1.5, len(self._times))
        level = np.sqrt(np.square(self.overview.deviation(self.overview.power)) + added * grain)
        firsts = np.linspace(0, len(level), min(len(level), _LEVELS), endpoint=False).astype(int)
        return (np.maximum.reduceat(level, firsts) / (level.max() + 1e-20)).round(2).tolist()

    def _noise_power(self, noise: Noise | None) -> Floats:
        added = np.zeros(len(self._times), np.float32)
        if noise is None or self.clean is None:
            return added
        signal = np.square(self.overview.deviation(self.overview.power))
        firsts, lasts = self._times.searchsorted(self.clean.spans).T
        totals = np.concatenate([[0], signal.cumsum()])
        for first, last in set(zip(firsts.tolist(), lasts.tolist(), strict=True)):
            added[first:last] = (
                (totals[last] - totals[first]) / max(last - first, 1) * 10 ** (-noise.snr_db / 10)
            )
        return added * ((self._times >= (noise.start or 0)) & (self._times < (noise.end or np.inf)))

"""One figure on one time axis: the sound, each chunk's vote, and the fusion weights."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from uaf.checkpoint.config import Config
from uaf.plots.style import GREY, axis, figure, label_colours, plain, stream_colours
from uaf.predict.votes import Votes, count_events, side_by_side
from uaf.signal import Floats
from uaf.signal.features import mel_centres
from uaf.signal.noise import Noise
from uaf.signal.overview import BANDS, Overview

MOST_CHUNKS = 600  # past this the figure shows counts over time, so that it stays quick
_BIN_CHOICES_S = (2, 5, 10, 15, 30, 60, 120, 300, 600, 3600)
_MOST_BINS = 90
_RANGE_DB = 60
_SHADES = np.array([(16, 20, 38), (60, 30, 110), (165, 50, 120), (245, 125, 80), (253, 240, 190)])
_PALETTE = np.stack([np.interp(np.linspace(0, 4, 256), range(5), each) for each in _SHADES.T], 1).astype(
    np.uint8
)
Trace = dict[str, Any]
Array = NDArray[Any]


def data_url(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=75)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


class Timeline:
    """The layout is the same at every noise level; `traces` and `picture` change."""

    def __init__(self, config: Config, overview: Overview, seconds: float, clean: Votes | None) -> None:
        self.config, self.overview, self.seconds, self.clean = config, overview, seconds, clean
        self.binned = clean is not None and len(clean) > MOST_CHUNKS
        self.bin_s = next(
            (each for each in _BIN_CHOICES_S if seconds / each <= _MOST_BINS), _BIN_CHOICES_S[-1]
        )
        self._times = (np.arange(len(overview.power)) + 0.5) * overview.column_s
        self._wave_streams = [n for n, s in config.network.streams.items() if s.features.kind == "waveform"]
        self._grain = np.random.default_rng(0).gamma(2, 0.5, overview.power.shape)
        self.edges = np.zeros((0, 2)) if clean is None else side_by_side(clean.spans)

    def layout(self) -> dict[str, Any]:
        """The page puts each frame's `picture` into its one image."""
        share = {"range": [0, 1], "tickvals": [0, 0.5, 1], "tickformat": ".0%", "fixedrange": True}
        centres = mel_centres(0, self.overview.rate / 2, BANDS + 2)[1:-1]
        kilohertz = [each for each in (1, 3, 8, 20, 50, 100) if each * 1000 < 0.9 * centres[-1]]
        pitches = {"tickvals": np.interp(kilohertz, centres / 1000, np.arange(BANDS)).tolist()}
        rows = {
            "yaxis4": axis(domain=[0.86, 0.95], range=[-1, 1], visible=False, fixedrange=True),
            "yaxis": axis(domain=[0.61, 0.86], range=[0, BANDS], showgrid=False, fixedrange=True, **pitches)
            | {"ticktext": [f"{each} kHz" for each in kilohertz]},
            "yaxis2": axis(
                domain=[0.31, 0.53], **({"fixedrange": True, "rangemode": "tozero"} if self.binned else share)
            ),
            "yaxis3": axis(domain=[0, 0.23], **share),
        }
        voting = f"Events in each {self.bin_s} s" if self.binned else "Each chunk's vote and confidence"
        titles = {"The sound": 0.95, voting: 0.53, "How much each stream counts": 0.23}
        note = {"xref": "paper", "yref": "paper", "x": 0, "yanchor": "bottom", "showarrow": False}
        picture = {"xref": "x", "yref": "y", "x": 0, "y": BANDS, "sizing": "stretch"}
        return figure(
            [],
            430,
            xaxis=axis(
                range=[0, self.seconds],
                anchor="y3",
                ticksuffix=" s",
                ticklabelstandoff=5,
                showgrid=False,
                automargin=False,
            ),
            **{name: row | {"automargin": False} for name, row in rows.items()},
            images=[picture | {"sizex": len(self._times) * self.overview.column_s, "sizey": BANDS}],
            annotations=[note | {"text": f"<b>{title}</b>", "y": top} for title, top in titles.items()],
            showlegend=False,
            hovermode=False,
            margin={"l": 44, "r": 12, "t": 4, "b": 28},
        )["layout"]

    def picture(self, noise: Noise | None = None, streams: Sequence[str] = ()) -> str:
        """The spectrogram, with the noise if it reaches a stream that hears one."""
        reaches = set(streams) & set(self.config.network.named("audio")) - set(self._wave_streams)
        power = self.overview.power + self._noise_power(noise if reaches else None)[:, None] * self._grain
        level = 10 * np.log10(power / (power.max() + 1e-20) + 1e-12) / _RANGE_DB + 1
        return data_url(Image.fromarray(_PALETTE[(level.clip(0, 1) * 255).astype(int).T[::-1]]))

    def traces(
        self, votes: Votes | None, noise: Noise | None = None, streams: Sequence[str] = ()
    ) -> list[Trace]:
        traces = [self._envelope(noise if set(streams) & set(self._wave_streams) else None)]
        # Grey behind everything: time in which no chunk voted.
        traces += [_steps(np.array([[0, self.seconds]]), np.array([0.04]), "y2", GREY)] * (not self.binned)
        if votes is None or self.clean is None:
            return [*traces, _steps(np.array([[0, self.seconds]]), np.array([0]), "y3", GREY)]
        weighed = votes.voted | ~votes.voted.any()  # where nothing voted, the weights still show
        if self.binned:
            edges = np.arange(0, self.seconds, self.bin_s)[:, None] + [0, self.bin_s]
            traces += self._counts(votes, edges)
            (edges, now), (_, before) = (
                self._mean_weights(each, weighed, edges) for each in (votes, self.clean)
            )
        else:
            traces += self._votes(votes)
            edges, now, before = self.edges[weighed], votes.weights[weighed], self.clean.weights[weighed]
        colours = stream_colours(votes.streams)
        for name, tops in reversed(list(zip(votes.streams, now.cumsum(axis=1).T, strict=True))):
            traces.append(_steps(edges, tops, "y3", colours[name]) | {"name": name})
        if noise:
            for tops in before.cumsum(axis=1).T[:-1]:
                line = {"line": {"color": "#111", "width": 2, "dash": "dot", "shape": "hv"}, "fill": "none"}
                traces.append(_steps(edges, tops, "y3", GREY, gap=None) | line | {"name": "without noise"})
        return traces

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

    def _envelope(self, noise: Noise | None) -> Trace:
        every = max(len(self._times) // 150, 1)
        grain = np.random.default_rng(0).uniform(0.5, 1.5, len(self._times))
        level = np.sqrt(
            np.square(self.overview.deviation(self.overview.power)) + self._noise_power(noise) * grain
        )
        level = np.maximum.reduceat(level, np.arange(0, len(level), every)) / (level.max() + 1e-20)
        times = self._times[::every]
        colours = stream_colours(list(self.config.network.streams))
        return {
            "type": "scatter",
            "mode": "none",
            "fill": "toself",
            "fillcolor": colours[self._wave_streams[0]] if self._wave_streams else GREY,
            "yaxis": "y4",
            "x": _short(np.concatenate([times, times[::-1]])),
            "y": _short(np.concatenate([level, -level[::-1]])),
        }

    def _votes(self, votes: Votes) -> list[Trace]:
        colours, shown = label_colours(votes.labels), np.where(votes.voted, votes.choices, -1)
        traces = []
        for choice in np.unique(shown):
            label, mine = votes.labels[choice], shown == choice
            trace = _steps(
                self.edges[mine], votes.confidences[mine], "y2", colours[label] if choice >= 0 else GREY
            )
            traces.append(trace | {"name": plain(self.config.display(label)) if choice >= 0 else "no vote"})
        return traces

    def _counts(self, votes: Votes, edges: Array) -> list[Trace]:
        counts, colours = np.zeros((len(votes.labels), len(edges))), label_colours(votes.labels)
        for (index, label), count in count_events(votes.events(), self.bin_s).items():
            counts[votes.labels.index(label), min(index, len(edges) - 1)] += count
        stacked = zip(votes.labels, counts, counts.cumsum(axis=0), strict=True)
        return [
            _steps(edges, tops, "y2", colours[label]) | {"name": plain(self.config.display(label))}
            for label, own, tops in reversed(list(stacked))
            if own.any()
        ]

    def _mean_weights(self, votes: Votes, weighed: Array, edges: Array) -> tuple[Array, Array]:
        totals = np.zeros((len(edges), len(votes.streams)))
        np.add.at(totals, (votes.spans[weighed, 0] // self.bin_s).astype(int), votes.weights[weighed])
        used = totals.any(axis=1)
        return edges[used], totals[used] / totals[used].sum(axis=1, keepdims=True)


def _steps(edges: Array, heights: Array, row: str, colour: str, gap: float | None = 0) -> Trace:
    """Bars as one filled path, which redraws many times faster than as many rectangles."""
    x, y = [], list[float | None]()
    ends, starts = _short(edges[:, 1]), _short(edges[:, 0])
    for start, end, height, following in zip(
        starts, ends, _short(heights), [*starts[1:], None], strict=False
    ):
        x.append(start)
        y.append(height)
        if following != end:
            x += [end] if gap == 0 else [end, end]
            y += [gap] if gap == 0 else [height, gap]
    line = {"shape": "hv", "width": 0, "simplify": False}
    return {
        "type": "scatter",
        "mode": "lines",
        "line": line,
        "fill": "tozeroy",
        "fillcolor": colour,
        "yaxis": row,
        "x": x,
        "y": y,
    }


def _short(values: Array) -> list[float]:
    return values.astype(float).round(3).tolist()

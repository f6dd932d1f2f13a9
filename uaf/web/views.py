"""Models and results as the JSON that the page draws. A frame is the page's state at one step of noise."""

import json
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from uaf.plots.style import GREY, label_colours, stream_colours
from uaf.plots.timeline import Timeline, data_url
from uaf.predict.export import WRITERS
from uaf.predict.model import Model
from uaf.predict.result import Result
from uaf.predict.sweep import STEPS_DB, Analysis, NoiseSweep
from uaf.predict.votes import count_events
from uaf.signal.noise import Noise
from uaf.signal.photo import to_image
from uaf.web import wording

View = dict[str, Any]
_BARS = 6
_DOWNLOADS = {
    "csv": "Summary (CSV)",
    "events": "Events (CSV)",
    "counts": "Counts by minute (CSV)",
    "raven": "Raven",
    "audacity": "Audacity",
}


def model_view(key: str, model: Model) -> View:
    config, about = model.config, model.config.about
    return {
        "key": key,
        "name": model.name,
        "title": about.title or key,
        "summary": about.summary or f"Tells {len(config.labels)} labels apart.",
        "record": wording.track_record(config),
        "labels": [config.display(label) for label in config.labels],
        "limits": about.limits,
        "credits": about.credits,
        "hears": bool(config.network.named("audio")),
        "sees": bool(config.network.named("photo")),
        "rate": config.sound.sample_rate,
    }


class Presenter:
    def __init__(self, model: Model, clean: Analysis) -> None:
        self.config, self.analysis, self.clean = model.config, clean, clean.result
        self.timeline = clean.overview and Timeline(
            self.config, clean.overview, self.clean.duration or 0, self.clean.votes
        )

    def first(self, downloads: bool = True) -> View:
        """The clean result, with all that stays the same as the slider moves."""
        timeline, clean, votes = self.timeline, self.clean, self.clean.votes
        return {
            "frame": self.frame(clean) | self.pictures(),
            "layout": timeline and timeline.layout(),
            "duration": clean.duration,
            "spans": votes.spans.round(4).tolist() if votes else [],
            "notes": clean.caveats,  # the answer itself tells of a disagreement
            "explained": wording.streams_explained(
                self.config, [name for name, share in (clean.weights or {}).items() if share]
            ),
            "sweepable": clean.probabilities is not None,
            "downloads": self._downloads() if downloads else [],
        }

    def sweep(self, sweep: NoiseSweep) -> View:
        """Pictures are kept apart from the frames, since several targets share one."""
        targets, pictures = sweep.targets(), dict[str, int]()
        frames: dict[str, list[View]] = {target: [] for target in targets}
        for noise, result in sweep.sweep():
            streams = targets[noise.on]
            shown = {
                name: pictures.setdefault(url, len(pictures))
                for name, url in self.pictures(noise, streams).items()
            }
            frames[noise.on].append(self.frame(result, noise, streams) | {"shows": shown})
        heard = set(self.config.network.named("audio"))
        return {
            "steps": STEPS_DB,
            "pictures": list(pictures),
            "targets": [
                {
                    "on": on,
                    "title": wording.target_name(self.config, streams),
                    "audible": streams[0] in heard,
                    "frames": frames[on],
                    "note": wording.target_note(self.config, streams),
                }
                for on, streams in sorted(
                    targets.items(), key=lambda each: (len(each[1]), each[1][0] not in heard)
                )
            ],
        }

    def pictures(self, noise: Noise | None = None, streams: list[str] | None = None) -> dict[str, str]:
        found = {"spectrogram": self.timeline.picture(noise, streams or [])} if self.timeline else {}
        if (pixels := self.analysis.pixels) is not None:
            spoiled = noise and streams == self.config.network.named("photo")
            found["photo"] = data_url(to_image(noise.add_to_pixels(pixels) if noise and spoiled else pixels))
        return found

    def frame(self, result: Result, noise: Noise | None = None, streams: list[str] | None = None) -> View:
        config, streams = self.config, streams or []
        colours, shades = label_colours(config.labels), stream_colours(list(config.network.streams))
        ranked = sorted((result.probabilities or {}).items(), key=lambda each: -each[1])[:_BARS]
        if result.status == "out_of_scope" and result.votes:
            result = replace(result, votes=replace(result.votes, voted=np.zeros(len(result.votes), bool)))
        events = Counter(event["label"] for event in result.events)
        silent = int((~result.votes.voted).sum()) if result.votes else 0
        return {
            "status": result.status,
            "answer": wording.answer(config, result, noise is not None and self.clean.status == "ok"),
            "alone": wording.alone(config, result),
            "caption": wording.what_happened(config, self.clean, result, noise, streams),
            "bars": [
                {
                    "name": config.display(label),
                    "share": round(share, 4),
                    "text": wording.percent(share),
                    "colour": colours[label],
                }
                for place, (label, share) in enumerate(ranked * result.answered)
                if place < 3 or share >= 0.01
            ],
            "weights": [
                {"name": wording.stream_name(config, name), "share": share, "colour": shades[name]}
                | {"clean": (self.clean.weights or {})[name]}
                for name, share in (result.weights or {}).items()
                if (self.clean.weights or {})[name]
            ],
            "legend": [
                {"name": f"{config.display(label)} × {count}", "colour": colours[label]}
                for label, count in events.most_common()
            ]
            + [{"name": "no vote" + f" ({silent} chunks)" * (silent > 1), "colour": GREY}],
            "traces": self.timeline and self.timeline.traces(result.votes, noise, streams),
            "chunks": self._chunks(result),
            "counts": self._counts(result),
        }

    def _chunks(self, result: Result) -> list[list[Any]]:
        """The plot as text: each chunk's vote, confidence and weights."""
        if not result.votes or not self.timeline or self.timeline.binned:
            return []
        return [
            [self.config.display(each["label"]) if each["voted"] else None, round(each["confidence"], 3)]
            + [round(share, 3) for name, share in each["weights"].items() if (self.clean.weights or {})[name]]
            for each in result.votes.records()
        ]

    def _counts(self, result: Result) -> list[list[Any]] | None:
        """The same for a long recording: a header, then the events of each label in each stretch."""
        if not self.timeline or not self.timeline.binned:
            return None
        width, events = self.timeline.bin_s, result.events
        counts = count_events(events, width)
        labels = sorted({event["label"] for event in events})
        rows = [
            [f"{index * width}–{(index + 1) * width}", *(counts[index, label] for label in labels)]
            for index in range(int(self.timeline.seconds // width) + 1)
        ]
        return [["Time (s)", *map(self.config.display, labels)], *rows]

    def _downloads(self) -> list[View]:
        record = self.clean.to_dict()
        writers = {form: WRITERS[form](self.config) for form in (_DOWNLOADS if self.timeline else ["csv"])}
        files = [
            {
                "title": _DOWNLOADS[form],
                "suffix": f".{form}{writer.suffix}".replace(".csv.csv", ".csv"),
                "text": writer.header() + writer.write(record),
            }
            for form, writer in writers.items()
        ]
        return [*files, {"title": "Full record (JSON)", "suffix": ".json", "text": json.dumps(record)}]

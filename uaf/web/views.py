"""Models and results as the JSON that the page draws. A frame is the page's state at one step of noise."""

import json
from collections.abc import Sequence
from heapq import nlargest
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uaf.plots.style import stream_colours
from uaf.plots.timeline import Timeline, data_url
from uaf.predict.export import WRITERS
from uaf.predict.model import Model
from uaf.predict.result import Result
from uaf.predict.sweep import STEPS_DB, Analysis, NoiseSweep
from uaf.predict.votes import side_by_side
from uaf.signal.noise import Noise
from uaf.signal.photo import to_image
from uaf.web import wording
from uaf.web.animals import animal_of, choice_of
from uaf.web.labels import MOST_LISTED, label_view
from uaf.web.messages import message, text
from uaf.web.noise_effect import noise_effect

View = dict[str, Any]
Table = NDArray[np.float64]
_BARS = 4
_INPUTS = {"audio": "audio", "photo": "photo", "place": "location"}
_DOWNLOADS = ("csv", "events", "counts", "raven", "audacity")


def model_view(key: str, model: Model, owned: bool, examples: Sequence[View] = ()) -> View:
    """Of many labels it holds only the examples' true ones."""
    config, about = model.config, model.config.about
    choice, title = choice_of(key, config, owned)
    count, accuracy = len(config.labels), config.score("accuracy", "audio")
    truths = {each["truth"] for each in examples}
    listed = [place for place, label in enumerate(config.labels) if count <= MOST_LISTED or label in truths]
    return {
        "key": key,
        "name": model.name,
        "animal": {"id": choice, "title": text(title), "kind": animal_of(config)},
        "title": text(about.title or key),
        "summary": text(about.summary) if about.summary else message("model.labels", count=count),
        "record": wording.track_record(config),
        "accuracy": accuracy.value if accuracy else 0,
        "labels": [label_view(config, place) for place in listed],
        "labelCount": count,
        "species": config.network.scores_species,
        "limits": [text(each) for each in about.limits],
        "credits": about.credits,
        "credit": message("model.birdnet") if config.uses_birdnet else None,
        "takes": {name: kind in config.network.inputs for name, kind in _INPUTS.items()},
        "seasonal": config.network.scores_species,  # a location stream that was trained here takes no date
        "examples": examples,
        "rate": config.sound.sample_rate,
    }


def sound_view(timeline: Timeline, start: float = 0) -> View:
    return {
        "start": start,
        "end": start + timeline.seconds,
        "picture": timeline.picture(),
        "levels": timeline.levels(),
    }


class Presenter:
    def __init__(self, model: Model, clean: Analysis) -> None:
        self.config, self.analysis, self.clean = model.config, clean, clean.result
        self.timeline = clean.overview and Timeline(self.config, clean.overview, self.clean.votes)
        self.streams = [name for name, share in (self.clean.weights or {}).items() if share]
        self._heard = set(self.config.network.sound_streams)
        self._places = {label: place for place, label in enumerate(self.config.labels)}
        # The places of the labels that the reply names. Those that are present get their colours first.
        self._named = dict.fromkeys(self._places[each["label"]] for each in self.clean.present)
        self._tables = self._tabulate(self.clean)

    def first(self, downloads: bool = True) -> View:
        """The clean result, with all that stays the same as the slider moves."""
        timeline, clean = self.timeline, self.clean
        return {
            "frame": self.frame(clean) | self._photo(),
            **{name: table.tolist() for name, table in self._tables.items()},
            "layout": timeline and timeline.layout(len(self.streams) > 1),
            "sound": timeline and sound_view(timeline),
            "duration": clean.duration,
            "notes": wording.notes(clean),
            "explained": wording.streams_explained(self.config, self.streams),
            "another": any(each.another for each in (clean, *clean.inputs.values())),
            "sweepable": clean.probabilities is not None,
            "downloads": self._downloads() if downloads else [],
            "labels": self._labels(),
        }

    def sweep(self, sweep: NoiseSweep) -> View:
        """Pictures are kept apart from the frames, since several targets share one."""
        targets, pictures, timeline = sweep.targets(), dict[str, int](), self.timeline
        frames: dict[str, list[View]] = {target: [] for target in targets}
        for noise, result in sweep.sweep():
            streams = targets[noise.on]
            shown = self._photo(noise if streams == [self.config.network.photo_stream] else None)
            shown |= {"picture": timeline.picture(noise, streams)} if timeline else {}
            frames[noise.on].append(
                self.frame(result, noise, streams)
                | {name: _changes(self._tables[name], now) for name, now in self._tabulate(result).items()}
                | {"shows": {name: pictures.setdefault(url, len(pictures)) for name, url in shown.items()}}
                | {"levels": timeline and timeline.levels(noise, streams)}
            )
        return {
            "steps": STEPS_DB,
            "pictures": list(pictures),
            "labels": self._labels(),
            "targets": [
                {
                    "on": on,
                    "title": wording.target_name(self.config, streams),
                    "audible": streams[0] in self._heard,
                    "frames": frames[on],
                    "note": wording.target_note(self.config, streams),
                }
                for on, streams in sorted(
                    targets.items(), key=lambda each: (len(each[1]), each[1][0] not in self._heard)
                )
            ],
        }

    def frame(self, result: Result, noise: Noise | None = None, streams: list[str] | None = None) -> View:
        config, streams = self.config, streams or []
        effect = noise_effect(self.clean, result, noise if set(streams) & self._heard else None)
        shades = stream_colours(list(config.network.streams))
        is_list = wording.is_species_list(config, result)  # each on it is sure, though none is the answer
        has_one = result.answered and not result.disagree and not is_list
        ranked = nlargest(_BARS * has_one, (result.probabilities or {}).items(), itemgetter(1))
        return {
            "status": "ok" if is_list else result.status,
            "label": result.label,
            "answer": wording.answer(config, result, noise is not None and self.clean.status == "ok"),
            "alone": wording.alone(config, result),
            "place": wording.place_effect(config, result),
            "caption": wording.what_happened(config, effect, streams),
            "bars": [
                {"label": self._place(label), "share": round(share, 4)}
                for place, (label, share) in enumerate(ranked)
                if place < 2 or share >= 0.01
            ],
            "weights": [
                {"name": text(wording.stream_name(config, name)), "colour": shades[name]}
                | {"share": share, "clean": clean}
                for name, (clean, share) in (effect.weights if effect else {}).items()
            ],
        }

    def _place(self, label: str) -> int:
        self._named.setdefault(self._places[label])
        return self._places[label]

    def _labels(self) -> list[View]:
        return [label_view(self.config, place) for place in self._named]

    def _photo(self, noise: Noise | None = None) -> dict[str, str]:
        if (pixels := self.analysis.pixels) is None:
            return {}
        return {"photo": data_url(to_image(noise.add_to_pixels(pixels) if noise else pixels))}

    def _tabulate(self, result: Result) -> dict[str, Table]:
        """Calls as (start, end, label's place, confidence, is sure), chunks as (start, end, weights), and
        their votes as (middle, label's place, confidence)."""
        calls = [
            (
                each["start"],
                each["end"],
                self._place(each["label"]),
                each["confidence"],
                each["status"] == "ok",
            )
            for each in result.events
        ]
        chunks, ballots = np.zeros((0, 2 + len(self.streams))), np.zeros((0, 3))
        if votes := result.votes:
            weighed = votes.voted | ~votes.voted.any()  # where nothing voted, the weights still show
            weights = votes.weights[:, [votes.streams.index(name) for name in self.streams]]
            chunks = np.column_stack([side_by_side(votes.spans), weights * weighed[:, None]])
            ballots = np.column_stack([votes.spans.mean(axis=1), votes.choices, votes.confidences])
            ballots = ballots[votes.voted & bool(calls) & (not self.config.network.scores_species)]
            self._named |= dict.fromkeys(np.unique(ballots[:, 1]).astype(int).tolist())
        tables = {"calls": np.array(calls, float).reshape(-1, 5), "chunks": chunks, "votes": ballots}
        return {name: table.round(3) for name, table in tables.items()}

    def _downloads(self) -> list[View]:
        record = self.clean.to_dict()
        forms = ("present",) * self.config.network.scores_species + _DOWNLOADS if self.timeline else ("csv",)
        writers = {form: WRITERS[form](self.config) for form in forms}
        files = [
            {
                "form": form,
                "suffix": f".{form}{writer.suffix}".replace(".csv.csv", ".csv"),
                "text": writer.header() + writer.write(record),
            }
            for form, writer in writers.items()
        ]
        return [*files, {"form": "json", "suffix": ".json", "text": json.dumps(record)}]


def _changes(clean: Table, noisy: Table) -> View:
    """The rows that differ, and how many stay before and after them: noise reaches a stretch at most."""

    def shared(one: Table, other: Table) -> int:
        count = min(len(one), len(other))
        return int((one[:count] == other[:count]).all(axis=1).cumprod().sum())

    before = shared(clean, noisy)
    after = shared(clean[before:][::-1], noisy[before:][::-1])
    return {"before": before, "rows": noisy[before : len(noisy) - after].tolist(), "after": after}

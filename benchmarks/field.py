"""Test calls as people really record them: `python -m benchmarks.field [PART]...`.

It needs each model's folds, which `scripts/train-models` leaves beside it. `speed` needs a quiet machine.
"""

import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy.signal import butter, sosfilt

import uaf
from benchmarks.common import Results, rows_of, scores, split
from uaf.checkpoint.locate import bundled_names, locate
from uaf.data.rows import Row
from uaf.evaluate.cases import score_rows
from uaf.evaluate.detection import Detections, KnownCall
from uaf.evaluate.scenes import LEVELS_DB, Background, LabelledCall, apart, play_scenes
from uaf.predict.model import Model
from uaf.predict.result import Result
from uaf.signal import Floats
from uaf.signal.backgrounds import fan
from uaf.signal.decode import Recording
from uaf.signal.scenes import SceneSpec, fill
from uaf.train.recipe import read_recipe

PIG_MODELS, RATE = ("pig-context", "pig-valence"), 16_000
KINDS = ("rain", "helicopter", "siren", "wind", "fan")
SCREAMS = ("Castration", "Crushing", "Restrain")
results = Results("field")


@cache
def folds(name: str) -> list[tuple[Model, list[Row]]]:
    """Each fold's model, with the other sounds that it never heard."""
    found = []
    for folder in sorted(locate(name).folder.glob("cross-validation/fold-*")):
        unheard = set(json.loads((folder / "unheard.json").read_text()))
        found.append((uaf.load(folder), [row for row in rows_of("other-sounds") if row.origin in unheard]))
    return found


def held_out(name: str) -> list[Row]:
    return split(rows_of("pigs", read_recipe(name).label_column))[1]


@cache
def calls_of(name: str) -> list[LabelledCall]:
    rows = held_out(name)
    return [
        (_read(rows[index]), rows[index].label) for index in np.random.default_rng(0).permutation(len(rows))
    ]


def _read(row: Row) -> Floats:
    assert row.audio is not None
    return Recording(row.audio).read(RATE)


def setting(name: str, kind: str) -> tuple[Model, Background, float]:
    """A model that never heard this kind of background, the background, and how many seconds it has."""
    if kind == "fan":
        return uaf.load(name), lambda rng, length: (fan(rng, length, RATE), False), 600
    model, rows = next(each for each in folds(name) if any(row.label == kind for row in each[1]))
    clips = [_read(row) for row in rows if row.label == kind]
    turns = cycle(clips)

    def background(rng: Generator, length: int) -> tuple[Any, bool]:
        return fill(lambda: next(turns), length, RATE, rng), False

    return model, background, sum(map(len, clips)) / RATE


def _totals(
    scenes: Iterator[tuple[Result, list[KnownCall]]], seconds: float, totals: Detections
) -> Detections:
    for result, known in scenes:
        totals.add("", seconds, result.events, known)
    return totals


def _rounded(totals: Detections) -> dict[str, float | None]:
    return {name: value and round(value, 3) for name, value in totals.scores().items()}


def noise() -> None:
    """Each background has a fifth of the calls, and they take turns from level to level."""
    for name in PIG_MODELS:
        settings, calls = [setting(name, kind) for kind in KINDS], calls_of(name)
        for turn, snr_db in enumerate(LEVELS_DB):
            totals, spec = Detections(), apart(snr_db)
            for place, (model, background, _) in enumerate(settings):
                some = calls[(place + turn) % len(KINDS) :: len(KINDS)]
                _totals(play_scenes(model, some, spec, background, place), spec.seconds, totals)
            results[f"{name}, {snr_db} dB"] = _rounded(totals)


def background_alone() -> None:
    rng, rates = np.random.default_rng(0), {}
    for kind in KINDS:
        model, background, seconds = setting("pig-context", kind)
        parts = [background(rng, 20 * RATE)[0].astype(np.float32) for _ in range(round(seconds / 20))]
        rates[kind] = round(180 * mean(len(model.predict_samples(part).events) for part in parts), 1)
    results["false events an hour"] = rates | {"mean": round(mean(rates.values()), 1)}


def screams() -> None:
    calls = [call for call in calls_of("pig-context") if call[1] in SCREAMS and len(call[0]) > RATE / 2]
    totals, turns = Detections(), iter(calls)
    for kind in ("fan", "rain", "helicopter"):
        model, background, _ = setting("pig-context", kind)
        for count in (3, 10):
            gap = 599 / count - 1
            spec = apart(20).model_copy(update={"seconds": 600, "gaps_s": ((gap, gap),)})
            scenes = play_scenes(model, [next(turns) for _ in range(count)], spec, background, count)
            result, known = next(scenes)
            totals.add("", spec.seconds, result.events, known)
    results["screams in 10 minutes"] = _rounded(totals)


def bouts() -> None:
    model, spec = uaf.load("pig-context"), SceneSpec(seconds=20, gaps_s=((0.15, 0.15),))
    scenes = play_scenes(model, calls_of("pig-context"), spec, setting("pig-context", "fan")[1])
    results["dry calls 0.15 s apart"] = _rounded(_totals(scenes, spec.seconds, Detections()))


def _telephone(samples: Floats, file: Path) -> None:
    band = sosfilt(butter(4, (300, 3400), "band", fs=RATE, output="sos"), samples)
    narrow = soxr.resample(band, RATE, 8_000)
    soundfile.write(file, 0.7 * narrow / np.abs(narrow).max(), 8_000, "ULAW")


def _clipped(samples: Floats, file: Path) -> None:
    soundfile.write(file, (samples / np.abs(samples).max() * 10 ** (12 / 20)).clip(-1, 1), RATE)


_CHANGES: dict[str, Callable[[Floats, Path], None]] = {"telephone": _telephone, "clipped by 12 dB": _clipped}


def _answers(answers: Sequence[Result], calls: Sequence[LabelledCall]) -> dict[str, float]:
    ok = [each.label == label for each, (_, label) in zip(answers, calls, strict=True) if each.status == "ok"]
    shares = {"keeps a label": mean(each.answered for each in answers), "ok": len(ok) / len(calls)}
    return {name: round(share, 3) for name, share in (shares | {"right when ok": mean(ok or [0])}).items()}


def clips() -> None:
    for name in PIG_MODELS:
        model, calls = uaf.load(name), calls_of(name)
        results[f"{name}, clean"] = scores(model, score_rows(model, held_out(name))["audio"])
        for change, write in _CHANGES.items():
            with tempfile.TemporaryDirectory() as scratch:
                files = [Path(scratch, f"{number}.wav") for number in range(len(calls))]
                for (samples, _), file in zip(calls, files, strict=True):
                    write(samples, file)
                results[f"{name}, {change}"] = _answers(list(model.predict_many(files)), calls)


def drowned() -> None:
    model, reversals = uaf.load("pig-valence"), []
    for samples, _ in calls_of("pig-valence"):
        clean, noisy = model.predict_samples(samples), model.predict_samples(samples, uaf.Noise(-15))
        reversals.append(clean.status == noisy.status == "ok" and clean.label != noisy.label)
    results["pig-valence, ok reversed at -15 dB"] = round(mean(reversals), 4)


def other_sounds() -> None:
    """Each clip is heard by the fold that left out its kind, or its group if it is the animal itself."""
    for name in filter(folds, bundled_names()):
        gate, answers = read_recipe(name).gate, defaultdict(list)
        assert gate is not None
        for model, rows in folds(name):
            rows = [row for row in rows if row.split == "test" or row.label in gate.in_scope]
            for outcome in score_rows(model, rows)["audio"]:
                answers[outcome.row.label].append(outcome.result)
        own = [each.answered for label in gate.in_scope for each in answers.pop(label)]
        labelled = {kind: [each.answered for each in some] for kind, some in answers.items()}
        results[f"{name}, other sounds"] = {
            "unheard clips labelled": round(mean(each for some in labelled.values() for each in some), 3),
            "unheard kinds labelled, mean": round(mean(map(mean, labelled.values())), 3),
            "unheard clips ok": round(
                mean(each.status == "ok" for some in answers.values() for each in some), 3
            ),
            "by kind": {kind: f"{sum(some)}/{len(some)}" for kind, some in labelled.items() if any(some)},
            "web clips kept": f"{sum(own)} of {len(own)}",
        }


def speed() -> None:
    from benchmarks.speed import against_the_paper

    against_the_paper()


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (noise, background_alone, screams, bouts, clips, drowned, other_sounds, speed)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()

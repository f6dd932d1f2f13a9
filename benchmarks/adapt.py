"""What `uaf adapt` gains, and what it keeps: `python -m benchmarks.adapt [labs|kept|birds|speed]...`.

Its method was chosen on training and validation rows, with other draws than these.
"""

import csv
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from statistics import mean

import numpy as np
from numpy.random import Generator

import uaf
from benchmarks import world
from benchmarks.common import DATA, ROOT, Results, birdnet_file, machine, scores, timed
from benchmarks.labs import without
from uaf.birdnet.files import VARIABLE
from uaf.data import Columns, Dataset, read_data
from uaf.data.reviewed import NOT_A_CALL
from uaf.data.rows import Row
from uaf.data.surveyed import Survey
from uaf.evaluate.cases import score_rows
from uaf.signal.decode import Clip, Recording
from uaf.survey import Review, survey

DRAWS, REVIEWED_DRAWS = 5, 20  # a review's figure moves by two points between sets of five
UNADAPTED, REVIEWED = "unadapted", "20 reviewed calls"
SCORED = 100  # at most so many calls of each label, in each draw


@cache
def rows_in(name: str, label: str | None = None) -> list[Row]:
    return read_data(DATA / name, Columns(label=label)).rows


def some_of_each(rows: Sequence[Row], count: int, rng: Generator) -> list[Row]:
    labels, shuffled = (
        sorted({row.label for row in rows}),
        [rows[each] for each in rng.permutation(len(rows))],
    )
    return [row for label in labels for row in [row for row in shuffled if row.label == label][:count]]


def adapted(data: Sequence[Row] | Path, base: Path | str) -> uaf.Model:
    source = data if isinstance(data, Path) else Dataset("calls", [replace(row, split="") for row in data])
    with tempfile.TemporaryDirectory() as out:
        return uaf.adapt(source, base, out).model


def halves(rows: Sequence[Row], rng: Generator) -> tuple[list[Row], list[Row]]:
    """Half the groups, which must have 25 calls of each label, and the others, which must have 10."""
    groups = sorted({row.group for row in rows})
    while True:
        half = set(rng.permutation(groups)[: len(groups) // 2])
        first, second = ([row for row in rows if (row.group in half) == side] for side in (True, False))
        if (len(some_of_each(first, 25, rng)), len(some_of_each(second, 10, rng))) == (50, 20):
            return first, second


def reviewed(whole: Survey, rows: Sequence[Row], count: int, folder: Path) -> Path:
    """A survey of just these rows, with the true label given to each of the first calls that it offers."""
    truth = {f"{row.group}/{row.name}": row.label for row in rows}
    files = [  # the ids seed the review's random draw
        replace(file, id=f"{folder.name}/{name}")
        for file in whole.files
        if (name := f"{file.site}/{file.name}") in truth
    ]
    folder.mkdir()
    replace(whole, folder=folder, files=files).write()
    review = Review(folder)
    for _ in range(count):
        (event,) = review.calls(1)
        file = review.survey.by_id[event.recording]
        review.answer(event, truth[f"{file.site}/{file.name}"])
    return folder


def surveyed(rows: Sequence[Row], base: Path, folder: Path) -> Survey:
    """Each call is a recording, and each group a site."""
    for row in rows:
        assert row.audio
        (folder / "card" / row.group).mkdir(parents=True, exist_ok=True)
        (folder / "card" / row.group / row.name).write_bytes(row.audio.path.read_bytes())
    survey(folder / "card", base, folder / "survey")
    return Survey.read(folder / "survey")


def on_calls(model: uaf.Model, rows: Sequence[Row]) -> dict[str, float]:
    """A call that gets no label counts as wrong."""
    outcomes = score_rows(model, rows)["audio"]
    right = {
        label: [each.result.label == label for each in outcomes if each.row.label == label]
        for label in {row.label for row in rows}
    }
    found, ok = scores(model, outcomes), [each for each in outcomes if each.result.status == "ok"]
    return {
        "balanced accuracy": mean(map(mean, right.values())),
        "answered": found["answered"],
        "calibration error": found["ece"],
        "ok": len(ok) / len(rows),
        "ok and right": sum(each.result.label == each.row.label for each in ok) / len(rows),
    }


def averaged(entries: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: round(mean(entry[name] for entry in entries), 4) for name in entries[0]}


def in_lab(rows: Sequence[Row], base: Path, way: str) -> dict[str, float]:
    """Adapted on calls from half the lab's groups, and scored on the other half."""
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        whole = surveyed(rows, base, Path(scratch)) if way == REVIEWED else None
        for draw in range(REVIEWED_DRAWS if whole else DRAWS):
            first, second = halves(rows, rng := np.random.default_rng(draw))
            calls, scored = some_of_each(first, 25, rng), some_of_each(second, SCORED, rng)
            source = reviewed(whole, first, 20, Path(scratch, str(draw))) if whole else calls
            found.append(on_calls(uaf.load(base) if way == UNADAPTED else adapted(source, base), scored))
    return averaged(found)


def labs(results: Results) -> None:
    """Valence in a lab left out."""
    every = rows_in("pigs", "valence")
    names = sorted({row.site for row in every})
    for way, lab in product((UNADAPTED, "50 calls", REVIEWED), names):
        if f"{lab}, {way}" not in results:
            results[f"{lab}, {way}"] = in_lab([row for row in every if row.site == lab], without(lab), way)
        if lab == names[-1]:
            results[way] = averaged([results.read()[f"{each}, {way}"] for each in names])


def kept(results: Results, split: str = "test") -> None:
    """What `pig-context` still refuses and still knows. Meows stand for calls that it never finds."""
    rng, base = np.random.default_rng(0), uaf.load("pig-context")
    pigs, cats, others = (
        [row for row in rows_in(name) if row.split == split] for name in ("pigs", "cats", "other-sounds")
    )
    groups = sorted({row.group for row in pigs})[::2]
    taught = ("Isolation", "Restrain", "Enriched", "Barren", "NovelObject")
    calls = some_of_each([row for row in pigs if row.group in groups and row.label in taught], 10, rng)
    rest = some_of_each([row for row in pigs if row.group not in groups], 30, rng)
    meows = [replace(row, label="Meow") for row in cats]
    rate = base.config.sound.sample_rate
    sounds = [
        Recording(row.audio).read(rate) for row in others if row.audio and row.label not in ("pig", "cat")
    ]
    models = {
        "base": base,
        "5 labels": adapted(calls, "pig-context"),
        "5 labels and meows": adapted([*calls, *meows[::2][:20]], "pig-context"),
    }
    for name, model in models.items():
        right = {
            kind: mean(each.result.label == each.row.label for each in score_rows(model, rows)["audio"])
            for kind, rows in (
                ("taught labels", [row for row in rest if row.label in taught]),
                ("other labels", [row for row in rest if row.label not in taught]),
                ("meows", meows[1::2]),
            )
        }
        labelled = mean(model.predict_samples(sound).answered for sound in sounds)
        results[f"pig-context, {name}"] = averaged(
            [right | {"other sounds labelled": labelled, "of": len(sounds)}]
        )


def birds(results: Results) -> None:
    """`world-birds` adapted to the soundscapes' validation half, and scored on the other."""
    os.environ[VARIABLE] = str(birdnet_file())
    taught, test = (world.rows_in("soundscapes/clips.csv", side) for side in (False, True))
    rows = [
        Row(row["file"].name, row["birds"] or NOT_A_CALL, Clip(row["file"]), location=world.PLACE)
        for row in taught
    ]
    true = world.flags([row["birds"].split(";") for row in test])
    with tempfile.TemporaryDirectory() as out:
        adaptation = uaf.adapt(Dataset("soundscapes", rows), "world-birds", out)
    answers = list(adaptation.model.predict_many([row["file"] for row in test], location=world.PLACE))
    assert adaptation.comparison
    results["world-birds on soundscapes"] = world.list_scores(world.listed(answers), true) | {
        "its own estimate": round(adaptation.comparison.after, 4)
    }


def speed(results: Results) -> None:
    """The whole command, on 50 calls."""
    rows = some_of_each(
        [row for row in rows_in("pigs", "valence") if row.split == "test"], 25, np.random.default_rng(0)
    )
    with tempfile.TemporaryDirectory() as scratch:
        with (table := Path(scratch, "calls.csv")).open("w", newline="") as file:
            cells = [(row.audio and row.audio.path, row.label, row.group) for row in rows]
            csv.writer(file).writerows([("file", "label", "group"), *cells])
        command = [
            sys.executable,
            "-m",
            "uaf",
            "adapt",
            str(table),
            "--model=pig-valence",
            "--overwrite",
            f"--out={scratch}/model",
        ]
        seconds = timed(lambda: subprocess.run(command, cwd=ROOT, check=True, capture_output=True), 3)
    results["whole command"] = {"seconds": round(seconds, 1), "machine": machine()}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (labs, kept, birds, speed)}
    for name in sys.argv[1:] or parts:
        parts[name](Results("adapt"))

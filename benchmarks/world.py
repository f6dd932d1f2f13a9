"""`world-birds` beside BirdNET used plainly: `python -m benchmarks.world [validation|test|speed]...`.

Plain BirdNET is LiteRT on consecutive windows, with each bird's highest score. `test` takes its best
threshold from the results of `validation`. Run `speed` on a quiet machine.
"""

import csv
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import uaf
from benchmarks.common import DATA, Results, birdnet_file, machine, timed
from benchmarks.inputs import dense
from uaf.birdnet.classes import read_classes
from uaf.birdnet.classifier import open_classifier
from uaf.birdnet.files import VARIABLE, find_files
from uaf.birdnet.network import RATE, WINDOW, has_bfloat16
from uaf.signal.decode import Clip, Recording
from uaf.signal.place import place_row

PLACE = (43.6, 4.5)  # southern France
IN_RANGE, DEFAULT = 0.03, 0.25  # BirdNET's usual cuts for its range and sound scores
THRESHOLDS = np.geomspace(0.005, 0.5, 41).round(4)
BIRD_SOUNDS = ("chirping-birds", "hen", "rooster")
Flags = NDArray[np.bool_]
results = Results("world")


class Plain:
    def __init__(self) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._interpreter = Interpreter(str(birdnet_file()), num_threads=torch.get_num_threads())
        self._interpreter.allocate_tensors()
        self._is_bird = [each.is_bird for each in read_classes(find_files().labels)]

    def __call__(self, file: Path) -> NDArray[np.float32]:
        """Each bird's score. A last window is padded, or left out if it is under a second."""
        interpreter, samples, logits = self._interpreter, Recording(Clip(file)).read(RATE), []
        for start in range(0, max(len(samples) - RATE + 1, 1), WINDOW):
            window = samples[start : start + WINDOW]
            given, output = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
            interpreter.set_tensor(given["index"], np.pad(window, (0, WINDOW - len(window)))[None])
            interpreter.invoke()
            logits.append(interpreter.get_tensor(output["index"])[0])
        return 1 / (1 + np.exp(-np.max(logits, axis=0)[self._is_bird]))


@cache
def systems() -> tuple[uaf.Model, Plain]:
    return uaf.load("world-birds", "cpu"), Plain()


def rows_in(table: str, test: bool) -> list[dict[str, Any]]:
    with (DATA / table).open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if (row["split"] == "test") == test]
    return [row | {"file": (DATA / table).parent / row["file"]} for row in rows]


def flags(lists: list[list[str]]) -> Flags:
    """A row for each list of scientific names, and a column for each bird."""
    birds = [bird.scientific for bird in open_classifier().birds]
    return np.array([np.isin(birds, names) for names in lists])


def listed(answers: list[uaf.Result]) -> Flags:
    return flags([[each["scientific_name"] for each in answer.present] for answer in answers])


def list_scores(found: Flags, true: Flags) -> dict[str, float]:
    hits = (found & true).sum()
    shares = {
        "micro-F1": 2 / (found.sum() + true.sum()),
        "precision": 1 / max(found.sum(), 1),
        "recall": 1 / true.sum(),
    }
    return {name: round(float(hits * each), 4) for name, each in shares.items()}


def answer_scores(right: Flags, ok: Flags) -> dict[str, float]:
    shares = {"accuracy": right, "share answered ok": ok, "accuracy when ok": right[ok]}
    return {name: round(float(each.mean()), 4) for name, each in shares.items()}


def soundscapes(split: str, test: bool) -> None:
    (model, plain), rows = systems(), rows_in("soundscapes/clips.csv", test)
    files, true = [row["file"] for row in rows], flags([row["birds"].split(";") for row in rows])
    placed, scores = list(model.predict_many(files, location=PLACE)), np.array([*map(plain, files)])
    in_range = open_classifier().ranges(torch.from_numpy(place_row(PLACE))[None]).numpy() >= IN_RANGE
    for name, answers, allowed in (
        ("soundscapes with the place", placed, scores * in_range),
        ("soundscapes without it", [each.without_place or each for each in placed], scores),
    ):
        best = float(
            THRESHOLDS[np.argmax([list_scores(allowed >= each, true)["micro-F1"] for each in THRESHOLDS])]
        )
        if test:
            best = results.read()[f"{name}, validation"]["birdnet at its best"]["threshold"]
        no_call = np.array([each.status == "no_call" for each in answers])[true.any(axis=1)]
        results[f"{name}, {split}"] = {
            "cases": len(rows),
            "uaf": list_scores(listed(answers), true)
            | {"no_call with birds": round(float(no_call.mean()), 4)},
            "birdnet": list_scores(allowed >= DEFAULT, true),
            "birdnet at its best": list_scores(allowed >= best, true) | {"threshold": best},
        }


def single_species(split: str, test: bool) -> None:
    (model, plain), names = systems(), [bird.scientific for bird in open_classifier().birds]
    rows = [row for row in rows_in("other-birds/audio.csv", test) if row["label"] in names]
    files, true = [row["file"] for row in rows], np.array([names.index(row["label"]) for row in rows])
    answers, scores = list(model.predict_many(files)), np.array([*map(plain, files)])
    right = np.array([each.guess == model.labels[index] for each, index in zip(answers, true, strict=True)])
    results[f"other-birds without a place, {split}"] = {
        "cases": len(rows),
        "uaf": answer_scores(right, np.array([each.status == "ok" for each in answers])),
        "birdnet": answer_scores(scores.argmax(axis=1) == true, scores.max(axis=1) >= DEFAULT),
    }


def other_sounds(split: str) -> None:
    """How often a sound with no bird in it is given one."""
    (model, plain), rows = systems(), rows_in("other-sounds/manifest.csv", True)
    files = [row["file"] for row in rows if row["label"] not in BIRD_SOUNDS]
    placed = list(model.predict_many(files, location=PLACE))

    def shares(answers: list[uaf.Result]) -> dict[str, float]:
        found = {"ok": [each.status == "ok" for each in answers], "listed": listed(answers).any(axis=1)}
        return {name: round(float(np.mean(each)), 4) for name, each in found.items()}

    results[f"other-sounds, {split}"] = {
        "cases": len(files),
        "uaf": shares([each.without_place or each for each in placed]),
        "uaf with the place": shares(placed),
        "birdnet": {"listed": round(float(np.mean([plain(file).max() >= DEFAULT for file in files])), 4)},
    }


def validation() -> None:
    soundscapes("validation", False)
    single_species("train and validation", False)


def test() -> None:
    soundscapes("test split", True)
    single_species("test split", True)
    other_sounds("test split")
    folders = (DATA / "layouts" / "ibc53-folders.txt").read_text().splitlines()
    results["iBC53"] = {"folders": len(folders), "named as spelled": int(flags([folders]).sum())}


def speed() -> None:
    (model, plain), file = systems(), dense("birds", 600)
    theirs, ours = timed(lambda: plain(file), 3), timed(lambda: model.predict(file).to_dict(), 3)
    found = {"birdnet": theirs, "uaf": ours, "times": round(theirs / ours, 2)}
    results["10 minutes of song"] = found | {"machine": machine(), "bfloat16": has_bfloat16()}


if __name__ == "__main__":
    os.environ[VARIABLE] = str(birdnet_file())
    parts = {part.__name__: part for part in (validation, test, speed)}
    for part in sys.argv[1:] or parts:
        parts[part]()

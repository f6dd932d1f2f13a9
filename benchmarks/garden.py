"""`garden-birds` on birds as people meet them, on the test splits: `python -m benchmarks.garden`."""

from collections.abc import Iterable, Sequence
from itertools import product
from statistics import mean

import numpy as np

import uaf
from benchmarks import world
from benchmarks.common import Results
from uaf.predict.species import SpeciesJudge

PHOTOS_PER_SPECIES = 5  # that each song is paired with


def share(flags: Iterable[object]) -> float:
    return round(mean(map(bool, flags)), 4)


def answers(model: uaf.Model, table: str) -> list[tuple[dict[str, str], uaf.Result]]:
    rows = world.rows_in(table, test=True)
    return list(zip(rows, model.predict_many(row["file"] for row in rows), strict=True))


def own(found: Sequence[tuple[dict[str, str], uaf.Result]]) -> dict[str, float]:
    return {
        "cases": len(found),
        "forced choice": share(result.guess == row["label"] for row, result in found),
        "ok": share(result.status == "ok" for _, result in found),
        "ok and right": share(
            result.status == "ok" and result.label == row["label"] for row, result in found
        ),
        "called another": share(result.another for _, result in found),
    }


def unknown(results: Sequence[uaf.Result]) -> dict[str, float]:
    return {
        "cases": len(results),
        "ok": share(each.status == "ok" for each in results),
        "labelled": share(each.answered for each in results),
        "called another": share(each.another for each in results),
        "given a species list": share(each.present for each in results),
    }


def soundscapes(model: uaf.Model) -> dict[str, float]:
    found = answers(model, "soundscapes/clips.csv")
    names = [model.config.wording(label).scientific for label in model.labels]
    true = np.array([np.isin(names, row["birds"].split(";")) for row, _ in found])
    listed = np.array(
        [np.isin(model.labels, [each["label"] for each in result.present]) for _, result in found]
    )
    with_birds = [result.status for row, result in found if row["birds"]]
    return world.list_scores(listed, true) | {
        "cases": len(found),
        "no_call with birds": share(status == "no_call" for status in with_birds),
    }


def pairs(
    judge: SpeciesJudge,
    songs: Sequence[tuple[dict[str, str], uaf.Result]],
    photos: Sequence[tuple[dict[str, str], uaf.Result]],
) -> dict[str, float]:
    some = [
        each
        for label in judge.config.labels
        for each in [each for each in photos if each[0]["label"] == label][:PHOTOS_PER_SPECIES]
    ]
    fused = [
        (one["label"] == other["label"], judge.fuse(song, photo))
        for (one, song), (other, photo) in product(songs, some)
    ]
    return {
        "cases": len(fused),
        "mismatched, ok with no warning": share(
            each.status == "ok" and not each.notes for matched, each in fused if not matched
        ),
        "matched, said to disagree": share(each.disagree for matched, each in fused if matched),
    }


if __name__ == "__main__":
    model, results = uaf.load("garden-birds"), Results("garden")
    songs, photos = (answers(model, f"birds/{table}.csv") for table in ("audio", "photos"))
    results["its songs"], results["its photos"] = own(songs), own(photos)
    results["its uncropped photos"] = own([each for each in photos if each[0]["author"] != "not found"])
    assert isinstance(model.judge, SpeciesJudge)
    results["pairs"], results["soundscapes"] = pairs(model.judge, songs, photos), soundscapes(model)
    others = answers(model, "other-sounds/manifest.csv")
    results["other sounds"] = unknown([each for row, each in others if row["label"] not in world.BIRD_SOUNDS])
    for table in ("audio", "photos"):
        results[f"unknown, {table}"] = unknown(
            [each for _, each in answers(model, f"other-birds/{table}.csv")]
        )

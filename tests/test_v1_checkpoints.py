"""Checkpoints and recipes that release 0.1.0 stored."""

import json
import shutil

import pytest

import uaf
from tests.helpers import ROOT
from uaf.checkpoint.config import Score
from uaf.checkpoint.locate import locate
from uaf.checkpoint.store import record_scores
from uaf.train.recipe import Recipe, read_recipe

V1 = ROOT / "tests" / "v1"
RECORDS = [json.loads(line) for line in (V1 / "finished" / "jsonl.txt").read_text().splitlines()]


@pytest.mark.parametrize(
    "then", [each for each in RECORDS if not each["error"]], ids=lambda each: each["file"]
)
def test_a_checkpoint_keeps_its_call_finder_and_its_answers(then):
    now = uaf.load(V1 / "model").predict(V1 / then["file"]).to_dict()
    assert [now[key] for key in ("model", "status", "label")] == [
        then[key] for key in ("model", "status", "label")
    ]
    assert (now["probabilities"] or {}) == pytest.approx(then["probabilities"] or {}, abs=1e-5)
    for part in ("chunks", "events"):
        spans = [
            [(each["start"], each["end"], each["label"]) for each in record[part] or []]
            for record in (now, then)
        ]
        assert spans[0] == spans[1]


def test_recording_scores_leaves_it_a_version_1_checkpoint(tmp_path):
    folder = shutil.copytree(V1 / "model", tmp_path / "model")
    record_scores(locate(folder), [Score(metric="accuracy", value=0.5, split="new farm")])
    before, after = (json.loads((each / "config.json").read_text()) for each in (V1 / "model", folder))
    assert after.pop("scores")[:-1] == before.pop("scores") and after == before
    assert uaf.load(folder).name == RECORDS[0]["model"]


def test_its_recipes_open():
    assert read_recipe(V1 / "model" / "recipe.toml").gate is not None
    for name, settings in json.loads((V1 / "recipes.json").read_text()).items():
        assert Recipe.model_validate(settings).model_dump(mode="json", exclude_unset=True) == settings, name

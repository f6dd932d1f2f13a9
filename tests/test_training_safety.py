"""Training and evaluating lose nothing of the user's, and refuse what cannot work."""

import json
import shutil

import numpy as np
import pytest
from filelock import FileLock

import uaf
from tests.helpers import bleat, make_herd, quick, write_wav
from uaf import cache
from uaf.checkpoint.about import strictest_licence
from uaf.evaluate import evaluate
from uaf.train import Hardware, Setup, train
from uaf.train.recipe import read_recipe

OVERWRITE = Setup(overwrite=True)


@pytest.mark.parametrize(
    "name", ["config.json", "README.md", "model.safetensors", "cross-validation/report.html"]
)
def test_overwrite_spares_files_that_are_not_a_models(goats, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"mine": true}')
    (tmp_path / ".training").mkdir()
    with pytest.raises(uaf.InputError, match="choose another --out"):
        train(goats, tmp_path, quick("compact"), setup=OVERWRITE)
    assert (tmp_path / name).read_text() == '{"mine": true}'


def test_retraining_drops_the_old_scores_and_keeps_an_edited_card(goats, goat_model, tmp_path):
    out = shutil.copytree(goat_model, tmp_path / goat_model.name)
    with (out / "README.md").open("a") as card:
        card.write("\nThanks to the farm.\n")
    train(goats, out, quick("compact"), setup=OVERWRITE)
    assert "Thanks to the farm." in (out / "README.1.md").read_text()
    with pytest.raises(uaf.InputError, match="no score would be fair"):
        evaluate(goats, out, tmp_path / "report")


def test_recording_scores_keeps_what_was_added_to_the_card(goat_model, tmp_path):
    out = shutil.copytree(goat_model, tmp_path / goat_model.name)
    text = (out / "README.md").read_text().replace("library_name", "language: cy\nlibrary_name")
    (out / "README.md").write_text(text.replace("## Limits", "Diolch i'r fferm.\n\n## Limits"))
    new = make_herd(tmp_path / "new", animals=2, calls=1, seed=1)
    for _ in range(2):
        evaluate(new, out, tmp_path / "report", record=True)
    card = (out / "README.md").read_text()
    assert "Diolch i'r fferm." in card and "language: cy" in card and "name: held out from new" in card
    assert card.count("| held out from new | sound | 4 | accuracy |") == card.count("## Figures") == 1


def test_a_second_run_on_one_folder_is_refused(goats, tmp_path):
    with FileLock(tmp_path / ".training.lock"), pytest.raises(uaf.InputError, match="Another run"):
        train(goats, tmp_path, quick("compact"))


def test_cached_fits_do_not_outlive_their_code(goats, tmp_path, monkeypatch, capsys):
    def kept():
        train(
            goats, tmp_path / "model", quick("compact"), setup=Setup(overwrite=True, cache=tmp_path / "cache")
        )
        return "kept from an earlier run" in capsys.readouterr().err

    assert [kept(), kept()] == [False, True]
    monkeypatch.setattr(cache, "_code", lambda: "changed")
    assert not kept()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sound.chunk_s = 0.05", "raise sound.chunk_s"),
        ("augment.snr_db = [15, -15]", "lower bound comes first"),
        ("fit.least_items = 10000000000", "fit.least_items"),
        ("detector.scenes.gaps_s = [[2, 1]]", "lower bound comes first"),
        ('about.wording.Hungy.display = "wants food"', "the data's label is 'hungry'"),
    ],
)
def test_a_recipe_that_cannot_work_is_named_before_training(goats, tmp_path, text, cause):
    (tmp_path / "r.toml").write_text(f'extends = "default"\n{text}')
    with pytest.raises(uaf.InputError, match=cause):
        train(goats, tmp_path / "model", tmp_path / "r.toml")
    assert not (tmp_path / "model").exists()


def test_a_class_of_one_animal_is_not_scored(goats, tmp_path):
    data = shutil.copytree(goats, tmp_path / "data")
    write_wav(data / "rare.wav", bleat("hungry", np.random.default_rng(7)), 16_000)
    with (data / "manifest.csv").open("a") as manifest:
        manifest.write("rare.wav,rare,goat9,farm0\n")
    model = train(data, tmp_path / "model", quick("compact", folds=2))
    figures = json.loads((tmp_path / "model" / "cross-validation" / "figures.json").read_text())
    assert "rare" in model.labels and [each["label"] for each in figures["results"][0]["classes"]] == [
        "content",
        "hungry",
    ]


def test_of_two_slurm_tasks_on_one_node_one_leads(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    leads = [monkeypatch.setenv("SLURM_PROCID", rank) or Hardware(devices=2).leads for rank in "01"]
    assert leads == [True, False] and Hardware(devices=2).strategy == "ddp"


@pytest.mark.parametrize(
    ("own", "inherited", "expected"),
    [
        ("cc-by-4.0", ["CC BY 3.0", "CC0 1.0"], "cc-by-4.0"),
        ("cc-by-4.0", ["CC BY-NC 3.0", "CC BY-SA 4.0"], "cc-by-nc-sa-4.0"),
        ("mit", ["not found"], "cc-by-nc-4.0"),
        ("cc-by-nc-sa-4.0", ["cc-by-nc-4.0"], "cc-by-nc-sa-4.0"),
        ("other", ["CC BY-NC 3.0"], "other"),
    ],
)
def test_a_licence_is_no_more_permissive_than_the_data(own, inherited, expected):
    assert strictest_licence(own, inherited) == expected


@pytest.mark.parametrize("name", ["pig-context", "pig-valence", "cat-context"])
def test_the_bundled_cards_honour_the_other_sounds(name):
    assert uaf.load(name).config.about.licence == read_recipe(name).about.licence == "cc-by-nc-sa-4.0"

"""A species model trained on generated songs and photos, with other species among its negatives."""

import numpy as np
import pytest
from PIL import Image

import uaf
from tests.helpers import quick, write_table, write_wav
from uaf.data import read_data
from uaf.data.audit import audit
from uaf.train import train
from uaf.train.choice import choose_recipe
from uaf.train.negatives import read_negatives

RATE = 16_000
# Pitch, sweep and notes a second; then a colour.
OWN = {"robin": ((2_500, 0.3, 5), (200, 40, 40)), "wren": ((5_200, -0.15, 14), (40, 60, 200))}
OTHERS = {
    f"bird {number}": (
        (700 + 40 * number if number % 2 else 3_500 + 20 * number, 0, 3),
        (40, 120 + 8 * number, 40),
    )
    for number in range(12)
}


def song(voice, rng, seconds=2.0):
    pitch, sweep, notes = voice
    within = (np.arange(round(seconds * RATE)) / RATE * notes + rng.random()) % 1
    phase = 2 * np.pi * np.cumsum(pitch * rng.uniform(0.97, 1.03) * (1 + sweep * within)) / RATE
    envelope = np.sin(np.pi * np.minimum(within * 2, 1))
    return np.float32(0.2 * envelope * np.sin(phase) + 0.002 * rng.standard_normal(len(phase)))


def photo(path, colour, rng):
    Image.fromarray((colour + rng.normal(0, 12, (48, 64, 3))).clip(0, 255).astype(np.uint8)).save(path)
    return path


def make_birds(folder, species, count):
    rng = np.random.default_rng(len(species))
    for name, (voice, colour) in species.items():
        for number in range(count):
            file = write_wav(folder / name / f"{number}.wav", song(voice, rng), RATE)
            photo(file.with_suffix(".png"), colour, rng)
    return folder


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("species")
    return make_birds(root / "garden", OWN, 10), make_birds(root / "other-birds", OTHERS, 1)


@pytest.fixture(scope="module")
def model(folders, tiny_encoder):
    changes = {
        "fit": {"least_items": 400},
        "network": {
            "streams": {"spectrogram": {"encoder": {"layers": [[16, 2, 2], [32, 2, 2]], "width": 48}}}
        },
        "about": {"kind": "a bird"},
    }
    recipe = quick("species", epochs=5, folds=2, encoder=tiny_encoder).changed(changes)
    return train(folders[0], folders[0].with_name("model"), recipe, negatives=[folders[1]])


def test_two_can_sing_at_once(model):
    rng = np.random.default_rng(50)
    robin, wren = (song(voice, rng) for voice, _ in OWN.values())
    assert [model.predict_samples(each).label for each in (robin, wren)] == ["robin", "wren"]
    assert {each["label"] for each in model.predict_samples(robin + wren).present} == {"robin", "wren"}
    assert model.predict_samples(np.float32(rng.normal(0, 0.1, 2 * RATE))).status == "no_call"


def test_another_species_is_called_one(model, tmp_path):
    rng = np.random.default_rng(51)
    heard = [model.predict_samples(song((pitch, 0, 3), rng)) for pitch in (800, 950, 1_100, 3_600, 3_700)]
    seen = [
        model.predict(photo=photo(tmp_path / "a.png", (40, green, 40), rng)) for green in range(130, 210, 16)
    ]
    for results in (heard, seen):
        assert not any(each.status == "ok" for each in results)
        told = [each for each in results if each.notes == ["It is a bird, but not one of these 2."]]
        assert len(told) >= 2 and not any(each.present or each.label for each in told)


def test_a_song_and_a_photo_of_two_species_disagree(model, tmp_path):
    rng = np.random.default_rng(52)
    sound = write_wav(tmp_path / "robin.wav", song(OWN["robin"][0], rng), RATE)
    same, other = (model.predict(sound, photo(tmp_path / "a.png", each[1], rng)) for each in OWN.values())
    assert (same.status, same.label, same.disagree) == ("ok", "robin", False)
    assert other.disagree and other.status == "unsure" and other.confidence < 0.6
    assert other.events == model.predict(sound).events != []


def test_negatives_that_are_its_own_species_are_left_out(folders, capsys):
    own = audit(read_data(folders[0]))
    negatives = read_negatives([folders[1], folders[0]], own, quick("species"), False)
    assert set(negatives.labels) == set(OTHERS) and all(row.other_species for row in negatives.rows)
    assert "robin" in capsys.readouterr().err


@pytest.mark.parametrize("cell", ["robin;wren", "wren | robin", "robin, wren", "Robin and wren"])
def test_a_clip_may_have_several_labels(folders, tmp_path, cell):
    files = [folders[0] / name for name in ("robin/0.wav", "wren/0.wav", "robin/1.wav", "robin/2.wav")]
    cells = ["robin", "wren", cell, "robin"]
    rows = [{"file": file, "label": label} for file, label in zip(files, cells, strict=True)]
    data = audit(read_data(write_table(tmp_path / "songs.csv", rows)), several=True)
    assert data.labels == ["robin", "wren"] and not data.problems
    both = [row for row in data.rows if row.audio.path == files[2]]
    assert [set(row.labels) for row in both] == [{"robin", "wren"}] * 2 and both[0].group == both[1].group


def test_overlapping_stretches_share_their_labels(folders, tmp_path):
    marks = [(0, 1, "robin"), (0.2, 0.6, "wren"), (1.2, 1.8, "wren")]
    file = folders[0] / "robin" / "0.wav"
    rows = [{"file": file, "start": start, "end": end, "label": label} for start, end, label in marks]
    data = audit(read_data(write_table(tmp_path / "marks.csv", rows)), several=True)
    assert [row.labels for row in data.rows] == [("robin",), ("wren", "robin"), ("wren",)]


def test_the_recipe_is_chosen_from_the_data(folders, goats):
    data = read_data(folders[0])
    assert choose_recipe(data)[0] == "species" and choose_recipe(read_data(goats))[0] == "default"
    assert choose_recipe(data.with_rows(row for row in data.rows if row.photo))[0] == "species-photos"
    name, reason = choose_recipe(data.with_rows(row for row in data.rows if row.audio))
    assert name == "species-sound" and "2.0 s" in reason


def test_it_adapts_to_a_species_that_it_called_another(model, folders, tmp_path):
    rng, voice = np.random.default_rng(53), (900, 0, 3)
    for number in range(6):
        write_wav(tmp_path / "new" / "owl" / f"{number}.wav", song(voice, rng), RATE)
        write_wav(tmp_path / "new" / "robin" / f"{number}.wav", song(OWN["robin"][0], rng), RATE)
    adapted = uaf.adapt(tmp_path / "new", folders[0].with_name("model"), tmp_path / "model").model
    assert [adapted.predict_samples(song(each, rng)).label for each in (voice, OWN["wren"][0])] == [
        "owl",
        "wren",
    ]

"""`world-birds`, on the copy of BirdNET that tests use. Its photos go through a stand-in encoder."""

import datetime

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import uaf
from tests.birdnet import SOUND_MODEL, needs_birdnet
from tests.helpers import ROOT, write_wav
from uaf.birdnet import files
from uaf.birdnet.classifier import open_classifier
from uaf.birdnet.network import RATE
from uaf.checkpoint.locate import locate
from uaf.checkpoint.store import read_checkpoint
from uaf.cli.predict import models
from uaf.frontends.photo import PhotoSpec
from uaf.nn.fusion import ANOTHER
from uaf.predict.sweep import NoiseSweep

LONDON, SYDNEY = (51.5, 0.0), (-33.9, 151.2)
MAY, JANUARY = datetime.date(2024, 5, 10), datetime.date(2024, 1, 10)
CUCKOO = "Common Cuckoo"


def cuckoo(seconds=6, hiss=0.003):
    """Two falling notes, about once a second."""
    time = np.arange(seconds * RATE) / RATE

    def note(start, length, hertz):
        phase = (time % 1.2 - start) / length
        return np.sin(np.pi * phase.clip(0, 1)) * np.sin(2 * np.pi * hertz * time)

    noise = np.random.default_rng(0).standard_normal(len(time))
    return np.float32(0.3 * (note(0.2, 0.12, 680) + note(0.5, 0.28, 545)) + hiss * noise)


@pytest.fixture(scope="module")
def model():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(files.VARIABLE, str(SOUND_MODEL))
        yield uaf.load("world-birds")


@pytest.fixture(scope="module")
def song(tmp_path_factory):
    return write_wav(tmp_path_factory.mktemp("world") / "cuckoo.wav", cuckoo(), RATE)


def test_without_birdnet_it_says_how_to_get_it(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv(files.VARIABLE, raising=False)
    monkeypatch.setattr(files, "fetch_folder", lambda: tmp_path)
    with pytest.raises(uaf.ModelError, match="uaf fetch birdnet"):
        uaf.load("world-birds")
    models()
    listed, said = capsys.readouterr()
    assert "garden-birds" in listed and "world-birds" not in listed and "uaf fetch birdnet" in said


def test_nothing_of_birdnet_is_bundled():
    folder = ROOT / "models" / "world-birds"
    assert (
        sum(
            each.numel()
            for each in load_file(folder / "model.safetensors").values()
            if each.is_floating_point()
        )
        < 30_000
    )
    assert len(read_checkpoint(locate("world-birds")).config.labels) == 18


@needs_birdnet
def test_it_names_a_bird_and_credits_birdnet(model, song):
    record = model.predict(song).to_dict()
    assert (record["status"], record["label"]) == ("ok", CUCKOO) and "BirdNET" in record["credit"]
    assert record["present"][0]["scientific_name"] == "Cuculus canorus" and len(record["probabilities"]) == 20
    assert len(model.labels) == 6_422 and not {"Human vocal", "Dog", "Spring Peeper"} & set(model.labels)


@needs_birdnet
def test_the_place_and_the_date_are_a_soft_prior(model, song):
    def odds(**place):
        result = model.predict(song, **place)
        assert result.label == CUCKOO
        return result.log_odds[model.labels.index(CUCKOO)]

    assert odds(location=LONDON, date=MAY) > odds(location=LONDON, date=JANUARY) + 1
    assert odds() - 2.4 < odds(location=SYDNEY) < odds() - 2 < odds(location=LONDON) - 1
    with pytest.raises(uaf.InputError, match="only with a place"):
        model.predict(song, date=MAY)


@needs_birdnet
@pytest.mark.parametrize("location", [None, LONDON])
def test_silence_hiss_hum_and_clicks_are_no_bird(model, tmp_path, location):
    hiss, time = np.random.default_rng(0).standard_normal(3 * RATE) / 9, np.arange(3 * RATE) / RATE
    hum, tone = (np.sin(2 * np.pi * hertz * time) / 2 for hertz in (50, 440))
    sounds = [0 * hiss, hiss, tone, hiss[:2_000], hum + hiss / 99, 0.5 * (time == 1)]
    written = [write_wav(tmp_path / f"{n}.wav", np.float32(each), RATE) for n, each in enumerate(sounds)]
    results = list(model.predict_many(written, location=location))
    assert [each.status for each in results[:3]] == ["no_call"] * 3
    assert not any(each.status in ("ok", "error") or each.present for each in results)


@needs_birdnet
def test_a_photo_joins_the_sound_or_leaves_the_answer_to_it(model, song, tmp_path, monkeypatch):
    network, photo = model.encoder.network, tmp_path / "bird.png"
    Image.new("RGB", (64, 64)).save(photo)
    robin = model.config.birdnet.photo_species.index("Erithacus rubecula")
    typical = network.stream("photo").prototypes[robin] * 48
    monkeypatch.setattr(PhotoSpec, "compute", lambda *given: typical[None].numpy())
    assert model.predict(photo=photo).label == "European Robin"
    both = model.predict(song, photo)
    assert both.disagree and both.status == "unsure" and both.present[0]["label"] == CUCKOO
    swept = {(noise.on, noise.snr_db): each for noise, each in NoiseSweep(model, song, photo, (0, 3)).sweep()}
    assert swept["audio", -15].weights["birdnet"] < swept["audio", 20].weights["birdnet"]
    bias = network.fusion.photo.bias.clone()
    bias[ANOTHER] = 1_000
    monkeypatch.setattr(network.fusion.photo, "bias", torch.nn.Parameter(bias, False))
    assert model.predict(photo=photo).notes == ["It is a bird, but not one of these 18."]
    both = model.predict(song, photo)
    assert (both.status, both.label) == ("ok", CUCKOO) and "rests on the sound" in both.notes[0]


@needs_birdnet
def test_it_adapts_to_a_local_dialect(model, tmp_path):
    def dialect(seed):
        return cuckoo(6, 0.002 + seed / 1_000)[::2]

    for seed in range(4):
        write_wav(tmp_path / "calls" / "Upupa epops" / f"{seed}.wav", dialect(seed), RATE)
        write_wav(tmp_path / "calls" / CUCKOO / f"{seed}.wav", cuckoo(3, 0.002 + seed / 1_000), RATE)
    adapted = uaf.adapt(tmp_path / "calls", "world-birds", tmp_path / "model")
    assert adapted.model.labels == model.labels and "BirdNET" in adapted.model.config.credit
    before, after = (each.predict_samples(dialect(5)) for each in (model, adapted.model))
    assert before.label != after.label == "Eurasian Hoopoe"
    assert adapted.model.predict_samples(cuckoo(3)).label == CUCKOO
    assert len((tmp_path / "model" / "README.md").read_text()) < 20_000


@needs_birdnet
@pytest.mark.parametrize(("spoiled", "cause"), [("labels", "6,522 labels"), ("range_model", "range model")])
def test_files_of_another_kind_are_named(model, tmp_path, monkeypatch, spoiled, cause):
    good = files.find_files()
    for path in vars(good).values():
        (tmp_path / path.name).symlink_to(path)
    bad = tmp_path / getattr(good, spoiled).name
    bad.unlink()
    bad.write_text("Turdus merula_Eurasian Blackbird\n")
    monkeypatch.setenv(files.VARIABLE, str(tmp_path / SOUND_MODEL.name))
    with pytest.raises(uaf.ModelError, match=cause):
        open_classifier()

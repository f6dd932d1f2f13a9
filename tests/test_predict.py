"""The bundled models through the library."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import uaf
from tests.birdnet import SOUND_MODEL
from tests.helpers import DATA, ROOT, bleat, needs_data, write_photo, write_wav
from uaf.checkpoint.locate import bundled_names, locate
from uaf.checkpoint.store import read_checkpoint
from uaf.predict.sweep import STEPS_DB, NoiseSweep
from uaf.signal import voices
from uaf.signal.synthetic import coloured_noise

FIELDS = {
    "file",
    "model",
    "status",
    "label",
    "confidence",
    "probabilities",
    "weights",
    "uncertainty",
    "chunks",
    "error",
}


def test_the_record(pig_model, pig_file):
    record = pig_model.predict(pig_file).to_dict()
    assert (
        record.keys() >= FIELDS
        and record["file"] == str(pig_file)
        and record["model"].startswith("pig-context@")
    )
    assert record["status"] in ("ok", "unsure") and record["error"] is None
    assert (
        record["confidence"]
        == record["probabilities"][record["label"]]
        == max(record["probabilities"].values())
    )
    assert sum(record["probabilities"].values()) == pytest.approx(1) == sum(record["weights"].values())
    assert list(record["chunks"][0]) == ["start", "end", "label", "confidence", "weights", "voted"]
    assert list(record["events"][0]) == ["start", "end", "label", "confidence", "status"]
    for whole in (record | {"start": 0, "end": 99}, *record["events"]):  # calls vote, and each call's chunks
        parts = record["chunks"] if "file" not in whole else record["events"]
        ballots = [part["label"] for part in parts if whole["start"] <= part["start"] < whole["end"]]
        assert ballots.count(whole["label"]) == max(map(ballots.count, ballots))


@pytest.mark.parametrize("stream", ["waveform", "spectrogram"])
@pytest.mark.parametrize("name", ["pig-context", "pig-valence"])
def test_weight_leaves_the_noisy_stream(name, pig_file, stream):
    model = uaf.load(name)
    clean = model.predict(pig_file)
    noisy, again = (model.predict(pig_file, noise=uaf.Noise(-10, stream)) for _ in range(2))
    assert noisy.weights[stream] <= 0.5 * clean.weights[stream]
    assert noisy.to_dict() == again.to_dict()
    np.testing.assert_array_equal(noisy.votes.spans, clean.votes.spans)


def test_real_noise_raises_uncertainty_only_within_its_stretch(pig_model, pig_file):
    clean, noisy = (
        pig_model.predict(pig_file),
        pig_model.predict(pig_file, noise=uaf.Noise(-10, "audio", start=3)),
    )
    assert noisy.uncertainty > 1.5 * clean.uncertainty
    before = [chunk for chunk in clean.chunks if chunk["end"] <= 3]
    assert before and noisy.chunks[: len(before)] == before and noisy.chunks != clean.chunks


@pytest.mark.parametrize("stretch", [(None, None), (1.0, 3.3)])
def test_each_step_of_a_sweep_equals_predict(pig_model, pig_file, stretch):
    steps = list(NoiseSweep(pig_model, pig_file, stretch=stretch).sweep())
    assert len(steps) == 3 * len(STEPS_DB)
    for noise, result in steps:
        direct = pig_model.predict(pig_file, noise=noise)
        assert (result.status, result.label) == (direct.status, direct.label)
        assert result.probabilities == pytest.approx(direct.probabilities, abs=1e-4)
        np.testing.assert_allclose(result.votes.weights, direct.votes.weights, atol=1e-4)


@pytest.mark.parametrize("name", bundled_names())
def test_silence_hiss_and_hum_never_get_a_label(name, tmp_path, monkeypatch):
    if name == "world-birds":
        SOUND_MODEL or pytest.skip("BirdNET's files are not installed")
        monkeypatch.setenv("UAF_BIRDNET", str(SOUND_MODEL))
    model, rng = uaf.load(name), np.random.default_rng(1)
    for seconds in (0.3, 1, 2.5, 10):
        time = np.arange(int(seconds * 44_100)) / 44_100
        sounds = [0 * time, coloured_noise(rng, len(time), 0), coloured_noise(rng, len(time), 2)]
        sounds += [
            sum(np.sin(2 * np.pi * hertz * n * time) / n for n in partials)
            for hertz in (50, 60)
            for partials in ([1], [1, 2, 3])
        ]
        for sound in sounds:
            result = model.predict(write_wav(tmp_path / "a.wav", 0.1 * sound, 44_100))
            assert (result.status, result.label, result.confidence) == ("no_call", None, None)


def test_a_telephone_is_out_of_scope(pig_model, tmp_path):
    time = np.arange(3 * voices.RATE) / voices.RATE
    ring = (np.sin(2 * np.pi * 1209 * time) + np.sin(2 * np.pi * 697 * time)) * (time % 0.6 < 0.3)
    result = pig_model.predict(write_wav(tmp_path / "a.wav", 0.2 * ring))
    assert (result.status, result.label, result.events) == ("out_of_scope", None, [])
    assert result.probabilities and result.chunks


CHANGES = {
    "quiet": lambda x: x * 10 ** (-30 / 20),
    "offset": lambda x: x + 0.2,
    "dead channel": lambda x: np.stack([0 * x, x], 1),
    "opposed channels": lambda x: np.stack([x, -x], 1),
    "5.1": lambda x: np.outer(x, [0, 0, 1, 0, 0, 0]),
    "silence around": lambda x: np.pad(x, (71_113, 50_000)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_harmless_changes_keep_the_answer(pig_model, pig_sound, pig_file, tmp_path, change):
    changed = pig_model.predict(write_wav(tmp_path / "a.wav", CHANGES[change](pig_sound), subtype="FLOAT"))
    assert changed.probabilities == pytest.approx(pig_model.predict(pig_file).probabilities, abs=0.08)


def test_batching_across_files_changes_nothing(pig_model, pig_sound, tmp_path):
    sounds = [pig_sound[:20_000], np.zeros(999), np.tile(pig_sound, 9), pig_sound, pig_sound[40_000:]]
    files = [write_wav(tmp_path / f"{n}.wav", sound) for n, sound in enumerate(sounds)]
    results = list(pig_model.predict_many([*files[:2], tmp_path / "gone.wav", *files[2:]]))
    assert "gone.wav was not found" in results.pop(2).error
    for file, result in zip(files, results, strict=True):
        single = pig_model.predict(file)
        assert (result.file, result.status) == (single.file, single.status)
        assert (result.probabilities or {}) == pytest.approx(single.probabilities or {}, abs=1e-4)


def test_a_long_recording_gives_the_chunks_of_its_pieces(pig_model, pig_sound, tmp_path):
    piece = np.pad(pig_sound, (5 * voices.RATE, 15 * voices.RATE - len(pig_sound)))
    one, many = (pig_model.predict(write_wav(tmp_path / "a.wav", np.tile(piece, n))).votes for n in (1, 20))
    np.testing.assert_array_equal(many.choices, np.tile(one.choices, 20))
    np.testing.assert_allclose(many.spans % 20, np.tile(one.spans, (20, 1)), atol=1e-3)


def test_folding_batch_norm_changes_nothing(pig_model):
    network, windows, seconds = (
        read_checkpoint(locate("pig-context")).network.eval(),
        torch.randn(4, 6400),
        torch.ones(4),
    )
    for name in network.names:
        plain, folded = (
            each.encode(name, windows, seconds)[0].mu for each in (network, pig_model.judge.network)
        )
        assert torch.allclose(plain, folded, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"photo": "a.jpg"}, "no photo stream"),
        ({"noise": uaf.Noise(0, "photo")}, "takes noise on"),
        ({"location": (1, 2)}, "no location"),
    ],
)
def test_inputs_without_a_stream_are_refused(pig_model, pig_file, options, cause):
    with pytest.raises(uaf.InputError, match=cause):
        pig_model.predict(pig_file, **options)


def test_sound_and_photo(bird_model, tmp_path):
    model, rng = uaf.load(bird_model), np.random.default_rng(5)
    sound = write_wav(tmp_path / "a.wav", bleat("hungry", rng), 16_000)
    same, other = (write_photo(tmp_path / f"{label}.png", label, rng) for label in ("hungry", "content"))
    assert model.predict(sound).weights == {"spectrogram": 1, "photo": 0, "location": 0}
    alone = model.predict(photo=same).to_dict()
    assert (alone["label"], alone["file"], alone["chunks"]) == ("hungry", str(same), [])
    both = model.predict(sound, same)
    assert (both.status, both.label) == ("ok", "hungry") and 0 < both.weights["photo"] < 1
    assert model.predict(sound, same, noise=uaf.Noise(-10, "photo")).weights["photo"] < both.weights["photo"]
    torn = model.predict(sound, other)
    assert torn.status == "unsure" and torn.notes == ["The sound says hungry but the photo says content."]
    assert torn.events == model.predict(sound).events != []
    silent = model.predict(write_wav(tmp_path / "b.wav", np.zeros(9000)), other)
    assert (silent.label, silent.weights["photo"]) == ("content", 1)
    north, south = (model.predict(sound, location=(latitude, 10)) for latitude in (50, -30))
    assert north.weights["location"] > 0 and north.probabilities["hungry"] > south.probabilities["hungry"]


def test_a_photo_that_is_unrecognisable_is_left_out(bird_model, tmp_path):
    model, rng = uaf.load(bird_model), np.random.default_rng(5)
    sound = write_wav(tmp_path / "a.wav", bleat("hungry", rng), 16_000)
    photo, noise = write_photo(tmp_path / "a.png", "hungry", rng), uaf.Noise(-15, "photo")
    trust = model.config.trust.model_copy(
        update={"familiar_from": {"photo": model.predict(photo=photo).familiarity - 1e-4}}
    )
    model.judge.config = model.config.model_copy(update={"trust": trust})
    assert model.predict(sound, photo).weights["photo"] > 0
    assert model.predict(photo=photo, noise=noise).status == "out_of_scope"
    assert model.predict(sound, photo, noise=noise).probabilities == model.predict(sound).probabilities


def test_sound_alone_needs_no_download_and_no_heavy_import(hub, pig_file):
    heavy = "{'gradio', 'lightning', 'optuna', 'transformers', 'librosa', 'scipy', 'torchaudio'}"
    script = (
        "import sys, uaf; [uaf.load(name).predict(sys.argv[1]) for name in ('garden-birds', 'pig-context')]; "
        f"print({heavy} & set(sys.modules))"
    )
    asked = len(hub.requests)
    assert subprocess.check_output([sys.executable, "-c", script, pig_file], text=True) == "set()\n"
    assert len(hub.requests) == asked


@pytest.mark.parametrize("name", bundled_names())
def test_bundled_models_are_small_and_have_full_cards(name):
    assert (ROOT / "models" / name / "model.safetensors").stat().st_size < 8e6
    card = (ROOT / "models" / name / "README.md").read_text()
    assert all(
        part in card
        for part in ("model-index", "## Limits", "## Data and credits", "## Made with", "test split")
    )


@needs_data
@pytest.mark.parametrize("stream", ["waveform", "spectrogram"])
def test_noise_halves_a_streams_weight_on_real_calls(pig_model, stream):
    files = sorted((DATA / "pigs" / "audio").iterdir())[::50]
    clean, noisy = (
        np.mean([each.weights[stream] for each in pig_model.predict_many(files, noise=noise) if each.weights])
        for noise in (None, uaf.Noise(-10, stream))
    )
    assert 0.3 < clean < 0.7 and noisy <= clean / 2


@needs_data
def test_real_pig_calls_beat_the_site_baseline(pig_model):
    rows = [line.split(",") for line in (DATA / "pigs" / "manifest.csv").read_text().splitlines()]
    rows = [row for row in rows if row[-1] == "test"]
    results = pig_model.predict_many(DATA / "pigs" / row[0] for row in rows)
    accuracy = np.mean([result.guess == row[1] for result, row in zip(results, rows, strict=True)])
    assert accuracy == pytest.approx(pig_model.config.score("accuracy", "audio").value, abs=0.005)
    assert accuracy > 0.557

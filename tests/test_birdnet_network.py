"""BirdNET's network in torch, against LiteRT on the same file."""

import re

import numpy as np
import pytest
import torch

from tests.birdnet import SOUND_MODEL, needs_birdnet
from uaf import ModelError
from uaf.birdnet import sound_model
from uaf.birdnet.classes import read_classes
from uaf.birdnet.denoise import denoised
from uaf.birdnet.litert import LiteModel
from uaf.birdnet.network import RATE, WINDOW, BirdnetNetwork
from uaf.birdnet.tflite import read_operators
from uaf.frontends.birdnet import BirdnetSpec
from uaf.signal.steady import is_steady

TIME = np.arange(WINDOW) / RATE
HISS = np.random.default_rng(0).standard_normal(WINDOW)
CHIRPS = np.sin(2 * np.pi * (3_000 * TIME + 40 * np.sin(50 * TIME))) * (TIME % 0.5 < 0.1)
RUMBLE = np.sin(2 * np.pi * 40 * TIME)
WINDOWS = np.float32([CHIRPS + HISS / 30, RUMBLE + 0.5 + (CHIRPS + HISS / 10) / 300, HISS * (TIME < 1) / 1e3])


@needs_birdnet
@pytest.mark.parametrize(("exact", "most"), [(True, [0.001, 0.02, 0.1]), (False, 0.6)])
def test_the_logits_are_those_of_litert(exact, most):
    """Where a band is all but empty, as in digital silence, BirdNET magnifies either one's rounding."""
    network = sound_model.open_sound_model(SOUND_MODEL, exact=exact).network
    embeddings = network.embed(torch.from_numpy(WINDOWS))
    logits = (embeddings @ network.weight.T + network.bias).numpy()
    errors = np.abs(logits - LiteModel(SOUND_MODEL.read_bytes())(WINDOWS))
    assert (errors.max(axis=1) < most).all() and errors.mean() < 0.12
    assert torch.allclose(network.embed(torch.from_numpy(WINDOWS[1:2])), embeddings[1:2], atol=0.02)


@needs_birdnet
def test_every_weight_follows_the_device():
    network = BirdnetNetwork(read_operators(SOUND_MODEL.read_bytes()), "meta")
    assert network.embed(torch.zeros(2, WINDOW, device="meta")).shape == (2, 1024)


@needs_birdnet
def test_another_version_runs_in_litert_to_the_same_embeddings(tmp_path, monkeypatch):
    short = WINDOWS[:1, :40_000]
    in_torch = BirdnetSpec(file=str(SOUND_MODEL)).compute(short, 16_000, "cpu")
    (tmp_path / "other.tflite").write_bytes(SOUND_MODEL.read_bytes())
    monkeypatch.setattr(sound_model, "read_operators", lambda content: read_operators(content)[1:])
    other = BirdnetSpec(file=str(tmp_path / "other.tflite"))
    assert other.open().network is None
    assert np.allclose(other.compute(short, 16_000, "cpu"), in_torch, atol=0.005)


@needs_birdnet
@pytest.mark.parametrize("kept", [0, 6, 1_000, 30_000_000])
def test_a_file_that_was_cut_short_is_named(tmp_path, kept):
    (tmp_path / "cut.tflite").write_bytes(SOUND_MODEL.read_bytes()[:kept])
    with pytest.raises(ModelError, match=r"cut\.tflite is not a BirdNET"):
        sound_model.open_sound_model(tmp_path / "cut.tflite")


@needs_birdnet
def test_only_birds_are_birds():
    """The rule goes by genus, and this check by the English names."""
    others = re.compile(
        r"\b(Bee|\w*[Ff]rog|Chipmunk|Conehead|Coyote|Cricket|Deer|Katydid|Monkey|Peeper|Shieldback|Spadefoot|"
        r"Squirrel|Toad|Trig|Wolf|Dog|Engine|Environmental|Fireworks|Gun|Noise|Siren|tools)$|^Human|ryllus "
    )
    classes = read_classes(next(SOUND_MODEL.parent.glob("*Labels.txt")))
    assert [each for each in classes if each.is_bird == bool(others.search(each.common))] == []
    assert sum(each.is_bird for each in classes) == 6_422


def test_labels_read_alike_however_they_were_saved(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffCurruca ruppeli_Rüppell's Warbler \r\nDog_Dog\r\n\r\n".encode())
    assert read_classes(tmp_path / "a.txt") == [("Curruca ruppeli", "Rüppell's Warbler"), ("Dog", "Dog")]
    (tmp_path / "a.txt").write_text("Wren\nDog\n")
    with pytest.raises(ModelError, match="not BirdNET's labels"):
        read_classes(tmp_path / "a.txt")


@pytest.mark.parametrize("seconds", [3, 1])
def test_denoising_keeps_the_song_and_lowers_the_hiss(seconds):
    heard = seconds > TIME
    (cleaned,) = denoised(torch.tensor(np.float32([(CHIRPS + HISS / 30) * heard]))).numpy()
    between = heard & (np.abs(TIME % 0.5 - 0.3) < 0.15)
    assert cleaned[between].std() < 0.4 / 30
    assert (cleaned - CHIRPS)[heard & (CHIRPS != 0)].std() < 0.05
    assert not denoised(torch.zeros(1, WINDOW)).any()


def test_only_plain_hiss_and_tones_are_steady():
    brown = np.cumsum(HISS) / 400
    steady = [HISS, np.round(HISS / 3), HISS + brown, np.sin(6_000 * TIME), 0 * TIME, brown]
    sounds = np.float32([*steady, HISS + CHIRPS / 2, np.convolve(HISS, np.ones(9), "same")])
    assert is_steady(torch.tensor(sounds), RATE).tolist() == [True] * 6 + [False] * 2

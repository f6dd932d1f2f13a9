"""Adding a stream as docs/streams.md says, and which stream judges familiarity."""

import json
import re
import shutil

import numpy as np
import pytest

import uaf
from tests.helpers import ROOT, bleat, make_herd, quick, uaf_command
from uaf.checkpoint.config import Config, Trust
from uaf.checkpoint.store import Checkpoint
from uaf.nn.network import Network
from uaf.predict.model import Model
from uaf.train.prepare import prepared


def test_one_file_and_a_recipe_add_a_stream(tmp_path):
    text = (ROOT / "docs" / "streams.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL))
    shutil.copytree(ROOT / "uaf", tmp_path / "uaf")  # `python -m` imports this copy
    (tmp_path / re.search(r"uaf/frontends/\w+\.py", text)[0]).write_text(blocks["python"])
    (tmp_path / "envelope.toml").write_text(blocks["toml"] + "calibration.folds = 1\n")
    make_herd(tmp_path / "goats", calls=1)
    done = uaf_command(*blocks["sh"].split()[1:], "--epochs", 1, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    config = json.loads((tmp_path / "goat-calls" / "config.json").read_text())
    assert config["network"]["streams"]["envelope"]["features"] == {
        "kind": "envelope",
        "parts": 12,
        "size": 12,
    }
    assert config["scores"], "it has predicted on held-out calls"
    with pytest.raises(uaf.ModelError, match="envelope"):
        uaf.load(tmp_path / "goat-calls")


def test_familiarity_does_not_depend_on_the_order_of_streams():
    recipe = quick("compact")
    backwards = dict(reversed(recipe.network.streams.items()))
    turned = recipe.model_copy(update={"network": recipe.network.model_copy(update={"streams": backwards})})
    assert {prepared(each, [], None).network.familiarity_stream for each in (recipe, turned)} == {
        "spectrogram"
    }
    chosen = recipe.changed({"network": {"familiarity": "waveform"}})
    assert prepared(chosen, [], None).network.familiarity_stream == "waveform"
    with pytest.raises(uaf.InputError, match="familiarity"):
        recipe.changed({"network": {"familiarity": "photo"}})


@pytest.mark.parametrize(
    ("bounds", "runs"),
    [({}, ["spectrogram", "waveform"]), ({"audio": 0}, ["spectrogram", "spectrogram", "waveform"])],
)
def test_under_noise_a_stream_runs_clean_only_to_judge_familiarity(monkeypatch, bounds, runs):
    recipe, ran, encode = quick("compact"), [], Network.encode
    trust = Trust(familiar_from=bounds)
    config = Config(labels=("a", "b"), sound=recipe.sound, network=recipe.network, trust=trust)
    monkeypatch.setattr(
        Network, "encode", lambda own, name, *rest: ran.append(name) or encode(own, name, *rest)
    )
    model = Model(Checkpoint.untrained(config, seed=0), "untrained", "cpu")
    assert model.predict_samples(bleat("hungry", np.random.default_rng(0)), uaf.Noise(0)).answered
    assert sorted(ran) == runs

"""`uaf adapt`: a bundled model, and a farm whose calls and noises it has never met."""

import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import soxr
import torch

import uaf
from tests.helpers import ROOT, write_table, write_wav
from tests.surveys import MODEL, make_card, record
from uaf import InputError, Noise
from uaf.adaptation.comparison import compare
from uaf.adaptation.embed import embed
from uaf.adaptation.examples import Example, read_examples
from uaf.adaptation.scoring import Prediction
from uaf.checkpoint.config import Config
from uaf.checkpoint.locate import locate, read_config
from uaf.checkpoint.store import Checkpoint, read_checkpoint, write_checkpoint
from uaf.checkpoint.untrusted import check_bounds
from uaf.data import Columns
from uaf.nn.exemplars import Descriptor
from uaf.predict import encoder
from uaf.signal import voices
from uaf.signal.backgrounds import background
from uaf.signal.synthetic import other_sound
from uaf.survey import Review, survey
from uaf.train import Setup, train

RATE = 16_000
TIME = np.arange(int(0.3 * RATE)) / RATE


def whistle(rng):
    """A call that no pig model would find."""
    phase = 2 * np.pi * rng.uniform(2_400, 2_700) * TIME * (1 + 0.3 * TIME)
    return 0.3 * np.sin(phase) * np.hanning(len(TIME))


def at_rate(sound, speed=1.0):
    return soxr.resample(sound, voices.RATE * speed, RATE)


MAKERS = {
    "grunt": lambda rng: at_rate(voices._grunt(rng)),
    "squeal": lambda rng: at_rate(voices._squeal(rng)),
    "low squeal": lambda rng: at_rate(voices._squeal(rng), 0.7),
    "whistle": whistle,
}


def scene(kinds, seed):
    """A call every three seconds in faint noise, and the start and end of each."""
    rng = np.random.default_rng(seed)
    samples, spans = 0.001 * rng.standard_normal(3 * RATE * len(kinds)), []
    for number, kind in enumerate(kinds):
        call, first = MAKERS[kind](rng), (3 * number + 1) * RATE
        samples[first : first + len(call)] += 0.3 * call / np.abs(call).max()
        spans.append((first / RATE, (first + len(call)) / RATE))
    return samples.astype(np.float32), spans


def annotated(folder, kinds, labels):
    samples, spans = scene(kinds, 0)
    write_wav(folder / "pen.wav", samples, RATE)
    rows = [
        {"file": "pen.wav", "start": start, "end": end, "label": labels[kind]}
        for kind, (start, end) in zip(kinds, spans, strict=True)
    ]
    return write_table(folder / "marks.csv", rows)


def heard(model, kind, seed=5):
    return [event["label"] for event in model.predict_samples(scene([kind] * 5, seed)[0]).events]


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """One annotated recording, with a label of the model's as the page shows it, and a new one."""
    folder = tmp_path_factory.mktemp("farm")
    shown = read_config(locate("pig-context")).display("Huddling")
    marks = annotated(folder, ["grunt", "whistle"] * 8, {"grunt": shown.upper(), "whistle": "whistle"})
    return folder, uaf.adapt(marks, "pig-context", folder / "model")


def test_one_recording_corrects_a_label_adds_one_and_keeps_the_rest(farm, pig_model):
    _, adapted = farm
    assert adapted.model.labels == (*pig_model.labels, "whistle") and adapted.added == ["whistle"]
    assert "Huddling" not in heard(pig_model, "grunt") and heard(adapted.model, "grunt") == ["Huddling"] * 5
    assert heard(pig_model, "whistle") == [] and heard(adapted.model, "whistle") == ["whistle"] * 5
    assert heard(adapted.model, "squeal") == heard(pig_model, "squeal") != []
    assert adapted.model.predict_samples(scene(["whistle"] * 3, 6)[0]).status == "ok"


def test_features_stay_with_their_calls_on_several_cores(farm, tmp_path, monkeypatch, request):
    base = read_checkpoint(locate("pig-context"))
    examples = read_examples(farm[0] / "marks.csv", base.config, Columns(), False)[1]
    monkeypatch.setitem(encoder._BATCH_SAMPLES, "cpu", 5 * base.config.sound.chunk_samples)
    alone = embed(base, examples, tmp_path, 1).features
    request.getfixturevalue("two_threads")
    delays, describe = [0.2], Descriptor.forward

    def late_at_first(*arguments):
        time.sleep(delays.pop() if delays else 0)
        return describe(*arguments)

    monkeypatch.setattr(Descriptor, "forward", late_at_first)
    torch.testing.assert_close(embed(base, examples, tmp_path, 1).features, alone, atol=1e-3, rtol=1e-3)


def test_other_sounds_are_still_refused(farm, pig_model):
    rng = np.random.default_rng(9)
    sounds = [make(rng, 2 * RATE, RATE) for make in (background, other_sound) for _ in range(15)]
    before, after = (
        sum(each.predict_samples(sound).answered for sound in sounds) for each in (pig_model, farm[1].model)
    )
    assert after <= before + 1


def test_it_says_that_it_helped_and_on_what(farm):
    comparison, text = farm[1].comparison, str(farm[1])
    assert comparison.helped and comparison.before < 0.2 and comparison.after > 0.8
    assert comparison.found.before <= 8 and (comparison.found.after, comparison.held_out_by) == (
        16,
        "stretch",
    )
    assert "Expect less on other recordings" in text and "whistle (has 8)" in text


def test_the_checkpoint_is_an_ordinary_one(farm, pig_model, tmp_path):
    folder, adapted = farm
    config, base = adapted.model.config, pig_model.config.about
    assert (config.about.credits, config.about.licence) == (base.credits, base.licence)
    assert {score.split for score in config.scores} == {"held out by stretch"}
    assert sorted(path.name for path in (folder / "model").iterdir()) == [
        "README.md",
        "config.json",
        "model.safetensors",
    ]
    card = (folder / "model" / "README.md").read_text()
    assert pig_model.name in card and str(folder) not in card + config.model_dump_json()
    check_bounds(config, "visitor/model", [])
    sound = scene(["grunt"] * 2, 7)[0]
    clean, noisy = (adapted.model.predict_samples(sound, noise) for noise in (None, Noise(-10, "waveform")))
    assert noisy.weights["waveform"] < clean.weights["waveform"]
    assert sum(noisy.probabilities.values()) == pytest.approx(1)


def test_fine_tuning_on_a_few_calls_forgets_nothing(farm, pig_model, tmp_path, capsys):
    tuned = train(farm[0] / "marks.csv", tmp_path, setup=Setup(fine_tune="pig-context"))
    assert "too few to fine-tune" in capsys.readouterr().err and tuned.labels == farm[1].model.labels
    assert heard(tuned, "squeal") == heard(pig_model, "squeal") and heard(tuned, "whistle") == ["whistle"] * 5


def test_a_second_round_keeps_the_first_and_scores_only_new_calls(farm, tmp_path):
    folder, _ = farm
    again = uaf.adapt(folder / "marks.csv", folder / "model", tmp_path / "same")
    assert again.comparison is None and "Too few" in str(again)
    marks = annotated(tmp_path, ["squeal"] * 10, {"squeal": "cough"})
    model = uaf.adapt(marks, folder / "model", tmp_path / "model").model
    assert (heard(model, "squeal"), heard(model, "whistle")) == (["cough"] * 5, ["whistle"] * 5)


def test_not_a_call_is_learned_from_a_review(tmp_path):
    write_wav(tmp_path / "card" / "a.wav", scene(["grunt", "squeal"] * 8, 1)[0], RATE)
    survey(tmp_path / "card", "pig-valence", tmp_path / "survey")
    review = Review(tmp_path / "survey")
    for event in review.calls(99):
        review.not_a_call(event) if event.start // 3 % 2 else review.answer(event, "Positive")
    adapted = uaf.adapt(tmp_path / "survey", "pig-valence", tmp_path / "model")
    assert adapted.model.labels == ("Negative", "Positive")
    base = uaf.load("pig-valence")
    assert heard(adapted.model, "squeal") == [] != heard(base, "squeal")
    assert len(heard(adapted.model, "grunt")) >= len(heard(base, "grunt")) > 0
    assert adapted.comparison.refused.before == 0 < adapted.comparison.refused.after


def test_a_version_1_model_adapts_without_the_training_tools(tmp_path):
    survey(make_card(tmp_path / "card"), MODEL, tmp_path / "survey")
    review, swapped = Review(tmp_path / "survey"), {"hungry": "content", "content": "hungry"}
    for event in review.calls(99):
        review.answer(event, swapped[event.label])
    blocked = "import sys, uaf.cli; sys.modules.update(lightning=None, optuna=None); uaf.cli.main()"
    command = [
        sys.executable,
        "-c",
        blocked,
        "adapt",
        tmp_path / "survey",
        "--model",
        MODEL,
        "--out",
        tmp_path / "model",
    ]
    assert "from 0% to 100%" in subprocess.check_output(command, cwd=ROOT, text=True)
    result = uaf.load(tmp_path / "model").predict(record(tmp_path / "new.wav", ["hungry"], 9))
    assert result.label == "content"


def test_a_species_model_learns_one_more_that_sings_with_others(tmp_path):
    streams = {"spectrogram": {"features": {"kind": "mel"}, "encoder": {"kind": "conv", "layers": []}}}
    network, sound = {"streams": streams, "fusion": "decision"}, {"anchor": "grid", "chunk_s": 1}
    base = Checkpoint.untrained(Config(labels=("robin", "wren"), sound=sound, network=network), 0)
    head = base.network.fusion.classifiers[0].requires_grad_(False)
    head.weight[:], head.bias[:] = 0, torch.tensor([-4, -3, -4, -4, -4])
    write_checkpoint(base, tmp_path / "base")

    def chorus(seed, *kinds):
        return sum(scene([kind], seed)[0][RATE * 3 // 4 :][:RATE] for kind in kinds)

    birds, rows = {"whistle": "Finch", "low squeal": "robin"}, []
    for seed in range(24):
        kinds = [["whistle"], ["low squeal"], ["whistle", "low squeal"]][seed % 3]
        write_wav(tmp_path / f"{seed}.wav", chorus(seed, *kinds), RATE)
        rows += [
            {"file": f"{seed}.wav", "start": 0.1 * n, "end": 0.9, "label": birds[kind]}
            for n, kind in enumerate(kinds)
        ]
    adapted = uaf.adapt(write_table(tmp_path / "marks.csv", rows), tmp_path / "base", tmp_path / "model")
    assert adapted.model.labels == ("robin", "wren", "Finch") and adapted.comparison.helped
    for kinds in (["whistle"], ["whistle", "low squeal"], ["low squeal"]):
        present = adapted.model.predict_samples(chorus(99, *kinds)).present
        assert {each["label"] for each in present} == {birds[kind] for kind in kinds}
    assert not adapted.model.predict_samples(background(np.random.default_rng(0), RATE, RATE)).answered


def test_nothing_of_the_users_is_overwritten(farm, tmp_path):
    marks, base = farm[0] / "marks.csv", shutil.copytree(farm[0] / "model", tmp_path / "base")
    (tmp_path / "README.md").write_text("mine")
    for out, overwrite, message in (
        (base, True, "is the model to adapt"),
        (farm[0] / "model", False, "already holds a finished model"),
        (tmp_path, True, "not a UAF model's"),
    ):
        with pytest.raises(InputError, match=message):
            uaf.adapt(marks, base, out, overwrite=overwrite)
    assert (tmp_path / "README.md").read_text() == "mine" and uaf.load(base).labels[-1] == "whistle"


def test_labels_that_say_nothing_are_not_called_a_gain(tmp_path):
    samples, spans = scene(["squeal"] * 20, 2)
    write_wav(tmp_path / "pen.wav", samples, RATE)
    labels = np.random.default_rng(0).permutation(["Positive", "Negative"] * 10)
    rows = [
        {"file": "pen.wav", "start": start, "end": end, "label": label}
        for (start, end), label in zip(spans, labels, strict=True)
    ]
    adapted = uaf.adapt(write_table(tmp_path / "marks.csv", rows), "pig-valence", tmp_path / "model")
    assert not adapted.comparison.helped
    events = adapted.model.predict_samples(scene(["squeal"] * 10, 3)[0]).events
    assert len(events) == 10 and {event["status"] for event in events} == {"unsure"}


@pytest.mark.parametrize("units", [4, 10, 40])
def test_the_interval_holds_the_true_gain(units):
    rng, held = np.random.default_rng(units), 0
    examples = [Example(None, None, frozenset("ab"[number % 2])) for number in range(40)]

    def guesses(right):
        return [
            Prediction(dict.fromkeys(each.labels if rng.random() < right else "c", 1.0)) for each in examples
        ]

    for _ in range(60):
        comparison = compare(
            examples, guesses(0.6), guesses(0.9), np.arange(40) * units // 40, "group", False
        )
        held += comparison.interval[0] <= 0.3 <= comparison.interval[1]
    assert held >= 54

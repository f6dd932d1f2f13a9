"""What the server tells the page, and the catalogues that word it."""

import itertools
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import uaf
from tests.helpers import write_wav
from uaf.checkpoint.locate import bundled_names, locate, read_config
from uaf.plots.style import LABEL_COLOURS
from uaf.predict.result import Result
from uaf.predict.sweep import NoiseSweep
from uaf.signal import voices
from uaf.web import real_examples, wording
from uaf.web.examples import Examples
from uaf.web.lanes import BUSY
from uaf.web.messages import LOCALES, catalogues, from_library
from uaf.web.service import FAILED
from uaf.web.views import Presenter, _changes, model_view

ENGLISH = catalogues()["en"]["messages"]
OTHERS = [code for code in catalogues() if code != "en"]


def walk(value):
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from walk(each)


def applied(clean, changes):
    return clean[: changes["before"]] + changes["rows"] + clean[len(clean) - changes["after"] :]


@pytest.mark.parametrize("language", OTHERS)
def test_a_language_has_every_message_with_its_values(language):
    def values(messages):
        return {code: set(re.findall(r"\{\w+(?::\w+)?\}", str(each))) for code, each in messages.items()}

    assert values(catalogues()[language]["messages"]) == values(ENGLISH)


def test_every_language_words_the_bundled_models_and_examples(tmp_path, monkeypatch):
    monkeypatch.setattr("uaf.web.labels._birdnet_names", dict)
    texts = {row["title"] for row in real_examples.listed()}
    for name in bundled_names():
        model = SimpleNamespace(name=name, config=read_config(locate(name)))  # which needs no BirdNET
        view = model_view(name, model, True)
        view["limits"] *= name.endswith("birds")
        view["examples"] = Examples(None, tmp_path).offered(name, model.config)
        texts |= {each["text"] for each in walk(view) if "text" in each} | {model.config.about.subject}
        texts |= {each.explanation for each in model.config.about.wording.values() if each.explanation}
    assert not {(code, text) for code in OTHERS for text in texts - set(catalogues()[code]["texts"])}


def test_every_code_that_the_page_names_has_words():
    sources = [
        *LOCALES.parent.glob("*.js"),
        LOCALES.parent / "page.html",
        *LOCALES.parent.parent.glob("*.py"),
    ]
    kinds = "|".join({code.split(".")[0] for code in ENGLISH})
    pattern = rf'"((?:{kinds})\.(?!js"|html"|wav")[a-z_]+)"'
    named = {code for path in sources for code in re.findall(pattern, path.read_text(encoding="utf-8"))}
    assert len(named) > 100 and not named - set(ENGLISH)


def test_the_librarys_sentences_become_codes(pig_model, pig_file, tmp_path):
    sound = pig_file.read_bytes()
    codes = []
    for content in (b"", b"words " * 40, sound[:44], sound[:200_000]):
        (tmp_path / "a b.wav").write_bytes(content)
        (result,) = pig_model.predict_many([tmp_path / "a b.wav"])
        codes.append(from_library(result.error or result.notes[0]).get("code"))
    assert codes == [f"library.{each}" for each in ("empty", "not_audio", "header_only", "cut_short_of")]
    assert [from_library(each)["code"] for each in (BUSY, FAILED)] == ["library.busy", "library.failed"]
    assert from_library("{x} is empty (0 bytes).") == {"code": "library.empty", "name": "{x}"}
    assert from_library("Something new.") == {"text": "Something new."}


def test_a_mix_takes_several_sure_calls(pig_model, monkeypatch):
    one, other = pig_model.labels[:2]
    result = Result("unsure", probabilities={one: 0.5, other: 0.5})

    def headline(*calls):
        events = [
            {"start": at, "end": at + 1, "label": label, "confidence": 0.9, "status": status}
            for at, (label, status) in enumerate(calls)
        ]
        monkeypatch.setattr(Result, "events", events)
        return wording.answer(pig_model.config, result, False)["headline"]["code"]

    assert headline((one, "ok"), (other, "ok")) == "mix.headline"
    assert headline((one, "unsure")) == headline((one, "ok"), (other, "unsure")) == "unsure.headline"


def test_a_sound_with_no_call_beside_a_photo_is_told_in_plain_words(pig_model):
    photo = Result("ok", probabilities={pig_model.labels[0]: 1})
    result = replace(photo, inputs={"audio": Result("no_call"), "photo": photo})
    assert wording.alone(pig_model.config, result)[0]["text"] == {"code": "alone.no_call"}
    assert wording.notes(result) == [{"code": "alone.no_audio", "count": 0}]


def test_a_noisy_stretch_is_told_and_sent_by_itself(pig_model, pig_sound, tmp_path):
    file = write_wav(tmp_path / "a.wav", np.concatenate([pig_sound, np.zeros(8 * voices.RATE), pig_sound]))

    def noisiest(start, end):
        sweep = NoiseSweep(pig_model, file, None, (start, end))
        presenter = Presenter(pig_model, sweep.clean)
        first, swept = presenter.first(), presenter.sweep(sweep)
        assert {each["code"] for each in walk([first, swept]) if "code" in each} <= set(ENGLISH)
        return first, next(each for each in swept["targets"] if each["on"] == "waveform")["frames"][-1]

    assert noisiest(9, 11)[1]["caption"] == {"code": "caption.pause"}
    first, frame = noisiest(0, 2)
    result = pig_model.predict(file, noise=uaf.Noise(-15, "waveform", 0, 2))
    within = pig_model.predict(file).votes.voted & (result.votes.spans[:, 0] < 2)
    assert frame["caption"]["change"]["after"] == pytest.approx(
        result.votes.weights[within, 0].mean(), abs=0.006
    )
    assert frame["weights"][0]["share"] == pytest.approx(frame["caption"]["change"]["after"], abs=0.006)
    assert len(frame["chunks"]["rows"]) < len(first["chunks"]) / 2
    calls = [
        (start, pig_model.labels[int(label)])
        for start, _, label, *_ in applied(first["calls"], frame["calls"])
    ]
    assert calls == [(pytest.approx(each["start"], abs=1e-3), each["label"]) for each in result.events]


@given(*[st.lists(st.lists(st.integers(0, 1), min_size=2, max_size=2), max_size=5)] * 2)
def test_changes_rebuild_the_noisy_table(clean, noisy):
    assert applied(clean, _changes(*(np.array(each).reshape(-1, 2) for each in (clean, noisy)))) == noisy


def test_no_two_labels_look_alike():
    colours = [Image.new("RGB", (1, 1), each).convert("LAB").getpixel((0, 0)) for each in LABEL_COLOURS]
    colours = np.array(colours) / [2.55, 1, 1]
    assert (
        min(np.linalg.norm(one - other) for one, other in itertools.combinations(colours, 2)) > 23
    )  # in CIELAB

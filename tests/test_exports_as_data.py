"""Our own exports, given back as DATA, teach only the labels of calls."""

from pathlib import Path

import numpy as np
import pytest

from tests.helpers import ROOT, write_wav
from uaf.checkpoint.locate import locate, read_config
from uaf.data import read_data
from uaf.predict.export import WRITERS
from uaf.predict.result import Result
from uaf.signal.unread import gaps_note

EVENTS = [
    {"start": 0.5, "end": 1.0, "label": "hungry", "confidence": 0.9, "status": "ok"},
    {"start": 1.5, "end": 2.0, "label": "content", "confidence": 0.55, "status": "unsure"},
]


@pytest.mark.parametrize(
    ("form", "name", "labels"),
    [
        ("raven", "barn.selections.txt", ["content", "hungry"]),
        ("audacity", "barn.txt", ["hungry"]),
        ("events", "events.csv", ["content", "hungry"]),
    ],
)
def test_unjudged_spans_and_question_marks_are_no_classes(tmp_path, monkeypatch, form, name, labels):
    monkeypatch.chdir(tmp_path)
    for file in ("barn.wav", "tractor.wav"):
        write_wav(Path(file), np.random.default_rng(0).normal(0, 0.1, 64_000), 16_000)
    records = [
        Result("ok", "barn.wav", duration=4, caveats=[gaps_note([(2.5, 3.5)])]).to_dict()
        | {"events": EVENTS},
        Result("out_of_scope", "tractor.wav", duration=4).to_dict(),
        Result("error", "gone.wav", error="gone.wav was not found.").to_dict(),
    ]
    writer = WRITERS[form](read_config(locate(ROOT / "tests" / "v1" / "model")))
    Path(name).write_text(writer.header() + "".join(map(writer.write, records)), encoding="utf-8")
    data = read_data(name)
    assert (data.labels, data.problems, data.without_calls) == (labels, [], [])
    assert sum("did not judge" in reason for reason in data.left_out.values()) == 3

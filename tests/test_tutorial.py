"""Every command of the tutorial, as it is written."""

import re
import shlex
import sys

from gradio_client import Client, handle_file

from tests.helpers import ROOT, make_herd, quick, serving, write_wav
from uaf.cli import app
from uaf.data.surveyed import Survey
from uaf.signal import voices
from uaf.survey import Review

COMMANDS = [
    shlex.split(line.replace("your-name", "tests"))[1:]
    for line in re.findall(r"^uaf .*", (ROOT / "docs" / "tutorial.md").read_text(), re.MULTILINE)
]


def run(*commands):
    for command in commands:
        assert not app(command, standalone_mode=False)


def correct_every_call(folder, port, browser):
    """In place of the page, which has its own tests."""
    review = Review(folder)
    for event in review.calls(50):
        review.answer(event, "playing")


def test_from_a_card_to_a_published_model(tmp_path, monkeypatch, hub):
    *commands, serve = COMMANDS[:-2]
    assert [each[0] for each in commands] == ["survey", "review", "adapt", "survey", "push", "predict"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uaf.web.review.review", correct_every_call)
    write_wav(tmp_path / "card" / "pen-1" / "20240501_060000.WAV", voices.pig(), format="WAV")
    write_wav(tmp_path / "card" / "pen-2" / "20240501_060000.WAV", voices.squeals(), format="WAV")
    write_wav(tmp_path / "new-call.wav", voices.squeals())
    run(*commands)
    assert {label for file in Survey.read("spring-adapted").files for label in file.events["label"]} == {
        "playing"
    }
    assert hub.repos["model", "tests/my-farm"].private
    with serving(sys.executable, "-m", "uaf", *serve) as url:
        record = Client(url).predict(audio=handle_file(tmp_path / "new-call.wav"), api_name="/predict")
    assert record["model"].startswith("tests/my-farm@") and record["label"] == "playing"


def test_from_a_folder_to_a_scored_model(tmp_path, monkeypatch):
    train, evaluate = COMMANDS[-2:]
    monkeypatch.chdir(tmp_path)
    (make_herd(tmp_path / "goats", animals=25, calls=1) / "manifest.csv").unlink()
    monkeypatch.setattr("uaf.train.run.read_recipe", lambda name: quick(name, folds=1))
    run(train, evaluate)
    assert (tmp_path / "report" / "report.html").exists()
    assert "| held out from goats | sound |" in (tmp_path / "goat-calls" / "README.md").read_text()

"""The review page and the survey's report, in Chromium."""

import shutil
import urllib.error
import urllib.request
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.surveys import MODEL, make_card, record, reviewing
from uaf.data.answers import AnswerLog
from uaf.survey import survey

MARKUP = "<img src=x onerror=alert(1)>"
SPY = """window.played = 0; const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (...given) { played++; start.apply(this, given); };"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    farm = tmp_path_factory.mktemp("farm")
    record(make_card(farm / "card") / MARKUP / "20240501_230000.wav", ["hungry"], 4)
    survey(farm / "card", MODEL, farm / "out")
    return farm / "out"


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 390, "height": 800})
        page.add_init_script(SPY)
        page.faults = []
        page.on("pageerror", lambda error: page.faults.append(error))
        page.on("dialog", lambda dialog: (page.faults.append(dialog), dialog.dismiss()))
        yield page


def test_the_report_stands_alone(out, page, tmp_path):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(shutil.copy(out / "report.html", tmp_path / "report.html").as_uri())
    page.select_option("#site", "north")
    page.select_option("#label", "hungry")
    plot = page.evaluate("({data, layout} = document.getElementById('by-hour'), {data, gaps: layout.shapes})")
    rates = {
        hour: rate for bars in plot["data"][:-1] for hour, rate in zip(bars["x"], bars["y"], strict=True)
    }
    assert rates == {5: 15, 6: 30, 18: 10}
    assert [(gap["x0"], gap["x1"]) for gap in plot["gaps"]] == [(-0.5, 4.5), (6.5, 17.5), (18.5, 23.5)]
    page.locator("audio").first.evaluate("(audio) => audio.play()")
    page.wait_for_function("document.querySelector('audio').currentTime > 0")
    expect(page.locator("td", has_text=MARKUP).last).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390 and not page.faults
    assert [url for url in asked if not url.startswith("data:")] == [page.url]


def test_a_recording_without_an_event_needs_a_label(tmp_path, page):
    survey(record(tmp_path / "card" / "quiet.wav", [None]), MODEL, tmp_path / "out")
    with reviewing(tmp_path / "out") as (url, _):
        page.goto(url)
        page.wait_for_selector("#review[data-ready]")
        expect(page.locator("#title")).to_contain_text("No call was found")
        expect(page.locator("#confirm")).to_be_disabled()
        page.keyboard.press("1")
        expect(page.locator("#progress")).to_contain_text("1 missed")
    assert [each.kind for each in AnswerLog(tmp_path / "out").standing().values()] == ["missed"]


def test_keys_answer_and_every_answer_survives_a_kill(out, page):
    def press(key):
        page.keyboard.press(key)
        page.wait_for_selector("#review[data-ready]")

    def stored():
        return [(answer.kind, answer.label) for answer in AnswerLog(out).standing().values()]

    with reviewing(out) as (url, server):
        page.goto(url)
        page.wait_for_selector("#review[data-ready]")
        first = page.inner_text("#title").split()[0]
        for key in ("Enter", "2", "n", "s"):
            press(key)
        shown = page.inner_text("#where")
        press("Enter")
        press("u")
        assert page.inner_text("#where") == shown and page.evaluate("played") >= 6
        press("l")
        page.keyboard.type(MARKUP)
        press("Enter")
        said = [
            ("call", first),
            ("call", "content"),
            ("not_a_call", None),
            ("skipped", None),
            ("call", MARKUP),
        ]
        assert stored() == said
        expect(page.locator("#labels button").last).to_contain_text(MARKUP)

        page.select_option("#order", "minutes")
        strip = page.wait_for_selector("#review.minutes[data-ready] .strip").bounding_box()
        page.mouse.move(strip["x"] + 2, strip["y"] + 50)
        page.mouse.down()
        page.mouse.move(strip["x"] + 20, strip["y"] + 50)
        page.mouse.up()
        press("3")
        assert stored() == [*said, ("missed", MARKUP)]
        press("f")
        assert stored()[-1] == ("minute", None)
        with page.expect_download() as download:
            page.click("#export")
        assert "reviewed.selections.txt" in zipfile.ZipFile(download.value.path()).namelist()
        assert "Recall" in page.request.get(f"{url}/review/report").text()
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        before = stored()
        with pytest.raises(urllib.error.HTTPError):  # as another site's form would send it
            urllib.request.urlopen(f"{url}/review/step", b'{"action": "undo"}')
        server.kill()
        server.wait()
        press("u")
        expect(page.locator("#error")).to_contain_text("does not answer")
    assert stored() == before and not page.faults

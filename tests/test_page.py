"""The page in Chromium, and the endpoint behind it."""

import functools
import http.server
import json
import re
import shutil
import subprocess
import sys
import threading
import urllib.error
import urllib.request

import numpy as np
import pytest
from gradio_client import Client, handle_file
from playwright.sync_api import expect, sync_playwright

import uaf
from tests.helpers import ROOT, bleat, serving, write_photo, write_wav
from tests.test_hub import altered
from uaf.signal.encode import write_audio

PLOTTED = "plot.data.find((trace) => trace.name === 'waveform').y.filter(Boolean)"
SPY = """
window.played = []; window.asked = [];
const start = AudioBufferSourceNode.prototype.start, ask = navigator.mediaDevices?.getUserMedia;
AudioBufferSourceNode.prototype.start = function () { played.push(this.buffer.duration); start.call(this); };
if (ask) navigator.mediaDevices.getUserMedia = async (wish) => {
  const stream = await ask.call(navigator.mediaDevices, wish);
  asked.push(stream.getAudioTracks()[0].getSettings());
  return stream;
};
"""
ANSWERED = re.compile("^(ok|unsure)$")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def url(bird_model):
    with serving(sys.executable, "app.py", "--model", "pig-context", "--model", bird_model) as address:
        yield address


@pytest.fixture(scope="module")
def browser(pig_file):
    fake = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={pig_file}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=fake)


@pytest.fixture
def page(browser, url):
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.requests_made, errors = [], []
    page.on("request", lambda request: page.requests_made.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.add_init_script(SPY)
    page.goto(url)
    page.wait_for_selector("#uaf[data-ready]")
    yield page
    assert not errors and all(
        re.match(r"(blob:)?http://(127\.0\.0\.1|localhost)|data:", each) for each in page.requests_made
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


def expect_state(page, state):
    expect(page.locator("#uaf")).to_have_attribute("data-state", state)


def upload(page, file, kind="audio"):
    page.set_input_files(f"#{kind}-file", file)
    expect(page.locator("#noise")).to_be_enabled()
    expect(page.locator("#noise")).to_be_visible()


def test_the_slider_moves_the_plotted_weights_with_no_request(page, pig_model, pig_file):
    upload(page, pig_file)
    page.wait_for_selector("#plot.js-plotly-plot")
    clean, requests = page.evaluate(PLOTTED), len(page.requests_made)
    page.locator("#noise").focus()
    for _ in range(7):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#noise-level")).to_have_text("−10 dB SNR")
    noisy, expected = page.evaluate(PLOTTED), pig_model.predict(pig_file, noise=uaf.Noise(-10, "waveform"))
    assert noisy == pytest.approx(expected.votes.weights[expected.votes.voted, 0].tolist(), abs=1e-3)
    assert np.mean(noisy) < 0.6 * np.mean(clean)
    assert not [each for each in page.requests_made[requests:] if each.startswith("http")]
    expect(page.locator("#caption")).to_contain_text(f"to {expected.weights['waveform']:.0%}")
    page.click("#stretch summary")
    page.fill("#start", "3")
    page.keyboard.press("Tab")
    page.wait_for_function(
        f"!noise.disabled && {PLOTTED}[0] === {clean[0]} && {PLOTTED}.at(-1) === {noisy[-1]}"
    )


def test_a_webm_plays_back_and_a_chunk_plays_alone(page, pig_sound, tmp_path):
    upload(page, write_audio(tmp_path / "<b>ブタ.webm", pig_sound, 32_000, "libopus"))
    expect(page.locator("#audio-chosen")).to_contain_text("<b>ブタ.webm")
    page.click("#play")
    page.wait_for_function("played.length && played[0] > 3")
    page.locator("#plot").click()
    page.wait_for_function("played.at(-1) < 0.41")
    expect(page.locator("#readout")).to_contain_text(" s: ")
    page.click("#download-details summary")
    with page.expect_download() as download:
        page.get_by_text("Raven").click()
    assert download.value.path().read_text().startswith("Selection\tView")


def test_each_status_has_its_own_words(page, tmp_path):
    time = np.arange(64_000) / 32_000
    (tmp_path / "notes.wav").write_text("words " * 40)
    for file, state, words in (
        (write_wav(tmp_path / "quiet.wav", 0 * time), "no_call", "No call heard"),
        (
            write_wav(tmp_path / "beep.wav", 0.3 * np.sin(6000 * time) * (time % 0.5 < 0.3)),
            "out_of_scope",
            "does not sound like a pig",
        ),
        (tmp_path / "notes.wav", "error", "notes.wav is not an audio file"),
    ):
        page.set_input_files("#audio-file", file)
        expect_state(page, state)
        expect(page.locator("#answer")).to_contain_text(words)
    page.get_by_role("button", name="Synthetic grunts").click()
    expect_state(page, ANSWERED)


def test_sound_and_photo(page, tmp_path):
    rng = np.random.default_rng(5)
    expect(page.locator("#photo-box")).to_be_hidden()
    page.get_by_text("aviary").first.click()
    upload(page, write_wav(tmp_path / "a.wav", bleat("hungry", rng), 16_000))
    upload(page, write_photo(tmp_path / "a.png", "content", rng), "photo")
    expect(page.locator("#headline")).to_have_text("The sound and the photo disagree")
    page.locator("#targets").get_by_text("photo").click()
    clean = page.locator("#preview img").get_attribute("src")
    page.locator("#noise").fill("8")
    expect(page.locator("#caption")).to_contain_text("The photo got noisy, so its weight fell")
    assert page.locator("#preview img").get_attribute("src") != clean


def test_live_listening_and_recording_use_the_raw_microphone(page):
    page.click("#live")
    expect_state(page, ANSWERED)
    first = page.evaluate(PLOTTED) if page.wait_for_selector("#plot.js-plotly-plot") else None
    page.wait_for_function(f"(first) => {PLOTTED.replace(').y', ')?.y')}?.length > first.length", arg=first)
    page.click("#record")
    page.wait_for_timeout(2500)
    page.click("#record")
    expect(page.locator("#audio-chosen")).to_contain_text("recording.wav")
    expect_state(page, ANSWERED)
    filters = [
        [each[name] for name in ("noiseSuppression", "echoCancellation", "autoGainControl")]
        for each in page.evaluate("asked")
    ]
    assert filters == [[False] * 3] * 2


def test_a_visitors_model_is_shown_as_text(page, hub):
    markup = "<img src=x onerror=document.title='owned'>"
    wording = {label: {"display": markup} for label in uaf.load("pig-context").labels}
    hub.add("tests/sly", altered({"about": {"title": markup, "summary": markup, "wording": wording}}))
    page.click("#hub-details summary")
    page.fill("#hub-id", "tests/sly")
    page.keyboard.press("Enter")
    expect(page.locator("#model-summary")).to_have_text(markup)
    page.get_by_role("button", name="Synthetic grunts").click()
    expect(page.locator("#bars")).to_contain_text(markup)
    assert page.locator("img[src=x]").count() == 0


def test_the_embed_snippet_works_on_another_origin(page, tmp_path):
    page.evaluate("document.body.classList.add('dark')")
    page.get_by_role("button", name="Synthetic grunts").click()
    page.click("#embed-details summary")
    expect(page.locator("#embed-code")).to_have_value(re.compile("example=synthetic-pig"))
    (tmp_path / "index.html").write_text(page.input_value("#embed-code"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as museum:
        threading.Thread(target=museum.serve_forever, daemon=True).start()
        page.goto(f"http://localhost:{museum.server_port}")
        frame = page.frame_locator("iframe")
        expect(frame.locator("#uaf")).to_have_attribute("data-state", ANSWERED)
        expect(frame.locator("h1")).to_be_hidden()
        expect(frame.locator("body")).to_have_class(re.compile("dark"))
        frame.locator("#record").click()
        expect(frame.locator("#headline")).to_have_text("Recording…")
        museum.shutdown()


def test_the_endpoint_returns_the_librarys_record(url, pig_model, pig_file, tmp_path):
    client = Client(url)
    record = client.predict(audio=handle_file(pig_file), model="pig-context", api_name="/predict")
    assert record == pig_model.predict(pig_file).to_dict() | {"file": "pig.wav"}
    photo = handle_file(write_photo(tmp_path / "a.png", "hungry", np.random.default_rng(0)))
    assert client.predict(photo=photo, model="aviary", api_name="/predict")["label"] == "hungry"
    assert "no photo stream" in client.predict(photo=photo, model="pig-context", api_name="/predict")["error"]
    assert (
        "does not fetch"
        in client.predict(audio=handle_file(f"{url}/uaf/setup"), api_name="/predict")["error"]
    )


def test_the_documented_examples_run(url, pig_file, tmp_path):
    shutil.copy(pig_file, tmp_path / "call.wav")
    text = (ROOT / "docs" / "api.md").read_text().replace("http://127.0.0.1:7860", url)
    for language, program in (("python", sys.executable), ("sh", "bash")):
        script = re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]
        printed = subprocess.check_output([program, "-c", script], cwd=tmp_path, text=True)
        assert re.search(r"\b(ok|unsure)\b", printed)


def test_uploads_and_monitoring_are_not_served(url, pig_file):
    command = ["curl", "-s", "-F", f"files=@{pig_file}", f"{url}/gradio_api/upload"]
    (path,) = json.loads(subprocess.check_output(command))
    for address in (f"/gradio_api/file={path}", "/monitoring/summary"):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(url + address)

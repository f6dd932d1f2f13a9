"""The page in Chromium, and the endpoint behind it."""

import json
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.request

import numpy as np
import pytest
import soundfile
from gradio_client import Client, handle_file
from playwright.sync_api import expect

import uaf
from tests.browser import chromium, expect_slider, expect_state, upload, visits
from tests.helpers import ROOT, bleat, serving, write_photo, write_table, write_wav
from tests.sites import serving_folder
from tests.test_hub import altered
from uaf.signal import voices
from uaf.signal.encode import write_audio

PLOTTED = "plot.data.find((trace) => trace.name === 'waveform').y.filter(Boolean)"
MARKS = """plot.data.filter(({name}) => name === 'calls').flatMap(({x, y}) => x.flatMap((start, index) =>
  y[index] ? [(x[index + 1] - start) / (plot.layout.xaxis.range[1] - plot.layout.xaxis.range[0])] : []))"""
ANSWERED = re.compile("^(ok|unsure)$")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The server's temporary files, its empty cache, and an owner's examples."""
    home, rng = tmp_path_factory.mktemp("server"), np.random.default_rng(3)
    rows = [
        {"file": f"aviary/{name}.wav", "truth": truth, "trained": trained, "author": "The tests"}
        for name, truth, trained in (("a", "hungry", ""), ("b", "content", "no"), ("c", "hungry", "yes"))
    ]
    for row in rows:
        write_wav(home / "examples" / row["file"], bleat(row["truth"], rng), 16_000)
    write_table(home / "examples" / "examples.csv", rows)
    return home


@pytest.fixture(scope="module")
def url(bird_model, home):
    models = [f"--model={each}" for each in ("pig-context", "pig-valence", "cat-context", bird_model)]
    places = {"GRADIO_TEMP_DIR": str(home), "XDG_CACHE_HOME": str(home)}
    with serving(sys.executable, "app.py", *models, "--examples", home / "examples", env=places) as address:
        yield address


@pytest.fixture(scope="module")
def browser(pig_file):
    with chromium(microphone=pig_file) as browser:
        yield browser


@pytest.fixture
def visit(browser, url):
    yield from visits(browser, url)


def fail_once(page, pattern):
    page.route(pattern, lambda route: route.abort(), times=1)


def test_the_first_example_is_heard_and_gets_both_answers_in_the_browsers_language(visit):
    page = visit(locale="de-AT")
    expect(page.locator("#animals label")).to_have_text(["Schwein", "Katze", "aviary"])
    page.click("#examples button")
    expect_state(page, "ok")
    expect(page.locator("#headline")).to_have_text(re.compile("Ein (guter|schlechter) Moment"))
    expect(page.locator("#headline")).to_be_in_viewport()
    expect(page.locator("#detail")).to_contain_text("Wie Rufe in")
    expect(page.locator("#others")).to_contain_text("Schweinerufe: die Situation")
    expect(page.locator("#plot")).to_contain_text("Jeder Ruf")
    expect(page.locator("#translated")).to_contain_text("Sprachmodell")
    page.wait_for_function("played.length")
    page.click("#others button")
    expect(page.locator("#explained")).to_contain_text("die Situation")
    page.set_input_files("#audio-file", {"name": "a.wav", "mimeType": "", "buffer": b"words " * 40})
    expect(page.locator("#detail")).to_contain_text("a.wav ist keine Audiodatei")
    expect(page.locator("#actions")).to_be_hidden()  # trying again would not help


def test_the_slider_moves_the_plotted_weights_with_no_request(visit, pig_model, pig_file):
    page = visit("model=pig-context")
    upload(page, pig_file)
    page.wait_for_selector("#plot.js-plotly-plot")
    clean, requests = page.evaluate(PLOTTED), len(page.requests_made)
    page.locator("#noise").focus()
    place = page.locator("#noise").bounding_box()["y"]
    for _ in range(7):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#noise-level")).to_have_text("−10 dB SNR")
    noisy, expected = page.evaluate(PLOTTED), pig_model.predict(pig_file, noise=uaf.Noise(-10, "waveform"))
    assert noisy == pytest.approx(expected.votes.weights[expected.votes.voted, 0].tolist(), abs=2e-3)
    assert np.mean(noisy) < np.mean(clean)
    votes = page.evaluate("plot.data.find((trace) => trace.name === 'votes').y")
    assert votes == pytest.approx(expected.votes.confidences[expected.votes.voted].tolist(), abs=2e-3)
    assert not [each for each in page.requests_made[requests:] if each.startswith("http")]
    expect(page.locator("#caption")).to_contain_text(f"to {expected.weights['waveform']:.0%}")
    expect(page.locator("#key")).to_contain_text("the split without noise")
    assert page.locator("#noise").bounding_box()["y"] == pytest.approx(place, abs=3)
    for beside in ("#now", "#listen"):
        expect(page.locator(beside)).to_be_in_viewport()
    page.click("#stretch summary")
    for start, words in (
        ("1:30", "The recording ends at 6.6"),
        ("soon", "Write a time"),
        ("3,0", "real noise"),
    ):
        page.fill("#start", start)
        page.keyboard.press("Tab")
        expect(page.locator("#target-note")).to_contain_text(words)
    weights = page.evaluate(PLOTTED)
    assert (weights[0], weights[-1]) == (clean[0], noisy[-1])
    expect(page.locator("#caption")).to_contain_text("In the marked part")
    expect(page.locator("#stretch-mark")).to_be_visible()


def test_any_call_of_a_long_recording_can_be_found_heard_and_saved(visit, pig_model, pig_sound, tmp_path):
    sound = np.random.default_rng(0).normal(0, 1e-4, 200 * voices.RATE)
    for minute in range(1, 4):
        sound[60 * minute * voices.RATE :][: len(pig_sound)] += pig_sound
    file = write_wav(tmp_path / "barn.wav", sound)
    events = pig_model.predict(file).events
    page = visit("model=pig-context", has_touch=True)
    upload(page, file)
    expect(page.locator("#calls-title")).to_have_text(f"{len(events)} calls")
    overlay = page.locator("#overlay")
    width = overlay.bounding_box()["width"]
    assert min(page.evaluate(MARKS)) * width > 2.9

    def expect_played(event):
        page.wait_for_function(f"Math.abs(played.at(-1) - {event['end'] - event['start']}) < 0.01")
        expect(page.locator("#readout")).to_contain_text(pig_model.config.display(event["label"]))

    overlay.tap(position={"x": width * 190 / 200, "y": 100})
    expect_played(events[-1])
    expect(page.locator("#readout")).to_contain_text(f"Call {len(events)} of {len(events)}, 3:0")
    expect(page.locator("#call-mark")).to_be_visible()
    with page.expect_download() as download:
        page.click("#save-call")
    saved, rate = soundfile.read(download.value.path())
    first = round(round(events[-1]["start"], 3) * rate)
    assert rate == voices.RATE and saved == pytest.approx(sound[first : first + len(saved)], abs=1e-4)
    assert len(saved) / rate == pytest.approx(events[-1]["end"] - events[-1]["start"], abs=2e-3)

    coarse = page.evaluate("plot.layout.images[0].sizex")
    page.click("#zoom-in")
    page.wait_for_function(f"plot.layout.images[0].sizex < {coarse / 3}")
    page.click("#previous")
    expect_played(events[-2])
    label = events[0]["label"]
    page.locator("#filter").get_by_text(pig_model.config.display(label)).click()
    page.locator("#call-list").press("Home")
    expect_played(events[0])
    expect(page.locator("#readout")).to_contain_text(f"1 of {sum(e['label'] == label for e in events)}, 1:00")
    assert page.evaluate("plot.layout.xaxis.range[0] < 60 && plot.layout.xaxis.range[1] > 61")
    page.click("#zoom-reset")
    assert page.evaluate("plot.layout.xaxis.range") == pytest.approx([0, 200])
    overlay.tap(position={"x": width * 30 / 200, "y": 100})
    expect(page.locator("#position")).to_have_text(re.compile(r"0:(29|30|31) / 3:20"))

    page.click("#zoom-in")
    upload(page, write_audio(tmp_path / "<b>ブタ.webm", pig_sound, 32_000, "libopus"))
    expect(page.locator("#audio-chosen")).to_contain_text("<b>ブタ.webm")
    assert page.evaluate("plot.layout.xaxis.range") == pytest.approx([0, 6.6], abs=0.1)
    page.evaluate("context.suspend()")  # as iOS does at an app switch
    page.click("#play")
    page.wait_for_function("seek.value > 0.2 && navigator.audioSession.type === 'playback'")
    page.click("#download-details summary")
    with page.expect_download() as download:
        page.get_by_text("Raven").click()
    assert download.value.path().read_text().startswith("Selection\tView")


def test_refusals_and_warnings_have_their_own_words(visit, pig_file, tmp_path):
    page = visit("animal=cat")
    page.set_input_files("#audio-file", write_wav(tmp_path / "quiet.wav", np.zeros(64_000)))
    expect(page.locator("#headline")).to_have_text("No call heard")
    page.set_input_files(
        "#audio-file", write_wav(tmp_path / "grunts.wav", voices.pig()[: 3 * voices.RATE // 2])
    )
    expect_state(page, re.compile("out_of_scope|no_call"))
    expect(page.locator("#detail")).to_contain_text(re.compile("It can (be wrong|miss)"))
    page.wait_for_selector("#plot.js-plotly-plot")
    assert not page.evaluate(MARKS)
    page.get_by_role("button", name="Switch to Pig").click()
    expect_state(page, ANSWERED)
    page.evaluate("() => { navigator.mediaDevices.getUserMedia = () => Promise.reject(new Error()) }")
    page.click("#record")
    expect(page.locator("#detail")).to_contain_text("Allow it for this page")
    expect(page.locator("#detail")).to_be_in_viewport(ratio=1)
    (tmp_path / "cut.wav").write_bytes(pig_file.read_bytes()[:200_000])
    page.set_input_files("#audio-file", tmp_path / "cut.wav")
    expect(page.locator("#notes")).to_contain_text("truncated")
    assert page.locator("#notes").bounding_box()["y"] < page.locator("#headline").bounding_box()["y"]


def test_whatever_fails_can_be_tried_again_and_a_lost_upload_is_sent_by_itself(visit, home, pig_file):
    page = visit(before=lambda page: [fail_once(page, each) for each in ("**/uaf/plotly*", "**/upload*")])
    page.set_input_files("#audio-file", pig_file)
    expect(page.locator("#detail")).to_contain_text("pig.wav could not be sent")
    expect(page.locator(".toast-body")).to_be_hidden()
    lost = []

    def lose_a_sweep(route):
        if lost or route.request.post_data_json["fn_name"] != "sweep":
            return route.continue_()
        lost.append(route.abort())

    page.route("**/component_server/", lose_a_sweep)
    for retry in ("#actions button", "#sweep-retry", "#plot-retry"):
        page.click(retry)
    expect_slider(page)
    expect(page.locator("#plot")).to_contain_text("The sound")
    for use, works in (("#play", "played.length"), ("#others button", "!noise.disabled")):
        uploads = list(home.glob("*/uploads/*/pig.wav"))
        assert uploads
        for each in uploads:
            each.unlink()
        page.click(use)
        page.wait_for_function(works)


def test_sound_and_photo(visit, tmp_path):
    page, rng = visit(), np.random.default_rng(5)
    expect(page.locator("#photo-box")).to_be_hidden()
    page.get_by_text("aviary").first.click()
    upload(page, write_wav(tmp_path / "a.wav", bleat("hungry", rng), 16_000))
    expect(page.locator("#explained")).to_contain_text("Add a photo")
    upload(page, write_photo(tmp_path / "a.png", "content", rng), "photo")
    expect(page.locator("#headline")).to_have_text("The sound and the photo disagree")
    expect(page.locator("#bars")).to_be_hidden()
    expect(page.locator("#call-0")).to_have_text(re.compile(r"hungry\d+%"))  # the calls are the sound's own
    page.locator("#targets").get_by_text("photo").click()
    clean = page.locator("#preview img").get_attribute("src")
    page.locator("#noise").fill("8")
    expect(page.locator("#caption")).to_contain_text("The photo got noisy, so its weight fell")
    assert page.locator("#preview img").get_attribute("src") != clean

    page.click("#live")
    expect(page.locator("#notes")).to_contain_text("uses the sound alone")
    page.click("#record")
    expect(page.locator("#live")).to_be_disabled()
    page.click("#photo-chosen button")
    page.set_input_files("#photo-file", tmp_path / "a.png")
    expect(page.locator("#meter-time")).to_have_text("0:01 / 2:00")
    page.click("#meter-stop")
    expect(page.locator("#audio-chosen")).to_contain_text("recording.wav")
    expect(page.locator("#alone")).to_contain_text("From the photo")


def test_the_raw_microphone_outlasts_failures_and_says_when_it_is_unplugged(visit):
    page = visit()
    fail_once(page, "**/uaf/live*")
    page.click("#live")
    expect(page.locator("#notes")).to_contain_text("trying again")
    expect_state(page, ANSWERED)
    expect(page.locator("#meter-stop")).to_be_in_viewport()
    expect(page.locator("#meter-time")).to_have_text("0:08")
    assert re.match(r"0:0[01]", page.locator("#call-0").inner_text())  # it has left the window by now
    held = []
    page.route("**/uaf/live*", lambda route: held.append(route))
    while not held:
        page.wait_for_timeout(50)
    page.click("#record")
    expect(page.locator("#headline")).to_have_text("Recording…")
    for route in held:
        route.abort()
    page.wait_for_function("parseFloat(document.getElementById('meter-level').style.width) > 30")
    expect(page.locator("#meter-time")).to_have_text("0:02 / 2:00")
    page.evaluate("tracks.at(-1).dispatchEvent(new Event('ended'))")
    expect(page.locator("#notes")).to_contain_text("The microphone was disconnected")
    expect(page.locator("#audio-chosen")).to_contain_text("recording.wav")
    wishes = ("noiseSuppression", "echoCancellation", "autoGainControl", "session")
    assert [[each[name] for name in wishes] for each in page.evaluate("asked")] == [
        [False] * 3 + ["auto"]
    ] * 2


def test_the_quiz_scores_fair_examples_only(visit):
    page = visit("mode=quiz&model=aviary&lang=fr")
    truths, model = [], 0
    for place in (1, 2):
        expect(page.locator("#quiz-round")).to_have_text(f"Cri {place} sur 2")
        expect_state(page, "empty")
        page.locator("#quiz-options").get_by_text("Hungry").click()
        expect(page.locator("#quiz-guesses dd")).to_have_count(3)
        truth, _, guess = page.locator("#quiz-guesses dd").all_inner_texts()
        truths, model = [*truths, truth], model + guess.endswith(truth)
        score = f"Vous {truths.count('hungry')} · Modèle {model}"
        expect(page.locator("#quiz-score")).to_have_text(score)
        expect(page.locator("#credits")).to_contain_text("The tests")
        page.click("#quiz-next")
    assert sorted(truths) == ["content", "hungry"]
    page.wait_for_function("played.length")
    page.click("#mode")
    page.click("[value='aviary/c.wav']")
    expect(page.locator("#credits")).to_contain_text("données d’entraînement")
    expect(page.locator("#known")).to_contain_text("hungry")


def test_a_visitors_model_is_shown_as_text_and_spares_a_newer_result(visit, hub):
    page, held = visit(), []
    markup = "<img src=x onerror=document.title='owned'>"
    wording = {label: {"display": markup} for label in uaf.load("pig-context").labels}
    about = {"title": "Cat", "subject": "a pig", "summary": markup, "wording": wording}
    hub.add("tests/sly", altered({"about": about}))
    page.route("**/uaf/model*", lambda route: held.append(route))
    page.click("#hub-details summary")
    page.fill("#hub-id", "https://huggingface.co/tests/sly")
    page.keyboard.press("Enter")
    page.click("#examples button")
    expect_slider(page)
    held[0].continue_()
    expect(page.locator("#hub-status")).to_contain_text("The model is ready")
    expect(page.locator("#others")).to_be_visible()
    chips = page.locator("#animals label")
    expect(chips).to_have_text(["Pig", "Cat (cat)", "aviary", "Cat (tests/sly)"])
    chips.last.click()
    expect(page.locator("#summary")).to_have_text(markup)
    expect(page.locator("#bars")).to_contain_text(markup)
    assert page.locator("img[src=x]").count() == 0


def test_the_embed_snippet_works_on_another_origin_and_grows(visit, tmp_path):
    page = visit("example=synthetic-pig", permissions=["clipboard-read", "clipboard-write"])
    page.click("#embed-details summary")
    page.select_option("#embed-theme", "dark")
    page.select_option("#embed-lang", "es")
    page.click("#embed-copy")
    expect(page.locator("#embed-copied")).to_have_text("Copied.")
    (tmp_path / "index.html").write_text(page.evaluate("navigator.clipboard.readText()"))
    with serving_folder(tmp_path) as museum:
        page.goto(museum.replace("127.0.0.1", "localhost"))
        frame = page.frame_locator("iframe")
        expect(frame.locator("#uaf")).to_have_attribute("data-state", ANSWERED)
        expect(frame.locator("h1")).to_be_hidden()
        expect(frame.locator("body")).to_have_class(re.compile("dark"))
        page.wait_for_function("document.querySelector('iframe').height > 1500")
        page.frames[1].wait_for_function("document.documentElement.scrollHeight <= innerHeight")
        frame.locator("#record").click()
        expect(frame.locator("#headline")).to_have_text("Grabando…")
        page.wait_for_function("document.querySelector('iframe').height < 1200")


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

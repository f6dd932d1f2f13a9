"""The page in Chromium, on a phone."""

import contextlib
import re
import shutil
from unittest import mock

from playwright.sync_api import expect, sync_playwright

from tests.helpers import free_port

SPY = """
window.played = []; window.tracks = []; window.asked = []; navigator.audioSession = {};
const start = AudioBufferSourceNode.prototype.start, ask = navigator.mediaDevices?.getUserMedia;
AudioBufferSourceNode.prototype.start = function () {
  if (this.context instanceof AudioContext) played.push(this.buffer.duration), window.context = this.context;
  start.call(this);
};
if (ask) navigator.mediaDevices.getUserMedia = async (wish) => {
  const stream = await ask.call(navigator.mediaDevices, wish);
  tracks.push(stream.getAudioTracks()[0]);
  asked.push({...tracks.at(-1).getSettings(), session: navigator.audioSession.type});
  return stream;
};
"""
expect.set_options(timeout=30_000)


@contextlib.contextmanager
def chromium(microphone):
    fake = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=fake)


@contextlib.contextmanager
def launched(demo):
    """The address of a page that runs in this process, and leaves its signals alone."""
    with mock.patch("signal.signal"), mock.patch("uaf.web.server.warm_up"):
        url = demo.launch(prevent_thread_lock=True, server_port=free_port(), quiet=True)[1]
    try:
        yield url.rstrip("/")
    finally:
        demo.close()


def visits(browser, url):
    """Opens the page on a phone. It must end with no script error, outside request or sideways scroll."""
    pages, errors = [], []

    def visit(query="", before=lambda page: None, **options):
        page = browser.new_page(viewport={"width": 360, "height": 740}, **options)
        pages.append(page)
        page.requests_made = []
        page.on("request", lambda request: page.requests_made.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(SPY)
        before(page)
        page.goto(f"{url}/?{query}")
        page.wait_for_selector("#uaf[data-ready]")
        return page

    yield visit
    for page in pages:
        local = r"(blob:)?http://(127\.0\.0\.1|localhost)|data:"
        assert not errors and all(re.match(local, each) for each in page.requests_made)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.close()


def expect_state(page, state):
    expect(page.locator("#uaf")).to_have_attribute("data-state", state)


def expect_slider(page):
    expect(page.locator("#noise")).to_be_visible()
    expect(page.locator("#noise")).to_be_enabled()


def upload(page, file, kind="audio"):
    page.set_input_files(f"#{kind}-file", file)
    expect_slider(page)

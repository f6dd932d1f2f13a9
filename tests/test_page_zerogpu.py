"""On ZeroGPU, the page sends through Gradio's queue just those analyses that ask for a GPU."""

import sys
import types

import numpy as np
from gradio.context import LocalContext
from playwright.sync_api import expect

from tests.browser import chromium, launched
from tests.helpers import write_wav
from uaf.web import service, zerogpu
from uaf.web.model_cache import ModelCache
from uaf.web.server import Page
from uaf.web.settings import Settings


def test_a_gpu_is_asked_for_from_the_queue(monkeypatch, tmp_path, pig_file):
    routes = []

    def gpu(duration):
        def wrap(function):
            def lent(*arguments):
                routes.append(LocalContext.request.get().url.path)
                return function(*arguments)

            return lent

        return wrap

    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "spaces", types.SimpleNamespace(GPU=gpu))
    monkeypatch.setattr(service, "is_zero_gpu", lambda: True)
    monkeypatch.setattr(service, "_LONG_S", 3)
    monkeypatch.setattr(zerogpu, "_SLOW_S", 0)
    monkeypatch.setattr(zerogpu.ZeroGpu, "_pace", lambda *_: 1)
    monkeypatch.setattr(zerogpu, "ModelCache", lambda settings, device: ModelCache(settings, "cpu"))
    with launched(Page(Settings(["pig-valence", "pig-context"]))) as url, chromium(pig_file) as browser:
        page = browser.new_page()
        page.goto(url)
        page.wait_for_selector("#uaf[data-ready]")
        page.set_input_files("#audio-file", write_wav(tmp_path / "short.wav", np.zeros(32_000)))
        expect(page.locator("#headline")).to_have_text("No call heard")
        assert not routes
        page.route("**/queue/join*", lambda route: route.fulfill(status=503, json={}), times=1)
        page.set_input_files("#audio-file", pig_file)
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#others")).to_contain_text("Pig calls")
    assert len(routes) > 1 and set(routes) == {"/gradio_api/queue/join"}

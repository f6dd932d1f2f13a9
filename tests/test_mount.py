"""`demo`, mounted in someone's FastAPI site as the manual shows."""

import re
import shutil
import sys

import gradio
import httpx
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from gradio_client import Client, handle_file
from playwright.sync_api import sync_playwright

from tests.helpers import ROOT, serving
from uaf import UafError
from uaf.web.server import Page
from uaf.web.settings import Settings


def test_the_page_works_below_a_path_of_another_site(pig_file, tmp_path):
    manual = (ROOT / "docs" / "page.md").read_text()
    site = re.search(r"```python\n(from fastapi .*?)```", manual, re.DOTALL)[1]
    ending = """
import os, uvicorn
site.get("/uaf/setup")(lambda: "the site's own")
uvicorn.run(site, port=int(os.environ["GRADIO_SERVER_PORT"]), log_level="warning")
"""
    environment = {"UAF_MODELS": "pig-valence", "GRADIO_TEMP_DIR": str(tmp_path)}
    with (
        serving(sys.executable, "-c", site + ending, env=environment) as url,
        sync_playwright() as playwright,
    ):
        assert httpx.get(f"{url}/uaf/setup").json() == "the site's own"
        assert Client(f"{url}/animals/").predict(audio=handle_file(pig_file), api_name="/predict")["label"]
        (upload,) = tmp_path.rglob("pig.wav")
        assert httpx.get(f"{url}/animals/gradio_api/file={upload}").status_code == 403
        page, outside = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("response", lambda reply: reply.status == 404 and outside.append(reply.url))
        page.goto(f"{url}/animals")
        page.wait_for_selector("#uaf[data-ready]")
        page.set_input_files("#audio-file", pig_file)
        page.wait_for_selector("#uaf:is([data-state=ok], [data-state=unsure]) .js-plotly-plot")
        assert not [each for each in outside if "uaf/" in each or "gradio_api" in each]
    assert not list(tmp_path.rglob("pig.wav"))


def test_a_login_guards_the_pages_own_routes():
    demo = Page(Settings(["pig-valence"]))
    site = TestClient(
        demo.mount(FastAPI(), "/a", auth_dependency=lambda request: request.headers.get("user"))
    )
    for user, status in (({}, 401), ({"user": "keeper"}, 200)):
        assert site.get("/a/uaf/setup", headers=user).status_code == status
        assert (
            site.post("/a/gradio_api/upload", headers=user, files={"files": b"sound"}).status_code == status
        )


def test_files_come_in_by_the_upload_route_alone(pig_file):
    with TestClient(Page(Settings(["pig-valence"])).mount(FastAPI(), "/a")) as site:
        for route in ("component_server", "process_recording"):
            assert site.post(f"/a/gradio_api/{route}", files={"video": b"sound"}).status_code == 415
        audio = {"path": str(pig_file), "meta": {"_type": "gradio.FileData"}}
        (record,) = site.post("/a/gradio_api/run/predict", json={"data": [audio, *[None] * 7]}).json()["data"]
    assert record["error"].startswith("Upload the file itself")


def test_mounting_it_without_its_limits_is_refused():
    site = gradio.mount_gradio_app(FastAPI(), Page(Settings(["pig-valence"])), "/a")
    with pytest.raises(UafError, match=r"demo\.mount"), TestClient(site):
        pass

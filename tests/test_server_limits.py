"""What keeps one visitor from costing the others: uploads, photos, long recordings and a failing Hub."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import av
import httpx
import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from starlette.applications import Starlette
from starlette.routing import Route

import uaf
from tests.helpers import ROOT, write_photo
from tests.test_hub import altered
from uaf.checkpoint import untrusted
from uaf.frontends import pretrained
from uaf.hub.ids import without_address
from uaf.signal.decode import Clip, Recording
from uaf.signal.photo import read_photo
from uaf.web import model_cache, uploads
from uaf.web.lanes import BUSY, Lane
from uaf.web.model_cache import ModelCache
from uaf.web.routes import server_functions
from uaf.web.service import FAILED, Service
from uaf.web.settings import Settings

NOTHING = (None, None)


@pytest.fixture
def store(monkeypatch, tmp_path):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    return uploads.Uploads()


@pytest.fixture
def service(store):
    return Service(Settings(["pig-valence"]))


@pytest.fixture
def models(hub):
    yield ModelCache(Settings(["pig-valence"]), "cpu")
    hub.faults.clear()


async def post(store, **request):
    app = Starlette(routes=[Route("/", store.receive, methods=["POST"])])
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
        return await client.post("http://127.0.0.1/", **request)


async def post_half(store, size, sent):
    async def body():
        yield b'--x\r\nContent-Disposition: form-data; name="files"; filename="a.wav"\r\n\r\n' + bytes(size)
        sent.set()
        await asyncio.sleep(60)

    return await post(store, content=body(), headers={"content-type": "multipart/form-data; boundary=x"})


def stored(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("given", "kept"), [("ブタ 1.wav", "ブタ 1.wav"), ("../../a.wav", "a.wav"), ("..", "file")]
)
def test_an_upload_is_found_by_a_reference_that_names_no_file(store, given, kept):
    (reference,) = asyncio.run(post(store, files={"files": (given, b"sound")})).json()
    assert store.find(reference).name == kept and store.find({"path": reference}).read_bytes() == b"sound"
    assert str(store.root) not in reference


def test_unfinished_uploads_count_against_the_cap_and_leave_nothing(store, monkeypatch, tmp_path):
    for name, value in {"_MOST_BYTES": 10_000, "_MOST_REQUEST_BYTES": 4_500, "_STALLED_S": 1}.items():
        monkeypatch.setattr(uploads, name, value)

    async def visit():
        assert (await post(store, files={"files": bytes(5_000)})).status_code == 413
        assert (await post(store, content=b"no form")).status_code == 400
        for _ in range(4):
            assert (await post(store, files={"files": bytes(3_000)})).is_success
            assert stored(tmp_path) <= 10_000
        stalled = asyncio.create_task(post_half(store, 4_000, sent := asyncio.Event()))
        await sent.wait()
        assert stored(tmp_path) == 3_000
        assert (await post(store, files={"files": bytes(3_000)})).status_code == 503
        assert (await stalled).status_code == 400 and stored(tmp_path) == 3_000
        assert (await post(store, files={"files": bytes(3_000)})).is_success

    asyncio.run(visit())


def test_a_recording_that_states_no_length_is_known_to_be_long(service):
    path = service.uploads.folder / "token" / "live.webm"
    path.parent.mkdir()
    with av.open(str(path), "w", options={"live": "1"}) as container:
        stream = container.add_stream("libopus", 8_000, layout="mono", options={"compression_level": "0"})
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 130 * 8_000), np.int16), "s16", "mono")
        frame.sample_rate = 8_000
        container.mux(stream.encode(frame) + stream.encode())
    assert Recording(Clip(path)).probe() is None
    service.long = Lane(1, 0)
    assert service.long.run(lambda: service.predict(str(path), None, None, NOTHING))["error"] == BUSY


def test_a_fault_of_ours_is_one_sentence_and_is_logged(service, monkeypatch, caplog):
    monkeypatch.setattr(service.models, "get", lambda name: {}["a secret"])
    record = service.predict("example:synthetic-pig", None, None, NOTHING)
    assert (record["status"], record["error"]) == ("error", FAILED) and "a secret" in caplog.text
    on_the_page = server_functions(service)[0]({"audio": "example:synthetic-pig"})
    assert json.loads(on_the_page.body) == {"error": {"code": "library.failed"}}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's record of peak memory")
def test_a_large_photo_is_held_in_memory_once(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.new("RGBA", (6_000, 5_000)).save(tmp_path / "a.png", compress_level=1, exif=tags)
    script = """
import re, sys, pathlib
from uaf.signal.photo import read_photo
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
read_photo(pathlib.Path(sys.argv[1]))
print(peak() - before)
"""
    kilobytes = int(subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.png"], cwd=ROOT))
    assert kilobytes < 1.5 * 120_000


@pytest.mark.parametrize(("name", "orientation"), [("a.png", 5), ("a.tif", 6), ("a.jpg", 8)])
def test_a_photo_read_in_strips_is_the_same_picture(tmp_path, name, orientation):
    colours = np.random.default_rng(0).integers(0, 255, (6, 9, 3), np.uint8)
    picture, tags = Image.fromarray(colours).resize((2_901, 1_003)), Image.Exif()
    tags[0x0112] = picture.getexif()[0x0112] = orientation
    picture.save(tmp_path / name, exif=tags)
    read = read_photo(tmp_path / name)
    expected = ImageOps.exif_transpose(picture).resize(read.size)
    assert read.height == 1_400 and np.abs(np.asarray(read, float) - np.asarray(expected)).mean() < 1.5


def test_first_photos_at_once_load_one_encoder_and_hold_up_no_sound(store, monkeypatch):
    loads, started, finish = [], threading.Event(), threading.Event()

    @pretrained.load_once
    def load(name, device):
        loads.append(name)
        started.set()
        assert finish.wait(60)
        return lambda pixels: torch.ones(len(pixels), spec.size)

    monkeypatch.setattr("uaf.frontends.photo.frozen_photo_encoder", load)
    service = Service(Settings(["garden-birds"]))
    spec = service.models.get(None).config.network.streams["photo"].features
    (service.uploads.folder / "token").mkdir()
    photo = str(write_photo(service.uploads.folder / "token" / "a.png", "hungry", np.random.default_rng(0)))
    with ThreadPoolExecutor(3) as pool:
        seen = [pool.submit(service.predict, None, None, photo, NOTHING) for _ in range(2)]
        assert started.wait(60)
        other = pool.submit(load, spec.model, service.models.get(None).encoder.device)
        heard = service.predict("example:synthetic-bird", None, None, NOTHING)
        finish.set()
    assert [record["error"] for record in (heard, *(each.result() for each in seen))] == [None] * 3
    assert other.result() and loads == [spec.model]


@pytest.mark.parametrize("stage", ["stalled/revision", "stalled/resolve"])
def test_a_stalled_hub_request_ends_and_holds_up_no_other_model(hub, models, monkeypatch, stage):
    for name in ("stalled", "prompt"):
        hub.add(f"tests/{name}", altered({}))
    hub.faults[stage] = release = threading.Event()
    with ThreadPoolExecutor(2) as pool:
        waiting = [pool.submit(models.get, "tests/stalled") for _ in range(2)]
        assert models.get("tests/prompt").name.startswith("tests/prompt@")
        release.set()
    assert waiting[0].result() is waiting[1].result()
    monkeypatch.setattr(untrusted, "_TIMEOUT_S", 0.2)
    hub.faults[stage] = threading.Event()
    with pytest.raises(uaf.ModelError, match="did not answer in time"):
        models.get("tests/stalled@main")


@pytest.mark.parametrize("stage", ["limited/revision", "limited/resolve"])
def test_a_rate_limit_is_named_and_not_waited_out(hub, models, stage):
    hub.add("tests/limited", altered({}))
    hub.faults[stage] = 429
    with pytest.raises(uaf.ModelError, match="too many requests"):
        models.get("tests/limited")


def test_the_library_names_a_rate_limit_too(hub, models):
    hub.faults["tests/crowded"] = 429
    with pytest.raises(uaf.ModelError, match="too many requests"):
        uaf.load("tests/crowded")


def test_a_visitors_model_follows_the_hub(hub, models, monkeypatch):
    hub.add("tests/changing", altered({}))
    first = models.get("https://huggingface.co/tests/changing")
    monkeypatch.setattr(model_cache, "_FRESH_S", 0)
    assert models.get("tests/changing") is first
    commit = hub.add("tests/changing", altered({"about": {"title": "Second"}}))
    hub.faults["tests/changing"] = 503
    assert models.get("tests/changing") is first
    hub.faults.clear()
    assert models.get("tests/changing").name == f"tests/changing@{commit}"
    hub.repos["model", "tests/changing"].private = True
    with pytest.raises(uaf.ModelError, match="private"):
        models.get("tests/changing")


@pytest.mark.parametrize(
    ("pasted", "name"),
    [
        ("https://huggingface.co/owner/name", "owner/name"),
        ("hf.co/owner/name/?library=uaf", "owner/name"),
        ("https://huggingface.co/owner/name/tree/refs%2Fpr%2F1", "owner/name@refs/pr/1"),
        ("https://huggingface.co/spaces/owner/name", None),
        ("https://huggingface.co.invalid/owner/name", None),
    ],
)
def test_a_pasted_address_is_a_hub_id(pasted, name):
    assert without_address(pasted) == (name or pasted)

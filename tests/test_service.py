"""The server's guards, without a browser."""

import pickle
import sys
import time
import types

import gradio
import httpx
import numpy as np
import pytest

from tests.helpers import write_wav
from uaf.web import zerogpu
from uaf.web.lanes import BUSY, Lane
from uaf.web.model_cache import ModelCache
from uaf.web.service import Service
from uaf.web.settings import KEEP_MINUTES, Settings

NOTHING = (None, None)


@pytest.fixture
def service(monkeypatch, tmp_path):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    return Service(Settings(["pig-context"]))


def uploaded(service, samples, rate=32_000):
    return str(write_wav(service.uploads.folder / "hash" / "call.flac", samples, rate))


def test_uploads_are_deleted_with_their_folders(service, pig_sound):
    path = uploaded(service, pig_sound)
    service.uploads.sweep(time.time() + 60)
    assert service.predict(path, None, None, NOTHING)["label"]
    service.uploads.sweep(time.time() + 60 * KEEP_MINUTES)
    assert not list(service.uploads.folder.iterdir())
    assert "deleted after" in service.predict(path, None, None, NOTHING)["error"]


def test_server_paths_and_overlong_recordings_are_refused(service, pig_file):
    for path in (pig_file, service.uploads.folder / ".." / "synthetic-pig.wav"):
        assert "does not fetch" in service.predict(str(path), None, None, NOTHING)["error"]
    long = uploaded(service, np.zeros(3700 * 1000, np.int16), 1000)
    assert "limit of 60 minutes" in service.predict(long, None, None, NOTHING)["error"]


def test_a_full_lane_is_polite_and_spares_the_other(service, pig_sound):
    service.long = Lane(1, 0)

    def ask(samples, rate):
        return service.predict(uploaded(service, samples, rate), None, None, NOTHING)

    short, long = service.long.run(lambda: (ask(pig_sound, 32_000), ask(np.zeros(200_000), 1000)))
    assert short["label"] and long["error"] == BUSY


@pytest.mark.parametrize("refusal", [gradio.Error("quota"), RuntimeError("queue"), httpx.ReadTimeout("slow")])
def test_zero_gpu_is_asked_for_slow_work_only_and_may_refuse(service, pig_sound, monkeypatch, refusal):
    asked, quota = [], [1]

    def gpu(duration):
        def wrap(function):
            def across_a_fork(*arguments):
                asked.append(duration)
                if not quota:
                    raise refusal
                quota.pop()
                return pickle.loads(pickle.dumps(function(*pickle.loads(pickle.dumps(arguments)))))

            return across_a_fork

        return wrap

    monkeypatch.setitem(sys.modules, "spaces", types.SimpleNamespace(GPU=gpu))
    monkeypatch.setattr(zerogpu, "ModelCache", lambda settings, device: ModelCache(settings, "cpu"))
    service.gpu = zerogpu.ZeroGpu(service.settings, service.uploads.root)
    long = uploaded(service, np.pad(pig_sound, (0, 130 * 32_000)))
    on_cpu = service.analyse(None, long, None)
    monkeypatch.setattr(zerogpu, "_SLOW_S", 0)
    service.analyse(None, "example:synthetic-pig", None)
    service.sweep(None, "example:synthetic-pig", None, None, None)
    assert not asked
    lent, refused = (service.analyse(None, long, None) for _ in range(2))
    assert len(asked) == 2 and lent == refused == on_cpu

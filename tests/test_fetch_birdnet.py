"""`uaf fetch birdnet` against a loopback server, and `scripts/app` when it fails."""

import hashlib
import os
import shutil
import subprocess
import zipfile

import pytest
from typer.testing import CliRunner

from tests.helpers import ROOT, free_port
from tests.sites import serving_folder
from uaf import UafError
from uaf.birdnet import download, files
from uaf.cli import app

WANTED = {
    "meta-model.tflite": b"range",
    "labels/en_us.txt": b"Pica pica_Eurasian Magpie",
    "labels/de.txt": b"Pica pica_Elster",
    "audio-model.tflite": b"sound" * 50_000,
}
UNWANTED = ("../beside.txt", "labels/../../beside.txt", "labels/deep/de.txt", "run.py")


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """The makers' file, in small."""
    path = tmp_path / "site" / "birdnet.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as zipped:
        for name, content in (WANTED | dict.fromkeys(UNWANTED, b"other")).items():
            zipped.writestr(name, content)
    for name in ("UAF_NO_FETCH", files.VARIABLE):
        monkeypatch.delenv(name, raising=False)
    for module in (download, files):
        monkeypatch.setattr(module, "fetch_folder", lambda: tmp_path / "cache" / "birdnet")
    monkeypatch.setattr(download, "BYTES", path.stat().st_size)
    monkeypatch.setattr(download, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setattr(download, "MEMBERS", {name: len(WANTED[name]) for name in download.MEMBERS})
    with serving_folder(path.parent) as url:
        monkeypatch.setattr(download, "URL", f"{url}/birdnet.zip")
        yield path


def cached():
    folder = files.fetch_folder()
    found = (each for each in folder.parent.rglob("*") if each.is_file() and each.suffix != ".lock")
    return {os.path.relpath(each, folder): each.read_bytes() for each in found}


def test_only_the_named_files_are_unpacked_once_with_the_licence_in_view(archive):
    said = CliRunner().invoke(app, ["fetch", "birdnet"]).output
    assert said.index("CC BY-NC-SA 4.0") < said.index("Fetching")
    assert cached() == WANTED and files.find_files().translated_labels("de")
    archive.unlink()
    assert download.fetch() == files.fetch_folder()


def test_a_damaged_file_or_a_killed_run_is_mended(archive):
    folder = download.fetch()
    (folder / "meta-model.tflite").write_bytes(b"ran")
    (folder / ".partial").mkdir()
    (folder / ".partial" / "tmp1234").write_bytes(b"half")
    download.fetch()
    assert cached() == WANTED


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        (lambda content: content[:-1], r"only [\d,]+ of"),
        (lambda content: content * 2, "larger than"),
        (lambda content: content[::-1], "not the one"),
        (None, "HTTP 404"),
    ],
)
def test_a_wrong_file_leaves_nothing(archive, served, cause):
    archive.write_bytes(served(archive.read_bytes())) if served else archive.unlink()
    with pytest.raises(UafError, match=cause):
        download.fetch()
    assert not cached() and not files.is_available()


def test_unpacking_that_breaks_off_is_not_taken_for_whole(archive, monkeypatch):
    extract = zipfile.ZipFile.extract

    def until_the_disk_is_full(zipped, name, folder):
        if name == files.RANGE_MODEL:
            raise OSError(28, "No space left on device")
        return extract(zipped, name, folder)

    monkeypatch.setattr(zipfile.ZipFile, "extract", until_the_disk_is_full)
    with pytest.raises(OSError, match="No space"):
        download.fetch()
    assert files.SOUND_MODEL not in cached() and not files.is_available()


def test_nothing_is_fetched_when_told_so_or_with_a_copy_of_ones_own(archive, monkeypatch, tmp_path):
    monkeypatch.setenv("UAF_NO_FETCH", "1")
    with pytest.raises(UafError, match="UAF_NO_FETCH is set"):
        download.fetch()
    monkeypatch.delenv("UAF_NO_FETCH")
    zipfile.ZipFile(archive).extractall(tmp_path / "own", WANTED)
    monkeypatch.setenv(files.VARIABLE, str(tmp_path / "own" / files.SOUND_MODEL))
    assert "your own copy" in CliRunner().invoke(app, ["fetch", "birdnet"]).output
    assert not cached()


def test_a_space_goes_without_if_the_server_is_slow_or_gone(archive, monkeypatch, capsys):
    monkeypatch.setattr(download, "_AT_START_S", 0)
    download.fetch_or_go_without()
    assert "takes more than" in capsys.readouterr().err
    monkeypatch.setattr(download, "URL", f"http://127.0.0.1:{free_port()}/birdnet.zip")
    download.fetch_or_go_without()
    assert "the connection failed" in capsys.readouterr().err and not cached()


@pytest.mark.parametrize("failing", ["nothing", "setup birdnet", "fetch birdnet", "fetch examples"])
def test_the_page_starts_whichever_step_fails(tmp_path, failing):
    for name in ("scripts/setup", ".venv/bin/python"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f'#!/bin/bash\necho "${{0##*/}} $*"\n[[ "$0 $*" != *"{failing}" ]]\n')
        (tmp_path / name).chmod(0o755)
    script = shutil.copy(ROOT / "scripts" / "app", tmp_path / "scripts")
    done = subprocess.run(["bash", script, "--port", "1"], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("setup birdnet") and done.stdout.endswith("app.py --port 1\n")
    assert ("fetch birdnet" in done.stdout) == (failing != "setup birdnet")
    assert ("without world-birds" in done.stderr) == failing.endswith("birdnet")

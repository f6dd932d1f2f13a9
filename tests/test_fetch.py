"""`uaf fetch examples`, against a loopback server."""

import hashlib
import re

import pytest
from typer.testing import CliRunner

from tests.helpers import DATA, free_port, needs_data, write_table
from tests.sites import serving_folder
from uaf import UafError
from uaf.cli import app
from uaf.web import real_examples

FILES = {"a.wav": b"first", "b.wav": b"second", "c.jpg": b"third"}


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    folder.mkdir()
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    monkeypatch.delenv("UAF_NO_FETCH", raising=False)
    monkeypatch.setattr(real_examples, "cache_folder", lambda: tmp_path / "cache")
    with serving_folder(folder) as url:
        rows = [
            {"file": name, "url": f"{url}/{name}", "sha256": hashlib.sha256(content).hexdigest()}
            for name, content in FILES.items()
        ]
        monkeypatch.setattr(real_examples, "LIST", write_table(tmp_path / "list.csv", rows))
        yield folder


def test_files_are_fetched_once_and_again_if_damaged(site):
    assert "3 of 3 examples" in CliRunner().invoke(app, ["fetch", "examples"]).output
    (site / "a.wav").unlink()
    (real_examples.cache_folder() / "b.wav").write_bytes(b"sec")
    assert [path.name for path in real_examples.verified()] == ["a.wav", "c.jpg"]
    assert {path.name: path.read_bytes() for path in real_examples.fetch()} == FILES


def test_a_missing_or_changed_file_is_named_and_spares_the_others(site):
    (site / "a.wav").unlink()
    (site / "b.wav").write_bytes(b"swapped")
    with pytest.raises(UafError, match=r"a.wav \(HTTP 404\), b.wav \(its content has changed\)"):
        real_examples.fetch()
    assert [path.name for path in real_examples.cache_folder().iterdir()] == ["c.jpg"]


def test_nothing_is_fetched_when_told_so_or_with_no_server(site, monkeypatch):
    monkeypatch.setenv("UAF_NO_FETCH", "1")
    assert real_examples.fetch() == []
    monkeypatch.delenv("UAF_NO_FETCH")
    real_examples.LIST.write_text(re.sub(r":\d+/", f":{free_port()}/", real_examples.LIST.read_text()))
    with pytest.raises(UafError, match="cannot be reached"):
        real_examples.fetch()


@needs_data
def test_the_list_matches_the_real_files():
    assert len(real_examples.verified(DATA / "examples")) == len(real_examples.listed())

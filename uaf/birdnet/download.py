"""The one download of BirdNET's files, from their makers. UAF holds none of them."""

import os
import re
import shutil
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import pooch
from filelock import FileLock

from uaf.birdnet.files import CREDIT, ENGLISH, LABELS, RANGE_MODEL, SOUND_MODEL, VARIABLE, fetch_folder
from uaf.errors import UafError
from uaf.fetching import is_forbidden
from uaf.progress import bar, say

URL = "https://zenodo.org/records/15050749/files/BirdNET_v2.4_tflite.zip"
BYTES, SHA256 = 76_822_925, "31377e128d86fe7b65fa91b206b8804bad1cd934e624bbe6e7c1788170c95e57"
MEMBERS = {RANGE_MODEL: 29_526_096, f"{LABELS}/{ENGLISH}.txt": 259_740, SOUND_MODEL: 51_726_412}  # in bytes
SOUND_SHA256 = "55f3e4055b1a13bfa9a2452731d0d34f6a02d6b775a334362665892794165e4c"
LICENCE = "https://creativecommons.org/licenses/by-nc-sa/4.0/"
_TRANSLATION = re.compile(rf"{LABELS}/\w+\.txt", re.ASCII)
_SILENCE_S = 30
_AT_START_S = 600  # a Space that takes 30 minutes to start is stopped


def fetch(most_seconds: float = float("inf")) -> Path:
    """The folder of BirdNET's files. They are downloaded unless it holds them whole."""
    folder = fetch_folder()
    say(f"{CREDIT}. Its licence: {LICENCE}")
    if _is_whole(folder):
        return folder
    if is_forbidden():
        raise UafError("BirdNET was not fetched, because UAF_NO_FETCH is set.")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if not _is_whole(folder):  # another process may just have fetched it
            partial = folder / ".partial"
            shutil.rmtree(partial, ignore_errors=True)  # left by a run that was killed
            try:
                _unpack(_download(partial, most_seconds), folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder


def fetch_or_go_without() -> None:
    """What a deployed Space runs as it starts."""
    try:
        if not os.environ.get(VARIABLE):
            fetch(_AT_START_S)
    except (UafError, OSError) as error:
        say(f"The page carries on without BirdNET. {error}")


def _is_whole(folder: Path) -> bool:
    files = {folder / name: size for name, size in MEMBERS.items()}
    return all(file.is_file() and file.stat().st_size == size for file, size in files.items())


def _download(folder: Path, most_seconds: float) -> Path:
    say(f"Fetching {BYTES / 1e6:.0f} MB from {URL}")
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(URL, SHA256, "birdnet.zip", folder, downloader=_downloader(most_seconds)))
    except OSError as error:
        if error.errno:  # the cache cannot be written
            raise
        response = getattr(error, "response", None)
        cause = "the connection failed" if response is None else f"HTTP {response.status_code}"
    except ValueError:
        cause = "the file is not the one that its makers published"
    raise _failure(cause)


def _downloader(most_seconds: float) -> Callable[[str, str, object], None]:
    """Pooch's own, with progress and an end to a file that is too large or too slow."""

    def download(url: str, path: str, _: object) -> None:
        deadline = time.monotonic() + most_seconds
        with open(path, "wb") as file, bar() as progress:
            task = progress.add_task("Megabytes", total=round(BYTES / 1e6))

            def write(piece: bytes) -> None:
                file.write(piece)
                progress.update(task, completed=file.tell() / 1e6)
                if file.tell() > BYTES:
                    raise _failure(f"the file is larger than the {BYTES:,} bytes expected")
                if time.monotonic() > deadline:
                    raise _failure(f"it takes more than {most_seconds:g} s")

            output = SimpleNamespace(write=write, flush=file.flush)
            pooch.HTTPDownloader(timeout=_SILENCE_S, chunk_size=1 << 16)(url, output, None)
            if file.tell() < BYTES:
                raise _failure(f"only {file.tell():,} of {BYTES:,} bytes came")

    return download


def _unpack(archive: Path, folder: Path) -> None:
    """Each file takes its place in one step. The sound model comes last, as it marks the folder as filled."""
    (folder / SOUND_MODEL).unlink(missing_ok=True)
    (folder / LABELS).mkdir(exist_ok=True)
    with zipfile.ZipFile(archive) as zipped:
        sizes = {each.filename: each.file_size for each in zipped.infolist()}
        if lacking := [name for name, size in MEMBERS.items() if sizes.get(name) != size]:
            raise _failure(f"the file lacks {lacking[0]}")
        for name in [*filter(_TRANSLATION.fullmatch, sizes), *MEMBERS]:
            Path(zipped.extract(name, archive.parent)).replace(folder / name)


def _failure(cause: str) -> UafError:
    return UafError(f"BirdNET could not be fetched ({cause}): run `uaf fetch birdnet` to try again.")

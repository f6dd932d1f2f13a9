"""Visitors' files: in a private folder, never served back, and deleted soon after their last use."""

import asyncio
import atexit
import contextlib
import os
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import AsyncGenerator
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from gradio_client.utils import strip_invalid_filename_characters
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from uaf.errors import InputError
from uaf.web.lanes import BUSY
from uaf.web.settings import KEEP_MINUTES, MAX_FILE_MB

_SWEEP_EVERY_S = 20
_STALLED_S = 60
_MOST_REQUEST_BYTES = MAX_FILE_MB * 1_000_000 + 10_000  # with the form around the file
_MOST_BYTES = 20 * MAX_FILE_MB * 1_000_000


class Uploads:
    """Takes the place of Gradio's upload route, which keeps what an interrupted upload had sent."""

    def __init__(self) -> None:
        parent = Path(os.environ.get("GRADIO_TEMP_DIR") or tempfile.gettempdir())
        parent.mkdir(parents=True, exist_ok=True)
        self.root = Path(tempfile.mkdtemp(prefix="uaf-", dir=parent)).resolve()
        self.folder = self.root / "uploads"
        self.folder.mkdir()
        self._stored = self._arriving = 0  # bytes
        self._storing = threading.Lock()
        atexit.register(shutil.rmtree, self.root, ignore_errors=True)
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    async def receive(self, request: Request) -> Response:
        """A reference for each file of a form. Until the form is whole, its files have no name on disk."""
        received = 0

        async def pieces() -> AsyncGenerator[bytes, None]:
            nonlocal received
            stream = request.stream()
            while piece := await asyncio.wait_for(anext(stream), _STALLED_S):
                received += len(piece)
                self._arriving += len(piece)
                if received > _MOST_REQUEST_BYTES:
                    raise HTTPException(413, f"The file is larger than the limit of {MAX_FILE_MB} MB.")
                if self._arriving > _MOST_BYTES / 2:
                    raise HTTPException(503, BUSY)
                if self._stored + self._arriving > _MOST_BYTES:
                    await run_in_threadpool(self.sweep, time.time())
                yield piece

        try:
            form = await MultiPartParser(request.headers, pieces(), max_files=10, max_fields=10).parse()
            files = [each for each in form.getlist("files") if isinstance(each, UploadFile)]
            return JSONResponse(
                [await run_in_threadpool(self._add, each.filename, each.file) for each in files]
            )
        except (MultiPartException, KeyError, ClientDisconnect, TimeoutError):
            raise HTTPException(400, "The upload is not a whole multipart form.") from None
        finally:
            self._arriving -= received

    def _add(self, name: str | None, content: BinaryIO) -> str:
        name = strip_invalid_filename_characters(PureWindowsPath(name or "").name.rstrip("."))
        path = self.folder / secrets.token_hex(16) / name
        path.parent.mkdir()
        with content, path.open("wb") as file:
            shutil.copyfileobj(content, file, 1 << 20)
            with self._storing:
                self._stored += file.tell()
        return f"/{path.relative_to(self.root).as_posix()}"

    def find(self, reference: object) -> Path | None:
        """The upload that a reference, or Gradio's record of a file, stands for."""
        if not reference:
            return None
        given = str(reference.get("path") if isinstance(reference, dict) else reference)
        named = Path(given.replace("\0", ""))
        if "://" in given or named.parent.parent.name != self.folder.name or ".." in named.parts[-2:]:
            raise InputError("Upload the file itself: this server does not fetch addresses or read paths.")
        path = self.folder / named.parent.name / named.name
        try:
            os.utime(path)
        except (OSError, UnicodeError):
            raise InputError(
                f"Uploads are deleted after {KEEP_MINUTES} minutes: please choose the file again."
            ) from None
        return path

    def sweep(self, now: float) -> None:
        """Delete what is past its time, and the oldest files if there are too many."""
        with self._storing:
            files = []
            for path in self.folder.glob("*/*"):
                with contextlib.suppress(OSError):
                    status = path.stat()
                    files.append((status.st_mtime, status.st_size, path))
            self._stored, total = 0, self._arriving
            for used, size, path in sorted(files, reverse=True):
                total += size
                if now - used > 60 * KEEP_MINUTES - _SWEEP_EVERY_S or total > _MOST_BYTES:
                    shutil.rmtree(path.parent, ignore_errors=True)
                else:
                    self._stored += size

    def _keep_sweeping(self) -> None:
        while True:
            time.sleep(_SWEEP_EVERY_S)
            self.sweep(time.time())

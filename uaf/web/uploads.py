"""Visitors' files: in a private folder, never served back, and deleted soon after their last use."""

import atexit
import contextlib
import os
import shutil
import tempfile
import threading
import time
from pathlib import Path

from uaf.errors import InputError
from uaf.web.settings import KEEP_MINUTES, MAX_FILE_MB

_SWEEP_EVERY_S = 20
_MOST_BYTES = 20 * MAX_FILE_MB * 1_000_000


class Uploads:
    """Make this before any Gradio object, for it tells Gradio where to put files."""

    def __init__(self) -> None:
        parent = Path(os.environ.get("GRADIO_TEMP_DIR") or tempfile.gettempdir())
        parent.mkdir(parents=True, exist_ok=True)
        self.root = Path(tempfile.mkdtemp(prefix="uaf-", dir=parent)).resolve()
        self.folder = self.root / "uploads"
        self.folder.mkdir()
        os.environ["GRADIO_TEMP_DIR"] = str(self.folder)
        atexit.register(shutil.rmtree, self.root, ignore_errors=True)
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    def find(self, reference: object) -> Path | None:
        """The upload that a path, or Gradio's record of a file, refers to."""
        if not reference:
            return None
        given = str(reference.get("path") if isinstance(reference, dict) else reference)
        path = Path(os.path.realpath(given.replace("\0", "")))
        if not path.is_relative_to(self.folder):
            raise InputError("Upload the file itself: this server does not fetch addresses or read paths.")
        try:
            os.utime(path)
        except OSError:
            raise InputError(
                f"Uploads are deleted after {KEEP_MINUTES} minutes: please choose the file again."
            ) from None
        return path

    def sweep(self, now: float) -> None:
        """Delete what is past its time, and the oldest files if there are too many."""
        files = []
        for path in self.folder.glob("*/*"):
            with contextlib.suppress(OSError):
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        total = 0
        for used, size, path in sorted(files, reverse=True):
            total += size
            if now - used > 60 * KEEP_MINUTES - _SWEEP_EVERY_S or total > _MOST_BYTES:
                with contextlib.suppress(OSError):
                    path.unlink()
                    path.parent.rmdir()

    def _keep_sweeping(self) -> None:
        while True:
            time.sleep(_SWEEP_EVERY_S)
            self.sweep(time.time())

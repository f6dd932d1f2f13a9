"""One run at a time in a file or folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from uaf.errors import InputError


@contextmanager
def exclusive(file: Path, refusal: str) -> Iterator[None]:
    """Hold the lock `file`, or refuse at once if another run does."""
    lock = FileLock(file, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(refusal) from None
    try:
        yield
    finally:
        lock.release()
        file.unlink(missing_ok=True)

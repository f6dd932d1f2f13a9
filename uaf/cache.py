"""Keys for what is cached on disk. They change with the code that computes it."""

import hashlib
from functools import cache
from pathlib import Path

_COMPUTING = ("signal", "birdnet", "frontends", "nn", "checkpoint", "predict", "train")


def cache_key(*parts: object) -> str:
    return hashlib.sha256(repr((_code(), parts)).encode()).hexdigest()[:20]


@cache
def _code() -> str:
    files = (
        file for package in _COMPUTING for file in sorted(Path(__file__).with_name(package).glob("*.py"))
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()

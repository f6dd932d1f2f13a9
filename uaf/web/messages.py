"""What the server says to the page: codes with values, which the browser words from a catalogue."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

Message = dict[str, Any]
LOCALES = Path(__file__).parent / "static" / "locales"


def message(code: str, /, **values: Any) -> Message:
    return {"code": code, **values}


def text(english: str) -> Message:
    """A model's or an example's own words: translated if a catalogue knows them, else shown as they are."""
    return {"text": english}


def from_library(sentence: str) -> Message:
    """An error or a note of the library, under the code whose English wording it has."""
    for code, pattern in _library_patterns().items():
        if found := pattern.fullmatch(sentence):
            return message(code, **found.groupdict())
    return text(sentence)


@cache
def catalogues() -> dict[str, dict[str, Any]]:
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(LOCALES.glob("*.json"))}


def languages() -> dict[str, str]:
    """Each language's code, and its name for itself."""
    return {code: catalogue["name"] for code, catalogue in catalogues().items()}


@cache
def _library_patterns() -> dict[str, re.Pattern[str]]:
    return {
        code: re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>.{1,300})", re.escape(template)), re.DOTALL)
        for code, template in catalogues()["en"]["messages"].items()
        if code.startswith("library.")
    }

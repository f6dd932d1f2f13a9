"""Where BirdNET's files are. Nothing here downloads them, or imports torch."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pooch

from uaf.errors import ModelError

VARIABLE = "UAF_BIRDNET"
SOUND_MODEL, RANGE_MODEL, LABELS = "audio-model.tflite", "meta-model.tflite", "labels"  # their makers' names
ENGLISH = "en_us"
CREDIT = "BirdNET 2.4 (Cornell Lab of Ornithology and TU Chemnitz; CC BY-NC-SA 4.0, non-commercial)"


@dataclass(frozen=True)
class BirdnetFiles:
    sound_model: Path
    range_model: Path
    labels: Path  # in English: a line of `Scientific name_Common name` for each class

    def translated_labels(self, language: str) -> Path | None:
        """The same lines with the common names in a language such as `de`, if they are there."""
        return _first(self.sound_model.parent / LABELS, f"{language}.txt")


def fetch_folder() -> Path:
    """The folder that `uaf fetch birdnet` fills."""
    return Path(pooch.os_cache("uaf"), "birdnet-2.4")


def sound_model() -> Path:
    """The file that `UAF_BIRDNET` names, or else the fetched one."""
    if named := os.environ.get(VARIABLE):
        if not os.path.isfile(file := os.path.expanduser(named)):
            raise ModelError(f"{VARIABLE} must name BirdNET's .tflite file, but '{named}' is not a file.")
        return Path(file)
    if not os.path.isfile(fetched := fetch_folder() / SOUND_MODEL):
        raise ModelError(
            "This model listens through BirdNET, whose files are not here: "
            f"run `uaf fetch birdnet`, or set {VARIABLE} to the path of its .tflite file."
        )
    return fetched


def find_files() -> BirdnetFiles:
    """All that `world-birds` needs, or a `ModelError` that says how to get it."""
    sound = sound_model()
    ranges = _first(sound.parent, RANGE_MODEL, "*MData*V2_*.tflite", "*MData*.tflite")
    labels = _first(sound.parent, f"{LABELS}/{ENGLISH}.txt", "*Labels.txt")
    if not ranges or not labels:
        lacking = f"range model ({RANGE_MODEL})" if labels else f"labels ({LABELS}/{ENGLISH}.txt)"
        remedy = f"unset {VARIABLE} and run" if os.environ.get(VARIABLE) else "run"
        raise ModelError(f"{sound.name} lacks BirdNET's {lacking} beside it: {remedy} `uaf fetch birdnet`.")
    require_reader()
    return BirdnetFiles(sound, ranges, labels)


def require_reader() -> None:
    if not find_spec("ai_edge_litert"):
        raise ModelError("Reading BirdNET's files needs the `birdnet` extra: pip install '.[birdnet]'.")


def is_available() -> bool:
    try:
        find_files()
    except ModelError:
        return False
    return True


def _first(folder: Path, *patterns: str) -> Path | None:
    """The first pattern's match. Hidden files, such as macOS leaves beside copies, do not count."""
    found = (file for pattern in patterns for file in sorted(folder.glob(pattern)))
    return next((file for file in found if not file.name.startswith(".")), None)

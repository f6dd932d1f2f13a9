"""The examples that are one click away: synthetic ones, and any real ones that the owner offers."""

import os
from dataclasses import dataclass
from pathlib import Path

from uaf.checkpoint.config import Config
from uaf.checkpoint.locate import HUB_ID
from uaf.errors import InputError
from uaf.signal import voices
from uaf.signal.encode import write_audio
from uaf.signal.files import is_photo, is_sound, visible_files

MOST_EXAMPLES = 12  # from one folder
_SYNTHETIC = {
    "pig": ("Synthetic grunts and squeals", voices.pig),
    "cat": ("Synthetic meows", voices.cat),
    "bird": ("Synthetic birdsong", voices.bird),
}


@dataclass(frozen=True)
class Example:
    title: str
    path: Path
    folder: str = ""  # an example in a folder named after a model is offered for that model alone


def example_files(folder: Path) -> list[Path]:
    """The first few recordings and photos of each folder."""
    found: dict[Path, list[Path]] = {}
    for path in visible_files(folder):
        if len(found.setdefault(path.parent, [])) < MOST_EXAMPLES and (is_photo(path) or is_sound(path)):
            found[path.parent].append(path)
    if not any(found.values()):
        raise InputError(f"{folder} holds no recordings or photos to offer as examples.")
    return [path for paths in found.values() for path in paths]


class Examples:
    def __init__(self, source: str | None, scratch: Path) -> None:
        self._all = {
            f"synthetic-{animal}": Example(
                title, write_audio(scratch / f"synthetic-{animal}.wav", make(), voices.RATE)
            )
            for animal, (title, make) in _SYNTHETIC.items()
        }
        for path in _files(source) if source else []:
            name = path.stem if path.stem not in self._all else f"{path.stem}-{len(self._all)}"
            self._all[name] = Example(path.stem.replace("_", " "), path, path.parent.name)

    def find(self, name: str) -> Path:
        if name not in self._all:
            raise InputError("There is no such example.")
        return self._all[name].path

    def offered(self, key: str, config: Config, keys: list[str]) -> list[dict[str, str]]:
        animal = next((each for each in _SYNTHETIC if each in config.about.subject.split()), "pig")
        others = {each.split("/")[-1] for each in keys} - {key.split("/")[-1]}
        offers = [
            {"id": name, "title": example.title, "kind": "photo" if is_photo(example.path) else "audio"}
            for name, example in self._all.items()
            if name == f"synthetic-{animal}" or (example.folder and example.folder not in others)
        ]
        return [each for each in offers if config.network.named(each["kind"])][:MOST_EXAMPLES]  # type: ignore[arg-type]


def _files(source: str) -> list[Path]:
    if os.path.isdir(source):
        return example_files(Path(source).resolve())
    hub_id = HUB_ID.fullmatch(source)
    if not hub_id:
        raise InputError(f"The examples '{source}' are neither a folder nor a data set on the Hub.")
    from uaf.data.parquet import fetch_dataset, media_files

    folder = fetch_dataset(hub_id["repo"], hub_id["revision"])
    return media_files(folder, MOST_EXAMPLES) or example_files(folder)

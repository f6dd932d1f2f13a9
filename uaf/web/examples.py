"""The examples that are one click away: the owner's, the fetched real ones, and synthetic ones."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from uaf.checkpoint.config import Config
from uaf.errors import InputError
from uaf.hub.ids import HUB_ID
from uaf.progress import say
from uaf.signal import voices
from uaf.signal.encode import write_audio
from uaf.signal.files import is_photo, is_sound, visible_files
from uaf.web import real_examples
from uaf.web.animals import animal_of
from uaf.web.example_table import read_rows
from uaf.web.messages import text
from uaf.web.real_examples import Row

MOST_EXAMPLES = 12  # from one folder
_SYNTHETIC = {
    "squeals": ("pig", "Synthetic squeals", voices.squeals),
    "pig": ("pig", "Synthetic grunts and squeals", voices.pig),
    "cat": ("cat", "Synthetic meows", voices.cat),
    "bird": ("bird", "Synthetic birdsong", voices.bird),
}
_NO = ("", "no", "n", "false", "0")


@dataclass(frozen=True)
class Example:
    path: Path
    title: str
    audience: tuple[str, ...] = ()  # the animals, models or labels that it is for; none means all
    truth: tuple[str, ...] = ()
    trained: bool = False
    sound: str = ""  # for a photo: the id of the recording that goes with it
    author: str = ""
    licence: str = ""
    url: str = ""

    def described_by(self, row: Row) -> "Example":
        return replace(
            self,
            title=row["title"] or self.title,
            audience=_parts(row["animal"]) or self.audience,
            truth=_parts(row["truth"]),
            trained=row["trained"].lower() not in _NO,
            author=row["author"],
            licence=row["licence"],
            url=row["url"] if row["url"].startswith(("https://", "http://")) else "",
        )

    def is_for(self, key: str, config: Config) -> bool:
        names = {key, key.split("@")[0].split("/")[-1], animal_of(config) or key, *config.labels}
        taken = ("photo" if is_photo(self.path) else "audio") in config.network.inputs
        return taken and (not self.audience or bool(_folded(self.audience) & _folded(names)))

    def true_label(self, config: Config) -> str | None:
        truth = _folded(self.truth)
        return next((each for each in config.labels if truth & _folded([each, config.display(each)])), None)


class Examples:
    """An id depends on its own file alone, so that published embeds outlast other files."""

    def __init__(self, source: str | None, scratch: Path) -> None:
        folder, files = _files(source) if source else (None, [])
        fetched = real_examples.verified() + (real_examples.verified(folder) if folder else [])
        self._owned = _owned(folder, [path for path in files if path not in fetched])
        built_in = dict(_real(fetched)) | dict(_synthetic(scratch))
        self._all = self._owned | {name: each for name, each in built_in.items() if name not in self._owned}

    def find(self, name: str) -> Path:
        if name not in self._all:
            raise InputError("There is no such example.")
        return self._all[name].path

    def offered(self, key: str, config: Config) -> list[dict[str, Any]]:
        return [self._view(name, config) for name, each in self._all.items() if each.is_for(key, config)]

    def report_unused(self, models: Mapping[str, Config]) -> None:
        """Tell the owner of each example, and each true answer, that no visitor will see."""
        for name, example in self._owned.items():
            configs = [config for key, config in models.items() if example.is_for(key, config)]
            if not configs:
                wanted = " or ".join(example.audience) or "such a file"
                say(f"The example {name} is not offered: no model here is for {wanted}.")
            elif example.truth and not any(map(example.true_label, configs)):
                say(f"The true answer of {name}, {'; '.join(example.truth)}, is not a label of its model.")

    def _view(self, name: str, config: Config) -> dict[str, Any]:
        example = self._all[name]
        parts = {"audio": example.sound, "photo": name} if is_photo(example.path) else {"audio": name}
        files = {kind: self._all[each] for kind, each in parts.items() if each in self._all}
        return {
            "id": name,
            "title": text(example.title),
            "truth": example.true_label(config),
            "files": {
                kind: {"reference": f"example:{parts[kind]}", "title": text(each.title)}
                | {"trained": each.trained, "author": each.author, "licence": each.licence, "url": each.url}
                for kind, each in files.items()
            },
        }


def example_files(folder: Path) -> list[Path]:
    """The first few recordings and photos of each folder, and any of the listed real examples."""
    found: dict[Path, list[Path]] = {}
    fetched = real_examples.verified(folder)
    for path in visible_files(folder):
        if path not in fetched and (is_photo(path) or is_sound(path)):
            found.setdefault(path.parent, []).append(path)
    if not found and not fetched:
        raise InputError(f"{folder} holds no recordings or photos to offer as examples.")
    for parent, paths in found.items():
        if len(paths) > MOST_EXAMPLES:
            say(f"Only the first {MOST_EXAMPLES} of the {len(paths)} examples in {parent} are offered.")
    return [path for paths in found.values() for path in paths[:MOST_EXAMPLES]] + fetched


def _synthetic(scratch: Path) -> Iterator[tuple[str, Example]]:
    for name, (animal, title, make) in _SYNTHETIC.items():
        path = write_audio(scratch / f"synthetic-{name}.wav", make(), voices.RATE)
        yield path.stem, Example(path, title, (animal,))


def _real(files: list[Path]) -> Iterator[tuple[str, Example]]:
    paths = {path.name: path for path in files}
    for row in real_examples.listed():
        if path := paths.get(row["file"]):
            yield path.stem, Example(path, path.stem, sound=Path(row["sound"]).stem).described_by(row)


def _owned(folder: Path | None, files: list[Path]) -> dict[str, Example]:
    """An example in a subfolder is for the model, animal or label that the subfolder is named after."""
    found = {}
    for path in files:
        place = path.relative_to(folder) if folder else Path(path.name)
        found[place.as_posix()] = Example(path, path.stem.replace("_", " "), place.parts[:-1][:1])
    for row in read_rows(folder) if folder else []:
        if row["file"] in found:
            found[row["file"]] = replace(found[row["file"]].described_by(row), sound=row["sound"])
    return found


def _files(source: str) -> tuple[Path | None, list[Path]]:
    """The owner's files, and the folder that their names are relative to, if there is one."""
    if os.path.isdir(source):
        folder = Path(source).resolve()
    elif hub_id := HUB_ID.fullmatch(source):
        from uaf.data.parquet import fetch_dataset, media_files

        folder = fetch_dataset(hub_id["repo"], hub_id["revision"])
        if unpacked := media_files(folder, MOST_EXAMPLES):
            return None, unpacked
    else:
        raise InputError(f"The examples '{source}' are neither a folder nor a data set on the Hub.")
    return folder, example_files(folder)


def _parts(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, cell.split(";"))))


def _folded(names: Iterable[str]) -> set[str]:
    return {name.casefold() for name in names}

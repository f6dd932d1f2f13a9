"""Find the file that a table means, though it was typed on another machine or in another case."""

import filecmp
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path

from uaf.data.rows import listed
from uaf.data.table import key
from uaf.errors import InputError
from uaf.signal.files import PHOTO_SUFFIXES, SOUND_SUFFIXES, is_sound, visible_files

Parts = tuple[str, ...]
_CONTAINER = re.compile(
    "(audio|sound|wav|image|photo)files|audios?|wavs?|sounds|recordings|clips|photos|images|data"
)
_TABLE_FOLDER = re.compile("table|label|annot|select|mark|raven|audacity|txt|csv")
_TABLE_ENDING = re.compile(r"\.(?!\d)|[ _-](?=(?:labels?|annotations?|selections?)\.)")


def is_container(folder: str) -> bool:
    """Whether a folder's name says only what kind of file it holds, so that it is no label or group."""
    return bool(_CONTAINER.fullmatch(key(folder)))


class FileFinder:
    """A file never stands in for a missing one of the same name in another folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def files(self) -> list[Path]:
        return list(visible_files(self.folder))

    @cached_property
    def sounds(self) -> dict[Path, None]:
        return dict.fromkeys(filter(is_sound, self.files))

    def name(self, path: Path) -> str:
        own, folder = Path(os.path.abspath(path)), os.path.abspath(self.folder)
        return own.relative_to(folder).as_posix() if own.is_relative_to(folder) else str(path)

    def for_column(
        self,
        cells: Iterable[str],
        near: Path,
        suffixes: Collection[str] = SOUND_SUFFIXES,
        anywhere: bool = True,
    ) -> Callable[[str], Path]:
        """Finds the cells of a table in the folder `near`. Without `anywhere`, the file must be near."""
        column = _index((parts[-1], parts) for cell in set(cells) if (parts := _folded(_typed(cell))))
        folders = {parts[-2] for every in column.values() for parts in every if len(parts) > 1}

        @cache
        def find(cell: str) -> Path:
            typed = _typed(cell)
            if os.path.isfile(near / typed):
                return near / typed
            parts = _folded(typed)
            named = self._named(parts) if parts else []
            if typed.is_absolute() or ":" in cell.strip('"')[:2]:
                fitting = [path for path in named if self._was_moved(parts, path, near, column, folders)]
            else:
                fitting = [path for path in named if self._shared(parts, path) == len(parts) - 1]
                fitting = [path for path in fitting if anywhere or path.is_relative_to(self._scope(near))]
            if not fitting:
                hint = f" (only {listed(map(self.name, named))})" * bool(named)
                raise InputError(f"{cell} was not found{hint}.")
            beside = _folded(Path(os.path.abspath(near / typed)))[:-1]
            best = _best(
                fitting,
                lambda path: (
                    self._shared(parts, path),
                    self._parts[path][:-1] == beside or (len(parts) > 1 and path.parent == near),
                    path.is_relative_to(self._scope(near)),
                    self._parts[path][-1] == parts[-1],
                    path.suffix.lower() in suffixes,
                ),
            )
            if len(best) > 1:
                raise InputError(
                    f"{cell} could mean {listed(map(self.name, best))}: give its folder and suffix."
                )
            return best[0]

        return find

    def namesake(self, table: Path) -> Path | None:
        """The recording that a table is named after: beside it, or in the matching folder of recordings."""
        if not table.is_relative_to(self.folder):
            return None
        *_, folder, name = _folded(Path(os.path.abspath(table)))
        for ending in reversed(list(_TABLE_ENDING.finditer(name))):
            stem = name[: ending.start()]
            found = [path for path in self._by_name[stem, folder] if path.parent == table.parent]
            if table.parent not in self._sound_folders:
                found = [path for path in self._by_name[stem, ""] if self._mirrors(table, path)]
            if len(found := [path for path in found if path in self.sounds]) > 1:
                raise InputError(
                    f"{self.name(table)} could belong to {listed(map(self.name, found))}: put it beside its "
                    f"recording, under the name {found[0].name}{table.suffix}."
                )
            if found:
                return found[0]
        return None

    def _mirrors(self, table: Path, path: Path) -> bool:
        """As `tables/day1/` does `audio/day1/`. A `day1/` with no recordings does not mirror `day2/`."""
        scope = self._scope(table.parent)
        if not path.is_relative_to(scope):
            return False
        first, *below = _folded(table.relative_to(scope))
        theirs, *deeper = path.relative_to(scope).parts
        apart = not below or not deeper or is_container(theirs) or _TABLE_FOLDER.search(first)
        return bool(apart) and self._shared(tuple(below), path) >= len(below) - 1

    def _named(self, parts: Parts) -> list[Path]:
        """Files of that name, with or without a suffix, and recordings converted to another format."""
        stem, suffix = os.path.splitext(parts[-1])
        for folder in (*parts[-2:-1], ""):
            converted = self._by_name[stem, folder] if suffix in SOUND_SUFFIXES else []
            converted = [path for path in converted if path.suffix.lower() in SOUND_SUFFIXES]
            if found := list(dict.fromkeys([*self._by_name[parts[-1], folder], *converted])):
                return found
        return []

    def _was_moved(
        self,
        parts: Parts,
        path: Path,
        near: Path,
        column: dict[tuple[str, str], list[Parts]],
        folders: set[str],
    ) -> bool:
        """Whether another machine's path is this file: the folders agree, and no other cell fits as well."""
        shared, own = self._shared(parts, path), _folded(path.relative_to(self.folder))[:-1]
        rivals = column[parts[-1], parts[-2] if shared else ""]
        if any(rival != parts and self._shared(rival, path) >= shared for rival in rivals):
            return False
        scope = self._scope(near)
        given = len(scope.relative_to(self.folder).parts) if path.is_relative_to(scope) else 0
        if shared:
            return all(map(is_container, own[max(given, self._common_depth) : max(len(own) - shared, 0)]))
        elsewhere = parts[-2:-1] and parts[-2] in self._folder_names and not is_container(parts[-2])
        return all(map(is_container, own[given:])) and not elsewhere and self._parts[path][-2] not in folders

    def own_copy(self, path: Path) -> Path:
        """A table that was copied with its recordings still names the originals."""
        parts, size = _folded(path), path.stat().st_size
        if os.path.abspath(path).startswith(os.path.abspath(self.folder) + os.sep):
            return self.folder / os.path.relpath(path, self.folder)
        copies = [each for each in self._named(parts) if each.is_file() and each.stat().st_size == size]
        return next((each for each in copies if filecmp.cmp(each, path, shallow=False)), path)

    def _shared(self, parts: Parts, path: Path) -> int:
        """How many folders agree, from the innermost out."""
        return _common_length([parts[-2::-1], self._parts[path][-2::-1]])

    def _scope(self, folder: Path) -> Path:
        """The nearest folder, from this one up, that has a recording somewhere below it."""
        return next((each for each in (folder, *folder.parents) if each in self._above_sounds), self.folder)

    @cached_property
    def _parts(self) -> dict[Path, Parts]:
        return {path: _folded(Path(os.path.abspath(path))) for path in self.files}

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[Path]]:
        index = defaultdict(list)
        for path, (*_, folder, name) in self._parts.items():
            for each in {name, os.path.splitext(name)[0]}:
                index[each, folder].append(path)
                index[each, ""].append(path)
        return index

    @cached_property
    def _sound_folders(self) -> set[Path]:
        return {path.parent for path in self.sounds}

    @cached_property
    def _above_sounds(self) -> set[Path]:
        folders = {each for folder in self._sound_folders for each in (folder, *folder.parents)}
        return {folder for folder in folders if folder.is_relative_to(self.folder)}

    @cached_property
    def _media_folders(self) -> list[Parts]:
        folders = self._sound_folders | {
            each.parent for each in self.files if each.suffix.lower() in PHOTO_SUFFIXES
        }
        return [_folded(folder.relative_to(self.folder)) for folder in folders]

    @cached_property
    def _folder_names(self) -> set[str]:
        return {name for parts in self._media_folders for name in parts}

    @cached_property
    def _common_depth(self) -> int:
        """Folders that hold every file tell none apart."""
        return _common_length(self._media_folders)


def _typed(cell: str) -> Path:
    return Path(cell.strip('"').replace("\\", "/"))


def _folded(path: Path) -> Parts:
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in path.parts)


def _common_length(paths: list[Parts]) -> int:
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))


def _index(named: Iterable[tuple[str, Parts]]) -> dict[tuple[str, str], list[Parts]]:
    index = defaultdict(list)
    for name, parts in named:
        for folder in {"", *parts[-2:-1]}:
            index[name, folder].append(parts)
    return index


def _best(paths: list[Path], rank: Callable[[Path], tuple[int, ...]]) -> list[Path]:
    top = max(map(rank, paths))
    return [path for path in paths if rank(path) == top]

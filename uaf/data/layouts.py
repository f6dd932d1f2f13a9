"""Public data sets as they were published. Each reader returns False for a folder that is not its own."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from uaf.data.manifest import add_table
from uaf.data.rows import Columns, Dataset, Row
from uaf.data.table import Table, key, read_table
from uaf.signal.files import is_sound, visible_files

_CAT_NAME = re.compile(r"([BFI])_([A-Z]+\d+)_[A-Z]+_[A-Z]+_([A-Z]+\d+)_\w+")
_CAT_CONTEXTS = {"B": "Brushing", "F": "WaitingForFood", "I": "Isolation"}
_PIG_GROUPS = {"ETHZ": r"pig(\d\d)", "FBN": r"VT(\d+)", "NMBU": r"pair(\d+)", "IASP": r"(\d+)"}
_DOG_SPLITS = {"mac": "test", "zoe": "test", "keri": "validation", "louie": "validation"}
_IBC53_UNIDENTIFIED = "Mystery mystery"


def soundwel_group(team: str, file: str) -> tuple[str, str]:
    """The lab, and the pig, pair or litter that a file name hints at. The three IASP teams share litters."""
    lab = "IASP" if team.startswith("IASP") else team
    found = re.search(_PIG_GROUPS.get(lab, "(?!)"), file, re.IGNORECASE)
    return lab, f"{lab}_{int(found[1]) if found else 'unknown'}"


def _soundwel(data: Dataset, folder: Path, columns: Columns) -> bool:
    table = _table(folder / "SoundwelDatasetKey.xlsx", "audiofilename", "recordingteam")
    if table is None:
        return False
    for _, cells in table.rows:
        cells["site"], cells["group"] = soundwel_group(cells["recordingteam"], cells["audiofilename"])
    table = Table(table.name, [*table.header, "site", "group"], table.rows)
    add_table(data, table, folder, replace(columns, label=columns.label or "Context Category"))
    data.notes.append("SoundWel names no animals, so its groups are inferred from the file names.")
    return True


def _dogbark(data: Dataset, folder: Path, columns: Columns) -> bool:
    table = _table(folder / "annotations.csv", "filename", "name", "context", "breed")
    if table is None:
        return False
    for _, cells in table.rows:
        cells["split"] = _DOG_SPLITS.get(key(cells.get("name", "")), "train")
    table = Table(table.name, [*table.header, "split"], table.rows)
    add_table(data, table, folder, replace(columns, group=columns.group or "name"))
    return True


def read_catmeows(data: Dataset, folder: Path, columns: Columns) -> bool:
    files = [path for path in visible_files(folder) if is_sound(path)]
    named = [(path, found) for path in files if (found := _CAT_NAME.fullmatch(path.stem))]
    if len(named) <= 0.9 * len(files) or len({path.parent for path, _ in named}) > 1:
        return False
    for path, found in named:
        data.rows.append(
            Row(path.name, _CAT_CONTEXTS[found[1]], group=found[2], site=found[3]).with_file(path)
        )
    if len(named) < len(files):
        data.notes.append(f"{len(files) - len(named)} files are not named as in CatMeows and are left out.")
    return True


def tidy_ibc53(data: Dataset) -> None:
    """iBC53 is a folder per species, and one of unidentified birds that must not become a class."""
    if _IBC53_UNIDENTIFIED in data.labels:
        data.rows = [row for row in data.rows if row.label != _IBC53_UNIDENTIFIED]
        data.notes.append(f"'{_IBC53_UNIDENTIFIED}' holds unidentified birds and is left out.")


def _table(path: Path, *needed: str) -> Table | None:
    return read_table(path, lambda header: set(needed) <= set(header)) if path.is_file() else None


Reader = Callable[[Dataset, Path, Columns], bool]
KEYED_LAYOUTS: dict[str, Reader] = {"soundweldatasetkey.xlsx": _soundwel, "annotations.csv": _dogbark}

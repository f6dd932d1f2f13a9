"""Public data sets as they were published. Each reader returns False for data that are not its own."""

import re
from dataclasses import replace

from uaf.data.finder import FileFinder
from uaf.data.manifest import add_table
from uaf.data.rows import Columns, Dataset, Row
from uaf.data.table import Table, key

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


def add_published_table(data: Dataset, table: Table, finder: FileFinder, columns: Columns) -> bool:
    name, keys = table.path.name.lower(), set(table.keys)
    if name == "soundweldatasetkey.xlsx" and keys >= {"audiofilename", "recordingteam"}:
        for _, cells in table.rows:
            team, file = cells.get("recordingteam", ""), cells.get("audiofilename", "")
            cells["site"], cells["group"] = soundwel_group(team, file)
        table = replace(table, header=[*table.header, "site", "group"])
        add_table(data, table, finder, replace(columns, label=columns.label or "Context Category"))
        data.notes.append("SoundWel names no animals, so its groups are inferred from the file names.")
        return True
    if name == "annotations.csv" and keys >= {"filename", "name", "context", "breed"}:
        for _, cells in table.rows:
            cells["split"] = _DOG_SPLITS.get(key(cells.get("name", "")), "train")
        table = replace(table, header=[*table.header, "split"])
        add_table(data, table, finder, replace(columns, group=columns.group or "name"))
        return True
    return False


def read_catmeows(data: Dataset, finder: FileFinder) -> bool:
    named = {path: found for path in finder.sounds if (found := _CAT_NAME.fullmatch(path.stem))}
    if len(named) <= 0.9 * len(finder.sounds) or len({path.parent for path in named}) > 1:
        return False
    for path, found in named.items():
        data.rows.append(
            Row(path.name, _CAT_CONTEXTS[found[1]], group=found[2], site=found[3]).with_file(path)
        )
    data.sources["the file names, as in CatMeows"] = ""
    data.left_out |= {
        finder.name(path): "not named as in CatMeows" for path in finder.sounds if path not in named
    }
    return True


def tidy_ibc53(data: Dataset) -> None:
    """iBC53 is a folder per species, and one of unidentified birds that must not become a class."""
    unidentified = [row.origin for row in data.rows if row.label == _IBC53_UNIDENTIFIED]
    data.left_out |= dict.fromkeys(unidentified, "unidentified birds")
    data.rows = [row for row in data.rows if row.label != _IBC53_UNIDENTIFIED]

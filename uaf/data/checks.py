"""The single checks of an audit. Each changes the data set, and names every row that it drops."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from uaf.data.rows import Dataset, Row, listed, loose
from uaf.errors import InputError
from uaf.signal.decode import Clip, Recording
from uaf.signal.photo import read_photo

NO_GROUPS = (
    "The data name no animal or other group, so calls of one animal can land on both sides of a split. "
    "The scores will flatter: expect less on new animals."
)
_END_ROUNDING_S = 0.5


def fingerprint(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


def unify_spelling(data: Dataset, field: str) -> None:
    """Values that differ only in case or spacing become the commonest of them."""
    usual = {}
    for name, rows in collect(data.rows, lambda row: loose(getattr(row, field))).items():
        usual[name] = Counter(getattr(row, field) for row in rows).most_common(1)[0][0]
        for spelling, odd in collect(rows, lambda row: getattr(row, field)).items():
            if spelling != usual[name]:
                data.notes.append(
                    f"The {field} '{spelling}' ({origins(odd)}) differs from '{usual[name]}' only in "
                    "case or spacing, and is read as that."
                )
    data.rows = [replace(row, **{field: usual[loose(getattr(row, field))]}) for row in data.rows]


def inspect(row: Row, notes: list[str]) -> Row:
    """Decode everything once. Fingerprints are of the content, so a renamed copy is still known."""
    prints, rate = [], 0
    if clip := row.audio:
        recording = Recording(clip)
        prints.append(_sound_fingerprint(recording))
        rate, length = recording.source_rate, clip.start + recording.seconds
        if clip.end is not None and clip.end > length + _END_ROUNDING_S:
            raise InputError(f"it ends at {clip.end:g} s, but {clip.path.name} is only {length:.2f} s long.")
        if cut := next((note for note in recording.notes if "truncated" in note), None):
            raise InputError(f"{clip.path.name} is not whole. {cut}")
        notes += [f"{row.origin}: {note}" for note in recording.notes]
        if clip.channel is not None:  # a model that trained on the mix has heard this too
            prints.append(_sound_fingerprint(Recording(replace(clip, channel=None))))
    if row.photo:
        prints.append(fingerprint(read_photo(row.photo).tobytes()))
    return replace(row, fingerprints=tuple(dict.fromkeys(prints)), rate=rate)


def _sound_fingerprint(recording: Recording) -> int:
    digest = hashlib.sha256()
    for block in recording.source_blocks():
        digest.update(block.tobytes())
    return fingerprint(digest.digest())


def check_recordings_without_calls(data: Dataset) -> None:
    paths, data.without_calls = data.without_calls, []
    for path in paths:
        try:
            Recording(Clip(path)).probe()
            data.without_calls.append(path)
        except InputError as error:
            data.problems.append(str(error))


def drop_repeats(data: Dataset, several: bool) -> None:
    """A photo may serve many recordings, so a row repeats another only if its first input does."""
    kept: dict[tuple[int, str], Row] = {}
    firsts: dict[int, Row] = {}
    splits: dict[int, Row] = {}
    repeats = []
    for row in data.rows:
        twin = firsts.get(row.fingerprints[0])
        rivals = [splits.setdefault(each, row) for each in row.fingerprints]
        if rival := next((each for each in rivals if (each.split == "test") != (row.split == "test")), None):
            data.problems.append(f"{row.origin}: {row.name} duplicates {rival.origin} across splits.")
        elif twin and twin.split != row.split:
            data.problems.append(f"{row.origin}: {row.name} duplicates {twin.origin} across splits.")
        elif twin and twin.label != row.label and not (several and row.audio):
            data.problems.append(f"{row.origin}: {row.name} duplicates {twin.origin} under another label.")
        elif (key := (row.fingerprints[0], row.label)) in kept:
            repeats.append(row)
        else:
            kept[key] = replace(row, group=firsts.setdefault(key[0], row).group)
    data.rows = list(kept.values())
    data.note_left_out({row.origin: "a repeat of an earlier row, which counts once" for row in repeats})


def check_groups(data: Dataset) -> None:
    if not data.grouped:
        data.notes.append(NO_GROUPS)
        # Calls cut from one recording at least stay together.
        data.rows = [
            replace(row, group=os.fspath(row.audio.path if row.audio else row.photo or ""))
            for row in data.rows
        ]
    elif nameless := [row for row in data.rows if not row.group]:
        data.notes.append(f"{len(nameless)} rows have no group and count as one ({origins(nameless)}).")
        data.rows = [replace(row, group=row.group or "(no group)") for row in data.rows]
    leaking: set[Row] = set()
    for group, rows in collect(data.rows, lambda row: row.group).items():
        tested = [row for row in rows if row.split == "test"]
        if 0 < len(tested) < len(rows):
            name = group if data.grouped else rows[0].name
            data.problems.append(f"{origins(tested)}: '{name}' is in the test split and in training too.")
            leaking.update(tested)
    data.rows = [row for row in data.rows if row not in leaking]


def give_each_photo_one_group(data: Dataset) -> None:
    """So that no fold is scored on a photo that it trained on. Joining the groups could leave just one."""
    owners: dict[str, tuple[str, str]] = {}
    held: Counter[str] = Counter()
    photos = collect((row for row in data.rows if row.photo), lambda row: str(row.fingerprints[-1]))
    for photo, rows in photos.items():
        owner = min(rows, key=lambda row: (row.audio is not None, held[row.group]))
        owners[photo] = owner.group, owner.split
        held[owner.group] += 1
    shared = {
        row for photo, rows in photos.items() for row in rows if (row.group, row.split) != owners[photo]
    }
    if shared:
        data.notes.append(
            "A photo stays with one group, so these rows are used without theirs: "
            f"{origins([row for row in data.rows if row in shared])}."
        )
    data.rows = [
        replace(row, photo=None, fingerprints=row.fingerprints[:-1]) if row in shared else row
        for row in data.rows
    ]


def collect(rows: Iterable[Row], by: Callable[[Row], str]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[by(row)].append(row)
    return found


def origins(rows: list[Row]) -> str:
    return listed(row.origin for row in rows)

"""Check a data set before any work starts, and report every problem at once."""

import hashlib
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from uaf.data.rows import Dataset, Row
from uaf.errors import InputError
from uaf.progress import say, track
from uaf.signal.decode import Recording
from uaf.signal.photo import read_photo

NO_GROUPS = (
    "The data name no animal or other group, so calls of one animal can land on both sides of a split. "
    "The scores will flatter: expect less on new animals."
)
_SHOWN = 12


def fingerprint(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


def group_fingerprint(row: Row) -> int:
    return fingerprint(f"group {row.site} {row.group}".encode())


def loose(text: str) -> str:
    """Text without its letter case and spacing."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def audit(data: Dataset) -> Dataset:
    """The usable rows, each with a group and fingerprints, and what was wrong with the others."""
    if data.audited:
        return data
    data = replace(data.with_rows(data.rows), audited=True, grouped=any(row.group for row in data.rows))
    for field in ("label", "group", "site"):
        _unify_spelling(data, field)
    rows, data.rows = data.rows, []
    for row in track(rows, "Checking files"):
        try:
            data.rows.append(_inspect(row))
        except InputError as error:
            data.problems.append(f"{row.origin}: {error}")
    _drop_repeats(data)
    _check_groups(data)
    return data


def require_trainable(data: Dataset, skip_bad: bool = False) -> None:
    """Say what the data hold, then refuse them if anything is wrong."""
    groups = _collect(data.rows, lambda row: row.label)
    notes = list(data.notes)
    for label, rows in groups.items():
        if len({row.group for row in rows}) < 2:
            notes.append(
                f"'{label}' is too small to split (one group, {_origins(rows)}), so it is never scored."
            )
    say(summary(data))
    for note in notes:
        say(f"Note: {note}")
    fatal = []
    if len(groups) < 2:
        fatal.append(f"There is only one class ({next(iter(groups))})." if groups else "No row is usable.")
    elif len({row.group for row in data.rows}) < 2:
        fatal.append("Every row is in one group, so nothing can be held out: record more animals.")
    refuse_problems(data, skip_bad, fatal)


def refuse_problems(data: Dataset, skip_bad: bool, fatal: Iterable[str] = ()) -> None:
    if skip_bad:
        for problem in data.problems:
            say(f"Left out: {problem}")
    if problems := [*([] if skip_bad else data.problems), *fatal]:
        advice = (
            "" if skip_bad or not data.problems else "\nFix them, or leave those rows out with --skip-bad."
        )
        count = f"{len(problems)} problem{'s' * (len(problems) > 1)}"
        raise InputError("\n  ".join([f"{data.name} has {count}:", *problems]) + advice)


def summary(data: Dataset) -> str:
    by_label, sizes = _collect(data.rows, lambda row: row.label), Counter(row.group for row in data.rows)
    width = max(map(len, by_label), default=0)
    lines = [f"{data.name}: {len(data.rows)} rows, {len(by_label)} labels"]
    for label, rows in sorted(by_label.items()):
        groups = f" in {len({row.group for row in rows})} group(s)" if data.grouped else ""
        lines.append(f"  {label:<{width}} {len(rows):>6}{groups}")
    if data.grouped:
        largest = ", ".join(f"{group} ({count})" for group, count in sizes.most_common(_SHOWN))
        lines.append(f"{len(sizes)} groups: {largest}{', ...' * (len(sizes) > _SHOWN)}")
    return "\n".join(lines)


def _unify_spelling(data: Dataset, field: str) -> None:
    """Values that differ only in case or spacing become the commonest of them."""
    usual = {}
    for name, rows in _collect(data.rows, lambda row: loose(getattr(row, field))).items():
        usual[name] = Counter(getattr(row, field) for row in rows).most_common(1)[0][0]
        for spelling, odd in _collect(rows, lambda row: getattr(row, field)).items():
            if spelling != usual[name]:
                data.notes.append(
                    f"The {field} '{spelling}' ({_origins(odd)}) differs from '{usual[name]}' only in "
                    "case or spacing, and is read as that."
                )
    data.rows = [replace(row, **{field: usual[loose(getattr(row, field))]}) for row in data.rows]


def _inspect(row: Row) -> Row:
    """Decode everything once. Fingerprints are of the content, so a renamed copy is still known."""
    prints, rate = [], 0
    if row.audio:
        recording, digest = Recording(row.audio), hashlib.sha256()
        for block in recording.source_blocks():
            digest.update(block.tobytes())
        prints.append(fingerprint(digest.digest()))
        rate = recording.source_rate
    if row.photo:
        prints.append(fingerprint(read_photo(row.photo).tobytes()))
    return replace(row, fingerprints=tuple(prints), rate=rate)


def _drop_repeats(data: Dataset) -> None:
    """A photo may serve many recordings, so a row repeats another only if its first input does."""
    kept: dict[int, Row] = {}
    splits: dict[int, Row] = {}
    repeats = []
    for row in data.rows:
        twin = kept.get(row.fingerprints[0])
        rivals = [splits.setdefault(each, row) for each in row.fingerprints]
        if rival := next((each for each in rivals if (each.split == "test") != (row.split == "test")), None):
            data.problems.append(f"{row.origin}: {row.name} duplicates {rival.origin} across splits.")
        elif twin and twin.split != row.split:
            data.problems.append(f"{row.origin}: {row.name} duplicates {twin.origin} across splits.")
        elif twin and twin.label != row.label:
            data.problems.append(f"{row.origin}: {row.name} duplicates {twin.origin} under another label.")
        elif twin:
            repeats.append(row)
        else:
            kept[row.fingerprints[0]] = row
    data.rows = list(kept.values())
    if repeats:
        data.notes.append(f"{len(repeats)} rows repeat an earlier one and count once ({_origins(repeats)}).")


def _check_groups(data: Dataset) -> None:
    if not data.grouped:
        data.notes.append(NO_GROUPS)
        # Calls cut from one recording at least stay together.
        data.rows = [
            replace(row, group=os.fspath(row.audio.path if row.audio else row.photo or ""))
            for row in data.rows
        ]
    elif nameless := [row for row in data.rows if not row.group]:
        data.notes.append(f"{len(nameless)} rows have no group and count as one ({_origins(nameless)}).")
        data.rows = [replace(row, group=row.group or "(no group)") for row in data.rows]
    leaking: set[Row] = set()
    for group, rows in _collect(data.rows, lambda row: row.group).items():
        tested = [row for row in rows if row.split == "test"]
        if 0 < len(tested) < len(rows):
            name = group if data.grouped else rows[0].name
            data.problems.append(f"{_origins(tested)}: '{name}' is in the test split and in training too.")
            leaking.update(tested)
    data.rows = [row for row in data.rows if row not in leaking]


def _collect(rows: Iterable[Row], by: Callable[[Row], str]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[by(row)].append(row)
    return found


def _origins(rows: list[Row]) -> str:
    return ", ".join(row.origin for row in rows[:3]) + (f" and {len(rows) - 3} more" if len(rows) > 3 else "")

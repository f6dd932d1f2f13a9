"""Check a data set before any work starts, and report every problem at once."""

from collections import Counter
from dataclasses import replace

from uaf.data import checks
from uaf.data.checks import NO_GROUPS, collect, fingerprint, origins
from uaf.data.rows import FOLDERS, Dataset, Row, keys_by_value, listed, loose
from uaf.data.several import share_labels, split_labels
from uaf.errors import InputError
from uaf.progress import say, track

__all__ = ["NO_GROUPS", "audit", "group_fingerprint", "loose", "refuse_problems", "require_trainable"]
_SHOWN = 12


def group_fingerprint(row: Row) -> int:
    return fingerprint(f"group {row.site} {row.group}".encode())


def audit(data: Dataset, several: bool = False) -> Dataset:
    """The usable rows, each with a group and fingerprints, and what was wrong with the others.

    With `several`, a clip may have several labels, and gets a row for each.
    """
    if data.audited:
        return data
    data = replace(data.with_rows(data.rows), audited=True, grouped=any(row.group for row in data.rows))
    if several:
        split_labels(data)
    for field in ("label", "group", "site"):
        checks.unify_spelling(data, field)
    rows, data.rows = data.rows, []
    for row in track(rows, "Checking files"):
        try:
            data.rows.append(checks.inspect(row, data.notes))
        except InputError as error:
            data.problems.append(f"{row.origin}: {error}")
    checks.check_recordings_without_calls(data)
    checks.drop_repeats(data, several)
    checks.check_groups(data)
    checks.give_each_photo_one_group(data)
    if several:
        share_labels(data)
    return data


def require_trainable(data: Dataset, skip_bad: bool = False) -> None:
    """Say what the data hold, then refuse them if anything is wrong."""
    by_label, groups = collect(data.rows, lambda row: row.label), {row.group for row in data.rows}
    unit = "group" if data.grouped else "file"
    notes = [
        f"'{label}' is too small to split (one {unit}, {origins(rows)}), so it is never scored."
        for label, rows in by_label.items()
        if len({row.group for row in rows}) < 2
    ]
    fatal = []
    if len(by_label) < 2:
        fatal.append(
            f"There is only one class ({next(iter(by_label))})." if by_label else "No row is usable."
        )
    elif len(groups) < 2 and data.grouped:
        fatal.append(
            f"Every row is in the group '{min(groups)}', so nothing can be held out: record more animals."
        )
    elif len(groups) < 2:
        fatal.append("Every call is from one recording, so nothing can be held out: add more recordings.")
    _report(data, summary(data), data.notes + notes * (not fatal), skip_bad, fatal)


def refuse_problems(data: Dataset, skip_bad: bool) -> None:
    """The same for data that are scored, or are negatives."""
    notes = [note for note in data.notes if note != NO_GROUPS]
    _report(data, _headline(data) if data.rows else "", notes, skip_bad, [])


def _report(data: Dataset, overview: str, notes: list[str], skip_bad: bool, fatal: list[str]) -> None:
    skipped = data.problems if skip_bad else []
    for line in [overview, *(f"Note: {note}" for note in notes), *(f"Left out: {each}" for each in skipped)]:
        if line:
            say(line)
    if problems := [*([] if skip_bad else data.problems), *fatal]:
        advice = (
            "" if skip_bad or not data.problems else "\nFix them, or leave those rows out with --skip-bad."
        )
        count = f"{len(problems)} problem{'s' * (len(problems) > 1)}"
        raise InputError("\n  ".join([f"{data.name} has {count}:", *problems]) + advice)


def summary(data: Dataset) -> str:
    by_label, sizes = collect(data.rows, lambda row: row.label), Counter(row.group for row in data.rows)
    width = max(map(len, by_label), default=0)
    lines = [_headline(data)]
    for label, rows in sorted(by_label.items()):
        groups = f" in {len({row.group for row in rows})} group(s)" if data.grouped else ""
        lines.append(f"  {label:<{width}} {len(rows):>6}{groups}")
    if data.grouped:
        largest = ", ".join(f"{group} ({count})" for group, count in sizes.most_common(_SHOWN))
        lines.append(f"{len(sizes)} groups: {largest}{', ...' * (len(sizes) > _SHOWN)}")
    return "\n".join(lines)


def _headline(data: Dataset) -> str:
    sources = [
        f"the column '{column}' of {listed(tables)}" if column else listed(sorted(tables, key=FOLDERS.__ne__))
        for column, tables in keys_by_value(data.sources).items()
    ]
    counts = f"{data.name}: {len(data.rows)} rows, {len(data.labels)} labels"
    return f"{counts}, from {'; '.join(sources)}" if sources else counts

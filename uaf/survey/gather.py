"""A batch run's results and journal to a `Survey`, with each file placed at its site and time."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from uaf.data.surveyed import EVENT_FIELDS, Survey, SurveyedFile
from uaf.predict.batch import Options
from uaf.predict.coverage import unjudged
from uaf.predict.export import Jsonl
from uaf.predict.identity import Entry
from uaf.predict.journal import Journal
from uaf.predict.model import Model
from uaf.predict.result import Record
from uaf.predict.writer import credit_line
from uaf.survey.clock import Clock, counted

RESULTS = "results.jsonl"
_UNJUDGED = {
    "error": "could not be read",
    "out_of_scope": "did not sound like this model's animal",
    "no_sound": "had no sound",
    "unread": "could be read only in part",
}


def gather(earlier: Survey, model: Model, clock: Clock, options: Options, sites: Mapping[str, str]) -> Survey:
    """`sites` has the files of this run by their real paths. The others keep the site that they had."""
    files: dict[str, SurveyedFile] = {}
    stated: dict[str, str | None] = {}
    species = model.config.network.scores_species  # so a file of other sounds was searched, and holds none
    for entry, record in _results(earlier.folder / RESULTS, model):
        path, id, metadata = entry["file"], entry["id"], record.get("metadata", {})
        while id in files:  # a copy, put where the first had been
            id += "+"
        former = earlier.by_id[id].site if id in earlier.by_id else record.get("site", Path(path).parent.name)
        stated[path] = metadata.get("time")
        files[id] = SurveyedFile(
            id=id,
            file=record["file"],
            paths=_paths(path, earlier.folder),
            content={name: entry[name] for name in ("stamp", "checksums")},
            site=sites.get(path, former),
            time=None,
            location=list(options.location) if options.location else metadata.get("location"),
            duration=record["duration"] or 0,
            status=record["status"],
            unjudged=[gap for gap in unjudged(record) if not (species and gap.status == "out_of_scope")],
            messages=list(filter(None, [record["error"], *record["notes"]])),
            events={name: [_shared(event[name]) for event in record["events"]] for name in EVENT_FIELDS},
        )
    starts, notes = clock.starts(stated)
    for file in files.values():
        file.time = starts[file.paths[0]].isoformat() if file.paths[0] in starts else None
    ordered = sorted(_once(files.values(), notes), key=lambda file: (file.site, file.time or "~", file.paths))
    for reason, text in _UNJUDGED.items():
        if names := [file.name for file in ordered if any(gap.status == reason for gap in file.unjudged)]:
            notes.append(f"{counted(names)} {text}. What was not judged does not count as recorded.")
    if model.config.network.location_stream and (
        names := [each.name for each in ordered if not each.location]
    ):
        notes.append(f"The model uses the place, but none is known for {counted(names)}.")
    if options.date:
        notes.append(f"The model was told that every file with a place is from {options.date}.")
    if options.min_confidence:
        notes.append(f"Events with a confidence below {options.min_confidence:g} are left out.")
    if options.noise:
        notes.append(
            f"White noise was added to {options.noise.on}, at an SNR of {options.noise.snr_db:g} dB."
        )
    config = model.config
    notes += filter(None, [credit_line(config)])
    wording = {label: each.model_dump(exclude_defaults=True) for label, each in config.about.wording.items()}
    rate = config.sound.sample_rate
    return Survey(
        earlier.folder, model.name, rate, list(config.labels), wording, asdict(clock), notes, ordered
    )


def _once(files: Iterable[SurveyedFile], notes: list[str]) -> list[SurveyedFile]:
    """A card and its copy on a disk are one recording, which can be played from either."""
    kept: dict[object, SurveyedFile] = {}
    copies = []
    for file in files:
        content = tuple(file.content["checksums"]) or file.id
        if (first := kept.setdefault((file.site, file.name, file.time, content), file)) is not file:
            first.paths += file.paths
            copies.append(file.name)
    if copies:
        notes.append(f"Copies with the same site, name and content count once: {counted(copies)}.")
    return list(kept.values())


def _results(path: Path, model: Model) -> Iterator[tuple[Entry, Record]]:
    """A run that has ended leaves one line for each entry after the journal's first."""
    journal = Journal(path, Jsonl(model.config))
    journal.read()
    with path.open("rb") as lines:
        yield from zip(journal.entries[1:], map(json.loads, lines), strict=True)


def _paths(path: str, folder: Path) -> list[str]:
    with suppress(ValueError):  # another drive has no relative path
        return [path, os.path.relpath(path, folder)]
    return [path]


def _shared(value: object) -> object:
    return sys.intern(value) if isinstance(value, str) else value

"""The survey as CSV: a row for each event, for each hour and label, and for each file."""

from collections.abc import Iterator, Mapping, Sequence

from uaf.data.answers import Answer, Key, event_key
from uaf.data.surveyed import EVENT_FIELDS, Survey, replace_file
from uaf.predict.result import MOST_LABELS
from uaf.predict.writer import sheet
from uaf.survey.clock import Clock
from uaf.survey.hours import Hours, time_in

TABLES = ("events.csv", "hours.csv", "files.csv")
Rows = Iterator[Sequence[object]]


def write_tables(survey: Survey, hours: Hours, answers: Mapping[Key, Answer]) -> None:
    tables = _events(survey, answers), _hours(survey, hours), _files(survey)
    for name, rows in zip(TABLES, tables, strict=True):
        replace_file(survey.folder / name, sheet(rows, True))


def _events(survey: Survey, answers: Mapping[Key, Answer]) -> Rows:
    yield "site", "file", "time", *EVENT_FIELDS, "review", "reviewed as"
    zone = Clock(**survey.clock).zone
    for file in survey.files:
        for start, end, label, *rest in zip(*(file.events[name] for name in EVENT_FIELDS), strict=True):
            time, answer = time_in(file, start, zone), answers.get(event_key(file.id, start, end, label))
            said = (answer.kind, answer.label) if answer else (None, None)
            yield (
                file.site,
                file.file,
                time and time.isoformat(timespec="milliseconds"),
                start,
                end,
                label,
                *rest,
                *said,
            )


def _hours(survey: Survey, hours: Hours) -> Rows:
    yield "site", "hour", "label", "events", "unsure", "minutes"
    for (site, hour), tally in hours.items():
        labels = survey.labels if len(survey.labels) <= MOST_LABELS else sorted(tally.events)
        for label in labels or [""]:
            known = tally.seconds or tally.events[label]
            counts = (tally.events[label], tally.unsure[label]) if known else (None, None)
            yield site, hour, label, *counts, round(tally.seconds / 60, 4)


def _files(survey: Survey) -> Rows:
    yield "site", "file", "time", "status", "duration", "judged", "events", "notes"
    for file in survey.files:
        judged = round(sum(end - start for start, end in file.judged()), 4)
        events = len(file.events["start"]) if judged else None
        yield (
            file.site,
            file.file,
            file.time,
            file.status,
            file.duration,
            judged,
            events,
            " ".join(file.messages),
        )

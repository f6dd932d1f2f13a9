"""One small writer for each output format. Each turns a result's record into text."""

import json
from collections import Counter, defaultdict
from functools import cached_property

from uaf.predict.coverage import Unjudged, unjudged
from uaf.predict.result import Record
from uaf.predict.selections import Audacity, Raven
from uaf.predict.votes import count_events
from uaf.predict.writer import Writer, one_line, sheet, timed_rows

COUNT_BIN_S = 60
_EVENT_FIELDS = ("start", "end", "label", "confidence")
_VERSION_1_FIELDS = (
    "file model status label confidence probabilities weights uncertainty chunks error duration events "
    "inputs notes"
).split()


class Jsonl(Writer):
    suffix = ".jsonl"

    def _lines(self, record: Record) -> str:
        if self.version == 1:
            events = [{name: event[name] for name in _EVENT_FIELDS} for event in record["events"]]
            record = {name: record[name] for name in _VERSION_1_FIELDS} | {"events": events}
        return json.dumps(record, separators=(",", ":")) + "\n"


class Table(Writer):
    """For reading. Its columns are fixed in advance, so that rows can be printed as they come."""

    def header(self) -> str:
        return f"{self.credit}\n" * bool(self.credit) + self._row("status", "answer", "confidence", "file")

    def _lines(self, record: Record) -> str:
        label, confidence = record["label"], record["confidence"]
        text = self._row(
            record["status"], self._named(label), f"{confidence:.0%}" if label else "", record["file"]
        )
        details = filter(None, [record["error"], *record["notes"], self._events(record)])
        return text + "".join(f"    {one_line(detail)}\n" for detail in details)

    def _events(self, record: Record) -> str | None:
        events = record["events"]
        if len(events) == 1 and all(events[0][name] == record[name] for name in ("label", "status")):
            return None  # the row says it all
        unsure = _by_label(_unsure(events) if self.version > 1 else [])
        counts = (
            f"{label} {count}" + f" ({unsure[label]} unsure)" * bool(unsure[label])
            for label, count in _by_label(events).most_common()
        )
        return f"Events: {', '.join(counts)}" if events else None

    def _named(self, label: str | None) -> str:
        shown = label and self.config.display(label)
        return one_line(f"{label} ({shown})" if shown != label else label or "")

    @cached_property
    def _width(self) -> int:
        return min(max(len("answer"), *(len(self._named(label)) for label in self.config.labels)), 48)

    def _row(self, status: str, answer: str, confidence: str, file: str) -> str:
        return f"{status:<12}  {answer:<{self._width}}  {confidence:>10}  {one_line(file)}\n"


class Csv(Writer):
    """A row for each file."""

    suffix = ".csv"
    _FIELDS = ("file", "model", "status", "label", "confidence", "uncertainty", "duration", "error")

    def header(self) -> str:
        names = [*self._FIELDS, "notes", *(f"weight {name}" for name in self.config.network.streams)]
        if self._wide:
            kinds = ("probability", "events", *self._newer("unsure"))
            names += [f"{kind} {label}" for kind in kinds for label in self.config.labels]
        else:
            names += ["present", "events", "unsure"]
        return sheet([[*names, *self._credited("credit")]], True)

    def _lines(self, record: Record) -> str:
        cells = [*(record[name] for name in self._FIELDS), " ".join(record["notes"])]
        cells += [(record["weights"] or {}).get(name) for name in self.config.network.streams]
        cells += self._each_label(record) if self._wide else self._all_labels(record)
        return sheet([[*cells, *self._credited(self.config.credit)]])

    def _each_label(self, record: Record) -> list[object]:
        labels, complete = self.config.labels, not unjudged(record)
        events, unsure = (
            self._counts(map(_by_label(some).__getitem__, labels), complete)
            for some in (record["events"], _unsure(record["events"]))
        )
        return [*map((record["probabilities"] or {}).get, labels), *events, *self._newer(*unsure)]

    def _all_labels(self, record: Record) -> list[object]:
        counts = map(len, (record["events"], _unsure(record["events"])))
        present = "; ".join(each["label"] for each in record["present"])
        return [present, *self._counts(counts, not unjudged(record))]


class Events(Writer):
    """A row for each event, and one without a label for each stretch that was not judged."""

    suffix = ".csv"

    def header(self) -> str:
        return sheet([["file", *_EVENT_FIELDS, *self._newer("status")]], True)

    def _lines(self, record: Record) -> str:
        return sheet(
            [record["file"], *map(row.get, _EVENT_FIELDS), *self._newer(row["status"])]
            for row in timed_rows(record)
        )


class Counts(Writer):
    """A row for each minute of each file, with the number of events of each label that start in it.

    With many labels, a minute has a row for each label that it holds, or else one row without a label.
    """

    suffix = ".csv"

    def header(self) -> str:
        if not self._wide:
            return sheet([["file", "start", "end", "label", "events", "unsure", "status"]], True)
        labels = self.config.labels
        unsure = (f"unsure {label}" for label in labels)
        return sheet([["file", "start", "end", *labels, *self._newer(*unsure, "status")]], True)

    def _lines(self, record: Record) -> str:
        length, gaps = record["duration"] or 0, unjudged(record)
        tallies = [count_events(some, COUNT_BIN_S) for some in (record["events"], _unsure(record["events"]))]
        found = defaultdict(list)
        for minute, label in sorted(tallies[0]):
            found[minute].append(label)

        def rows(start: float | None, end: float | None, status: str, minute: int = -1) -> str:
            labels, head = (
                self.config.labels if self._wide else found[minute] or [""],
                (record["file"], start, end),
            )
            events, unsure = (
                self._counts((tally[minute, label] for label in labels), status == "judged")
                for tally in tallies
            )
            if self._wide:
                return sheet([[*head, *events, *self._newer(*unsure, status)]])
            return sheet([*head, *cells, status] for cells in zip(labels, events, unsure, strict=True))

        parts = []
        for minute in range(-int(-length // COUNT_BIN_S)):
            span = minute * COUNT_BIN_S, min((minute + 1) * COUNT_BIN_S, length)
            parts.append(rows(*span, _coverage(gaps, *span), minute))
        beyond = (gap for gap in gaps if gap.start is None or not gap.touches(-1, length))
        return "".join([*parts, *(rows(gap.start, gap.end, gap.status) for gap in beyond)])


class Present(Writer):
    """A row for each label that has an `ok` event. Rows without a label say why the list may be short."""

    suffix = ".csv"
    _FIELDS = ("label", "scientific_name", "confidence", "events", "first", "last", "status")

    def header(self) -> str:
        return sheet([["file", *self._FIELDS, *self._credited("credit")]], True)

    def _lines(self, record: Record) -> str:
        rows = [each | {"status": "ok"} for each in record["present"]]
        if (events := record["events"]) and not rows:
            span = {"first": events[0]["start"], "last": max(event["end"] for event in events)}
            rows.append({"events": len(events), "status": "unsure"} | span)
        rows += [{"first": gap.start, "last": gap.end, "status": gap.status} for gap in unjudged(record)]
        credit = self._credited(self.config.credit)
        return sheet([record["file"], *map(row.get, self._FIELDS), *credit] for row in rows)


WRITERS: dict[str, type[Writer]] = {
    "table": Table,
    "jsonl": Jsonl,
    "csv": Csv,
    "events": Events,
    "counts": Counts,
    "present": Present,
    "raven": Raven,
    "audacity": Audacity,
}


def _coverage(gaps: list[Unjudged], start: float, end: float) -> str:
    if whole := next((gap for gap in gaps if gap.covers(start, end)), None):
        return whole.status
    return "partial" if any(gap.touches(start, end) for gap in gaps) else "judged"


def _unsure(events: list[Record]) -> list[Record]:
    return [event for event in events if event["status"] == "unsure"]


def _by_label(events: list[Record]) -> Counter[str]:
    return Counter(event["label"] for event in events)

"""One small writer for each output format. Each turns a result's record into text."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Sequence

from uaf.checkpoint.config import Config
from uaf.predict.result import Record
from uaf.predict.votes import count_events

COUNT_BIN_S = 60
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Writer:
    """It counts the seconds and events that it has written, since some formats run on from file to file."""

    suffix = ".txt"

    def __init__(self, config: Config) -> None:
        self.config, self.elapsed, self.events = config, 0.0, 0

    def header(self) -> str:
        return ""

    def write(self, record: Record) -> str:
        text = self._lines(record)
        self.elapsed += record["duration"] or 0
        self.events += len(record["events"])
        return text

    def _lines(self, record: Record) -> str:
        raise NotImplementedError

    def _span(self, event: Record) -> str:
        return f"{self.elapsed + event['start']:.4f}\t{self.elapsed + event['end']:.4f}"


class Jsonl(Writer):
    suffix = ".jsonl"

    def _lines(self, record: Record) -> str:
        return json.dumps(record, separators=(",", ":")) + "\n"


class Table(Writer):
    """For reading. Its columns are fixed in advance, so that rows can be printed as they come."""

    def header(self) -> str:
        return self._row("status", "answer", "confidence", "file")

    def _lines(self, record: Record) -> str:
        label, confidence = record["label"], record["confidence"]
        text = self._row(
            record["status"], self._named(label), f"{confidence:.0%}" if label else "", record["file"]
        )
        counts = Counter(event["label"] for event in record["events"])
        events = [", ".join(f"{name} {count}" for name, count in counts.most_common())] * (counts.total() > 1)
        details = filter(None, [record["error"], *record["notes"], *(f"Events: {each}" for each in events)])
        return text + "".join(f"    {_one_line(detail)}\n" for detail in details)

    def _named(self, label: str | None) -> str:
        shown = label and self.config.display(label)
        return _one_line(f"{label} ({shown})" if shown != label else label or "")

    def _row(self, status: str, answer: str, confidence: str, file: str) -> str:
        width = min(max(len("answer"), *(len(self._named(label)) for label in self.config.labels)), 48)
        return f"{status:<12}  {answer:<{width}}  {confidence:>10}  {_one_line(file)}\n"


class Csv(Writer):
    """A row for each file."""

    suffix = ".csv"
    _FIELDS = ("file", "model", "status", "label", "confidence", "uncertainty", "duration", "error")

    def header(self) -> str:
        labels, streams = self.config.labels, self.config.network.streams
        names = [*self._FIELDS, "notes", *(f"weight {name}" for name in streams)]
        return _sheet(
            [[*names, *(f"{kind} {label}" for kind in ("probability", "events") for label in labels)]], True
        )

    def _lines(self, record: Record) -> str:
        labels, counts = self.config.labels, Counter(event["label"] for event in record["events"])
        cells = [*(record[name] for name in self._FIELDS), " ".join(record["notes"])]
        cells += [(record["weights"] or {}).get(name) for name in self.config.network.streams]
        cells += [(record["probabilities"] or {}).get(label) for label in labels]
        return _sheet([[*cells, *(None if record["error"] else counts[label] for label in labels)]])


class Events(Writer):
    """A row for each event."""

    suffix = ".csv"

    def header(self) -> str:
        return _sheet([["file", "start", "end", "label", "confidence", "status"]], True)

    def _lines(self, record: Record) -> str:
        return _sheet([record["file"], *event.values()] for event in record["events"])


class Counts(Writer):
    """A row for each minute of each file, with the number of events of each label that start in it."""

    suffix = ".csv"

    def header(self) -> str:
        return _sheet([["file", "start", "end", *self.config.labels]], True)

    def _lines(self, record: Record) -> str:
        counts = count_events(record["events"], COUNT_BIN_S)
        length = record["duration"] or 0
        return _sheet(
            [record["file"], minute * COUNT_BIN_S, min((minute + 1) * COUNT_BIN_S, length)]
            + [counts[minute, label] for label in self.config.labels]
            for minute in range(-int(-length // COUNT_BIN_S))
        )


class Raven(Writer):
    suffix = ".selections.txt"

    def header(self) -> str:
        return (
            "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
            "Annotation\tConfidence\tBegin Path\tFile Offset (s)\n"
        )

    def _lines(self, record: Record) -> str:
        path = _as_text(_one_line(record["file"]))
        return "".join(
            f"{number}\tSpectrogram 1\t1\t{self._span(event)}\t"
            f"0.0\t{self.config.sound.sample_rate / 2}\t{_as_text(_one_line(event['label']))}\t"
            f"{event['confidence']:.4f}\t{path}\t{event['start']:.4f}\n"
            for number, event in enumerate(record["events"], self.events + 1)
        )


class Audacity(Writer):
    """Over several files the times accumulate, as when the files are placed end to end."""

    def _lines(self, record: Record) -> str:
        return "".join(f"{self._span(event)}\t{_one_line(event['label'])}\n" for event in record["events"])


WRITERS: dict[str, type[Writer]] = {
    "table": Table,
    "jsonl": Jsonl,
    "csv": Csv,
    "events": Events,
    "counts": Counts,
    "raven": Raven,
    "audacity": Audacity,
}


def _sheet(rows: Iterable[Sequence[object]], first: bool = False) -> str:
    """CSV for Excel, which needs a byte-order mark to read UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return "\ufeff" * first + text.getvalue()


def _as_text(cell: str) -> str:
    return "'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def _one_line(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)

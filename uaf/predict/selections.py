"""Events as Raven's selections and Audacity's labels."""

from collections.abc import Iterable, Sequence

from uaf.predict.coverage import span_name
from uaf.predict.result import Record
from uaf.predict.writer import Writer, as_text, one_line, timed_rows

RAVEN_COLUMNS = (
    "Selection,View,Channel,Begin Time (s),End Time (s),Low Freq (Hz),High Freq (Hz),Annotation,Confidence,"
    "Begin Path,File Offset (s),Status"
).split(",")
_MARK_S = 0.001  # the length of a selection that stands for sound that is not there


class _Timeline(Writer):
    """Tab-separated spans. Over several files the times accumulate, as when they are placed end to end."""

    _START: int  # the column of a span's start, which its end follows

    def shifted(self, text: str, seconds: float, events: int) -> str:
        rows = [line.split("\t") for line in text.splitlines()]
        for row in rows:
            for column in (self._START, self._START + 1):
                row[column] = f"{max(float(row[column]) + seconds, 0):.4f}"
            if self._START:
                row[0] = str(int(row[0]) + events)
        return tabbed(rows)

    def _spans(self, record: Record) -> list[Record]:
        """What was not judged is kept within the sound that was read, and never has a length of zero."""
        rows, length = timed_rows(record), record["duration"] or 0
        for row in (row for row in rows if "label" not in row):
            start = min(row["start"] or 0, max(length - _MARK_S, 0))
            end = max(min(row["end"] or length, length), start + _MARK_S)
            row |= {"start": start, "end": end, "label": span_name(row["status"])}
        return rows


class Raven(_Timeline):
    suffix = ".selections.txt"
    _START = 3

    def header(self) -> str:
        return tabbed([[*RAVEN_COLUMNS[:-1], *self._newer("Status")]])

    def _lines(self, record: Record) -> str:
        rate = self.config.sound.sample_rate
        rows = (
            raven_row(number, span, record["file"], self.elapsed, rate)
            for number, span in enumerate(self._spans(record), self.events + 1)
        )
        return tabbed([*row[:-1], *self._newer(row[-1])] for row in rows)


class Audacity(_Timeline):
    _START = 0

    def _lines(self, record: Record) -> str:
        return tabbed(
            [
                *_times(span, self.elapsed),
                one_line(span["label"]) + "?" * (span["status"] == "unsure" and self.version > 1),
            ]
            for span in self._spans(record)
        )


def raven_row(number: int, span: Record, file: str, elapsed: float, rate: int) -> list[object]:
    """`elapsed` is the length of the files before this one."""
    label, path = as_text(one_line(span["label"])), as_text(one_line(file))
    confidence = f"{span['confidence']:.4f}" if "confidence" in span else ""
    box = *_times(span, elapsed), 0.0, rate / 2
    return [number, "Spectrogram 1", 1, *box, label, confidence, path, f"{span['start']:.4f}", span["status"]]


def _times(span: Record, elapsed: float) -> list[str]:
    return [f"{elapsed + span[edge]:.4f}" for edge in ("start", "end")]


def tabbed(rows: Iterable[Sequence[object]]) -> str:
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)

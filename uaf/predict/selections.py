"""Events as Raven's selections and Audacity's labels."""

from collections.abc import Iterable, Sequence

from uaf.predict.coverage import span_name
from uaf.predict.result import Record
from uaf.predict.writer import Writer, as_text, one_line, timed_rows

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
        return _tabbed(rows)

    def _spans(self, record: Record) -> list[Record]:
        """What was not judged is kept within the sound that was read, and never has a length of zero."""
        rows, length = timed_rows(record), record["duration"] or 0
        for row in (row for row in rows if "label" not in row):
            start = min(row["start"] or 0, max(length - _MARK_S, 0))
            end = max(min(row["end"] or length, length), start + _MARK_S)
            row |= {"start": start, "end": end, "label": span_name(row["status"])}
        return rows

    def _times(self, span: Record) -> list[str]:
        return [f"{self.elapsed + span[edge]:.4f}" for edge in ("start", "end")]


class Raven(_Timeline):
    suffix = ".selections.txt"
    _START = 3

    def header(self) -> str:
        names = (
            "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
            "Annotation\tConfidence\tBegin Path\tFile Offset (s)"
        )
        return _tabbed([[names, *self._newer("Status")]])

    def _lines(self, record: Record) -> str:
        path, band = as_text(one_line(record["file"])), (0.0, self.config.sound.sample_rate / 2)
        return _tabbed(
            [number, "Spectrogram 1", 1, *self._times(span), *band, as_text(one_line(span["label"]))]
            + [f"{span['confidence']:.4f}" if "confidence" in span else "", path, f"{span['start']:.4f}"]
            + [*self._newer(span["status"])]
            for number, span in enumerate(self._spans(record), self.events + 1)
        )


class Audacity(_Timeline):
    _START = 0

    def _lines(self, record: Record) -> str:
        return _tabbed(
            [
                *self._times(span),
                one_line(span["label"]) + "?" * (span["status"] == "unsure" and self.version > 1),
            ]
            for span in self._spans(record)
        )


def _tabbed(rows: Iterable[Sequence[object]]) -> str:
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)

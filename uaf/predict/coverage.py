"""Which stretches of a file were not judged, so that no export reads as zero calls there."""

from dataclasses import dataclass

from uaf.predict.result import Record
from uaf.signal.unread import unread_stretches

REASONS = ("error", "out_of_scope", "no_sound", "unread")
_ROUNDING_S = 0.01  # of the times in a note


@dataclass(frozen=True)
class Unjudged:
    status: str  # one of `REASONS`; `no_sound` is a photo alone
    start: float | None = None
    end: float | None = None

    def touches(self, start: float, end: float) -> bool:
        return (self.start or 0) < end - _ROUNDING_S and (self.end is None or self.end > start + _ROUNDING_S)

    def covers(self, start: float, end: float) -> bool:
        return (self.start or 0) <= start + _ROUNDING_S and (
            self.end is None or self.end >= end - _ROUNDING_S
        )


def span_name(reason: str) -> str:
    """In the formats where every span needs a label."""
    return f"not judged ({reason})"


def unjudged(record: Record) -> list[Unjudged]:
    """Empty if every call in the file had its chance to be an event. Only the sound's own status counts."""
    if record["duration"] is None:
        return [Unjudged("error" if record["status"] == "error" else "no_sound")]
    status = (record["inputs"] or {}).get("audio", record)["status"]
    whole = [Unjudged(status, 0, record["duration"])] if status == "out_of_scope" else []
    return whole + [Unjudged("unread", *stretch) for stretch in unread_stretches(record["notes"])]

"""Whole recordings against their annotations: calls found, false calls an hour, and found and right."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from uaf.data import Dataset
from uaf.data.rows import Row
from uaf.evaluate.detection import Detections, KnownCall
from uaf.predict.evidence import Evidence
from uaf.predict.model import Model
from uaf.progress import track
from uaf.signal.decode import Clip, Recording


def on_annotated(model: Model, data: Dataset, scored: Sequence[Row]) -> dict[str, Any] | None:
    """Only a recording whose marked calls are all `scored` counts, or the others would look false."""
    marked: dict[Clip, list[Row]] = defaultdict(list)
    for row in data.rows:
        if row.audio and row.audio.end is not None:
            marked[replace(row.audio, start=0.0, end=None)].append(row)
    unseen, totals = set(scored), Detections()
    recordings = {clip: rows for clip, rows in marked.items() if unseen.issuperset(rows)}
    if not recordings:
        return None
    recordings |= {Clip(path): [] for path in data.without_calls}
    for clip, rows in track(recordings.items(), "Finding calls", len(recordings)):
        recording = Recording(clip)
        events = model.judge.decide(Evidence(model.encoder.encode_sound(model.chunks(recording)))).events
        calls = [KnownCall(row.audio.start, row.audio.end or 0, row.label) for row in rows if row.audio]
        totals.add("/".join(clip.path.parts[-2:]), recording.seconds, events, calls)
    return {"recordings": len(recordings), **totals.scores(), "mistakes": totals.mistakes()}

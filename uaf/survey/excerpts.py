"""Stretches of a survey's recordings, to hear and to see."""

import base64
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uaf.data.surveyed import Survey, replace_file
from uaf.plots.spectrogram import spectrogram
from uaf.signal import Floats
from uaf.signal.decode import Clip, Recording
from uaf.signal.encode import write_audio
from uaf.survey.events import Event

CONTEXT_S = 1.0
KEPT = ".excerpts"  # the report's, so that they still play when a card is gone
_LONGEST_IN_REPORT_S, _BIT_RATE = 6, 64_000
_PEAK, _MOST_GAIN = 0.7, 100


@dataclass(frozen=True)
class Excerpt:
    start: float
    samples: Floats
    rate: int

    @classmethod
    def read(cls, survey: Survey, recording: str, start: float, end: float) -> "Excerpt":
        """At the model's rate, and within the recording."""
        clip = Clip(survey.locate(recording), max(start, 0), end)
        return cls(clip.start, Recording(clip).read(survey.sample_rate), survey.sample_rate)

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.rate

    def picture(self) -> dict[str, Any]:
        return {"start": self.start, "end": self.end, "picture": spectrogram(self.samples, self.rate)}

    def sound(self, compressed: bool = False) -> str:
        """WAV or MP3 in base 64, made loud enough to hear."""
        samples = self.samples - self.samples.mean()
        samples *= min(_PEAK / max(float(np.abs(samples).max()), 1e-9), _MOST_GAIN)
        name, codec, bits = ("a.mp3", "libmp3lame", _BIT_RATE) if compressed else ("a.wav", "pcm_s16le", None)
        with tempfile.TemporaryDirectory() as folder:
            written = write_audio(Path(folder, name), samples, self.rate, codec, bits)
            return base64.b64encode(written.read_bytes()).decode()


def kept_path(survey: Survey, event: Event) -> Path:
    return survey.folder / KEPT / f"{event.recording}-{event.start}-{event.end}.json"


def kept_excerpt(survey: Survey, event: Event) -> dict[str, Any]:
    """An event in context, for the report. Raises `InputError` if it was not kept and cannot be read."""
    path = kept_path(survey, event)
    if not path.exists():
        start = event.start - CONTEXT_S
        end = min(event.end + CONTEXT_S, start + _LONGEST_IN_REPORT_S)
        excerpt = Excerpt.read(survey, event.recording, start, end)
        path.parent.mkdir(exist_ok=True)
        replace_file(path, json.dumps(excerpt.picture() | {"sound": excerpt.sound(compressed=True)}))
    return dict(json.loads(path.read_bytes()))

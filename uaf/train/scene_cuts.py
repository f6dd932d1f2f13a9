"""Calls and other sounds as the trained detector cuts them from scenes: what the later networks learn on."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.nn.detector import Detector
from uaf.nn.layers import folded
from uaf.nn.network import BACKGROUND, CALL, OTHER
from uaf.predict.detect import call_spans, other_spans
from uaf.progress import track
from uaf.signal import Floats
from uaf.signal.calls import Span
from uaf.signal.scenes import OTHER_SOUND, Mark
from uaf.train.corpus import Corpus
from uaf.train.recipe import DetectorRecipe
from uaf.train.scene_sources import SceneSources

_BATCH = 16
_MOST_SCENES = 30_000  # about 2 GB of cuts
_LEAST_SHARE = 0.5  # of a cut that must be one call, for it to take that call's label
_RECORD = np.dtype([("kind", int), ("row", int), ("snr_db", float), ("detected", bool)])


@dataclass
class SceneCuts:
    """Made on first use, and kept in files named `stem`. `corpus` has a piece for each of `records`."""

    stem: Path
    sources: SceneSources
    detector: Detector
    recipe: DetectorRecipe
    seed: int
    device: str

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.stem, self.sources.rate, self._pieces)

    @cached_property
    def records(self) -> NDArray[np.void]:
        """Each cut's kind, row and SNR, and whether the detector took it for a call."""
        return np.load(self.corpus.stem.with_suffix(".npy"))

    @cached_property
    def of_row(self) -> dict[int, list[int]]:
        pieces = defaultdict(list)
        for piece, row in enumerate(self.records["row"].tolist()):
            pieces[row].append(piece)
        return pieces

    def remove(self) -> None:
        """They are many times the size of the data."""
        if "corpus" in vars(self):
            self.corpus.remove()

    def _pieces(self) -> Iterator[list[Floats]]:
        detector, records = folded(copy.deepcopy(self.detector)).to(self.device), []
        rng = np.random.default_rng([self.seed, 2])
        for samples, record in _cut(self.sources, detector, self.recipe, rng, self.device):
            records.append(record)
            yield [samples]
        np.save(self.stem.with_suffix(".npy"), np.array(records, _RECORD))


def _cut(
    sources: SceneSources, detector: Detector, recipe: DetectorRecipe, rng: np.random.Generator, device: str
) -> Iterator[tuple[Floats, tuple[int, int, float, bool]]]:
    generator = sources.generator(recipe.scenes.model_copy(update={"speed": recipe.cuts.speed}))
    scenes = max(min(recipe.cuts.scenes_per_row * len(sources.rows), _MOST_SCENES), recipe.cuts.least_scenes)
    for _ in track(range(0, scenes, _BATCH), "Cutting calls from scenes"):
        sound, marks = generator(_BATCH, rng, device)
        with torch.no_grad():
            frames = detector(sound).cpu().numpy()
        for samples, logits, some in zip(sound.cpu().numpy(), frames, marks, strict=True):
            calls = call_spans(logits, samples, detector.hop)
            start = int(rng.integers(int(len(samples) * 0.8)))  # and any stretch, mostly of background
            anywhere = Span(start, start + len(sources.call(rng)[0]))
            for span in (*calls, *other_spans(logits, samples, detector.hop), anywhere):
                piece, truth = samples[span.start : span.end], _truth(span, some, span in calls)
                if truth and len(piece) > detector.hop and piece.any():
                    yield piece, (*truth, span in calls)
            for mark in some:  # the calls that it missed, or a weak detector would leave nothing to learn on
                if mark.source >= 0 and mark.snr_db > 5 and not any(_overlap(span, mark) for span in calls):
                    yield samples[mark.start : mark.end], (CALL, mark.source, mark.snr_db, False)


def _truth(span: Span, marks: list[Mark], detected: bool) -> tuple[int, int, float] | None:
    """A cut's kind, row and SNR. One that only touches a call is neither a call nor free of one."""
    touched = [mark for mark in marks if _overlap(span, mark)]
    if calls := [mark for mark in touched if mark.source >= 0]:
        main = max(calls, key=lambda mark: _overlap(span, mark))
        enough = _overlap(span, main) >= _LEAST_SHARE * (span.end - span.start)
        return (CALL, main.source, main.snr_db) if detected and enough else None
    return OTHER if touched else BACKGROUND, OTHER_SOUND, np.inf


def _overlap(span: Span, mark: Mark) -> int:
    return max(min(span.end, mark.end) - max(span.start, mark.start), 0)

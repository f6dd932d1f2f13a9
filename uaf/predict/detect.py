"""The detector's frames to calls. Prediction and training both cut their calls here."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.nn.detector import CALL_STARTS, FLOOR_FRAMES, IN_CALL, IN_OTHER_SOUND, PROMINENCE_DB, Detector
from uaf.predict.votes import side_by_side
from uaf.signal import Floats
from uaf.signal.calls import Call, Span, stream_calls

NOT_A_CALL = -math.inf  # the score of another kind of sound
_LONGEST_S = 10.0
_GOES_ON, _BEGINS, _BEGINS_ANEW = -1.0, 0.0, 1.0  # log-odds
_PAUSE_FRAMES, _LEAST_FRAMES = 3, 5  # a call may pause for so long, and is not split into shorter parts
_USUAL_DB, _PER_DB = 20, 0.09
_OTHER_SOUNDS = 12
_FLAT = 1e-6


def detect_calls(blocks: Iterable[Floats], detector: Detector, rate: int) -> Iterator[Call]:
    """The calls in order. Where there is none, the first few other sounds stand for the recording."""
    device = detector.head.weight.device

    @torch.inference_mode()
    def spans(samples: Floats) -> list[Span]:
        logits = detector(torch.from_numpy(samples).to(device)[None])[0].cpu().numpy()
        return call_spans(logits, samples, detector.hop) or other_spans(logits, samples, detector.hop)

    others: list[Call] = []
    found, longest = False, round(_LONGEST_S * rate)
    for call in stream_calls(blocks, spans, rate, FLOOR_FRAMES * detector.hop, detector.context, longest):
        if call.score > NOT_A_CALL:
            found = True
            yield call
        elif len(others) < _OTHER_SOUNDS:
            others.append(Call(call.start, call.samples.copy(), call.score))
    yield from () if found else others


def call_spans(logits: Floats, samples: Floats, hop: int) -> list[Span]:
    """Runs of frames in a call, split where another call starts.

    The score is the mean log-odds of a call against another sound. A sound that stands far above the floor
    is heard clearly, and so must be the more convincing.
    """
    inside, starts = logits[:, IN_CALL], logits[:, CALL_STARTS]
    peaks = (starts > _BEGINS_ANEW) & (starts >= np.roll(starts, 1)) & (starts > np.roll(starts, -1))
    runs, splits = [], np.flatnonzero(peaks)
    found = _runs(inside)
    for (first, last), (low, high) in zip(found.tolist(), splits.searchsorted(found).tolist(), strict=True):
        for split in splits[low:high].tolist():
            if first + _LEAST_FRAMES <= split <= last - _LEAST_FRAMES:
                runs.append((first, split))
                first = split
        runs.append((first, last))
    frames = np.array(runs, int).reshape(-1, 2)
    totals = np.append(0, (inside - logits[:, IN_OTHER_SOUND]).cumsum(dtype=float))
    prominence = np.maximum.reduceat(np.append(logits[:, PROMINENCE_DB], 0), frames.ravel())[::2]
    scores = (np.diff(totals[frames]) / np.diff(frames))[:, 0] + _PER_DB * (_USUAL_DB - prominence)
    return _spans(frames, scores.tolist(), samples, hop)


def other_spans(logits: Floats, samples: Floats, hop: int) -> list[Span]:
    frames = _runs(logits[:, IN_OTHER_SOUND])
    return _spans(frames, [NOT_A_CALL] * len(frames), samples, hop)


def _runs(logits: Floats) -> NDArray[np.intp]:
    """First and one-past-last frame of each run that may go on and somewhere begins."""
    active = np.flatnonzero(logits > _GOES_ON)
    if not len(active):
        return np.zeros((0, 2), int)
    firsts = np.flatnonzero(np.diff(active, prepend=-2 - _PAUSE_FRAMES) > _PAUSE_FRAMES + 1)
    runs = np.column_stack([active[firsts], np.append(active[firsts[1:] - 1], active[-1]) + 1])
    return runs[np.maximum.reduceat(logits[active], firsts) > _BEGINS]


def _spans(frames: NDArray[np.intp], scores: list[float], samples: Floats, hop: int) -> list[Span]:
    """A frame's margin on each side, less any digital silence: so a cut-out clip is its own call."""
    edges = side_by_side((frames + [-1.0, 1.0]) * hop).astype(int).clip(0, len(samples))
    rims = (edges[..., None] + [np.arange(8), -1 - np.arange(8)]).clip(0, len(samples) - 1)
    silent = (np.ptp(samples[rims], axis=2) < _FLAT).any(axis=1)
    spans = []
    for (start, end), score, trim in zip(edges.tolist(), scores, silent.tolist(), strict=True):
        if trim:
            change = np.abs(np.diff(samples[start:end]))
            moving = start + np.flatnonzero(change > 1e-3 * change.max(initial=0))
            start, end = (int(moving[0]), int(moving[-1]) + 2) if len(moving) else (start, start)
        spans.append(Span(start, end, score))
    return spans

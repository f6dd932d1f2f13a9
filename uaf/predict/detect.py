"""The detector's frames to calls. Prediction and training both cut their calls here."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.nn.detector import CALL_STARTS, FLOOR_FRAMES, IN_CALL, IN_OTHER_SOUND, PROMINENCE_DB, Detector
from uaf.parallel import in_parallel
from uaf.predict.votes import side_by_side
from uaf.signal import Floats
from uaf.signal.calls import Call, Span, Stretch, calls_in, stretches

NOT_A_CALL = -math.inf  # the score of another kind of sound
_LONGEST_S = 10.0
_GOES_ON, _BEGINS, _BEGINS_ANEW = -1.0, 0.0, 1.0  # log-odds
_PAUSE_FRAMES, _LEAST_FRAMES = 3, 5  # a call may pause for so long, and is not split into shorter parts
_USUAL_DB, _PER_DB = 20, 0.09
_OTHER_SOUNDS = 12
_FLAT = 1e-6
_STEADY_DB, _STRAIGHT_DB = 4.5, 1.5  # hiss stands no further above its floor, or from its slope
_HISS_BANDS = np.geomspace(0.05, 0.8, 9)  # half octaves, as shares of the highest frequency
_HISS_SAMPLES = (400, 1 << 16)  # the least and most that are judged
_RIMS = np.array([np.arange(8), -1 - np.arange(8)])  # the samples just inside a start and an end


def detect_calls(blocks: Iterable[Floats], detector: Detector, rate: int) -> Iterator[Call]:
    """The calls in order. Where there is none, the first few other sounds stand for the recording."""

    def search(stretch: Stretch) -> tuple[Stretch, list[Span]]:
        return stretch, _search([stretch.samples], detector)[0]

    longest = round(_LONGEST_S * rate)
    parts = stretches(blocks, rate, FLOOR_FRAMES * detector.hop, detector.context, longest)
    on_cpu = detector.head.weight.is_cpu
    return _calls(
        in_parallel(search, parts, lambda each: each.is_last) if on_cpu else map(search, parts), rate
    )


def detect_in_clips(clips: Sequence[Floats], detector: Detector, rate: int) -> list[Iterator[Call]]:
    """`detect_calls` for each of many short recordings. Those of like length are heard in one batch."""
    alike, spans = defaultdict(list), dict[int, list[Span]]()
    for index, clip in enumerate(clips):
        alike[detector.blocks(len(clip))].append(index)
    for blocks, indices in alike.items():
        found = _search([clips[index] for index in indices], detector) if blocks else [[]] * len(indices)
        spans.update(zip(indices, found, strict=True))
    return [_calls([(Stretch(0, clip, len(clip)), spans[index])], rate) for index, clip in enumerate(clips)]


@torch.inference_mode()
def _search(sounds: Sequence[Floats], detector: Detector) -> list[list[Span]]:
    """The sounds have one number of blocks."""
    hop, rows = detector.hop, np.empty((len(sounds), max(map(len, sounds))), np.float32)
    for row, sound in zip(rows, sounds, strict=True):
        row[: len(sound)], row[len(sound) :] = sound, sound[-1]  # as the detector pads
    frames = [math.ceil(len(sound) / hop) for sound in sounds]
    heard = detector(torch.from_numpy(rows).to(detector.head.weight.device), frames).cpu().numpy()
    own = ((logits[:count], sound) for logits, count, sound in zip(heard, frames, sounds, strict=True))
    return [call_spans(*each, hop) or ([] if _is_hiss(*each) else other_spans(*each, hop)) for each in own]


def _is_hiss(logits: Floats, samples: Floats) -> bool:
    """Steady, with a spectrum that is one straight slope. The detector can take that for another sound."""
    if logits[:, PROMINENCE_DB].max() > _STEADY_DB or len(samples) < _HISS_SAMPLES[0]:
        return False
    part = samples[: _HISS_SAMPLES[1]]
    power = np.abs(np.fft.rfft((part - part.mean()) * np.hanning(len(part)))) ** 2
    bands = np.split(power, (_HISS_BANDS * len(power)).astype(int))[1:-1]
    levels, steps = 10 * np.log10([band.mean() + 1e-30 for band in bands]), np.arange(len(bands))
    return bool(np.std(levels - np.polyval(np.polyfit(steps, levels, 1), steps)) < _STRAIGHT_DB)


def _calls(spans: Iterable[tuple[Stretch, list[Span]]], rate: int) -> Iterator[Call]:
    found, others = False, list[Call]()
    for call in calls_in(spans, rate, round(_LONGEST_S * rate)):
        if call.score > NOT_A_CALL:
            found = True
            yield call
        elif len(others) < _OTHER_SOUNDS:
            others.append(call)
    yield from () if found else others


def call_spans(logits: Floats, samples: Floats, hop: int) -> list[Span]:
    """Runs of frames in a call, split where another call starts.

    The score is the mean log-odds of a call against another sound. A sound that stands far above the floor
    is heard clearly, and so must be the more convincing.
    """
    inside, starts = logits[:, IN_CALL], logits[:, CALL_STARTS]
    if not len(found := _runs(inside)):
        return []
    middle = starts[1:-1]
    peaks = (middle > _BEGINS_ANEW) & (middle >= starts[:-2]) & (middle > starts[2:])
    runs, splits = [], peaks.nonzero()[0] + 1
    for (first, last), (low, high) in zip(found.tolist(), splits.searchsorted(found).tolist(), strict=True):
        for split in splits[low:high].tolist():
            if first + _LEAST_FRAMES <= split <= last - _LEAST_FRAMES:
                runs.append((first, split))
                first = split
        runs.append((first, last))
    frames = np.array(runs, int).reshape(-1, 2)
    totals = np.concatenate([[0], (inside - logits[:, IN_OTHER_SOUND]).cumsum(dtype=float)])
    prominence = np.maximum.reduceat(np.append(logits[:, PROMINENCE_DB], 0), frames.ravel())[::2]
    firsts, ends = frames.T
    scores = (totals[ends] - totals[firsts]) / (ends - firsts) + _PER_DB * (_USUAL_DB - prominence)
    return _spans(frames, scores.tolist(), samples, hop)


def other_spans(logits: Floats, samples: Floats, hop: int) -> list[Span]:
    frames = _runs(logits[:, IN_OTHER_SOUND])
    return _spans(frames, [NOT_A_CALL] * len(frames), samples, hop)


def _runs(logits: Floats) -> NDArray[np.intp]:
    """First and one-past-last frame of each run that may go on and somewhere begins."""
    active = (logits > _GOES_ON).nonzero()[0]
    if not len(active):
        return np.zeros((0, 2), int)
    breaks = (active[1:] - active[:-1] > _PAUSE_FRAMES + 1).nonzero()[0]
    firsts, lasts = np.concatenate([[0], breaks + 1]), np.concatenate([breaks, [-1]])
    runs = np.array([active[firsts], active[lasts] + 1]).T
    return runs[np.maximum.reduceat(logits[active], firsts) > _BEGINS]


def _spans(frames: NDArray[np.intp], scores: list[float], samples: Floats, hop: int) -> list[Span]:
    """A frame's margin on each side, less any digital silence: so a cut-out clip is its own call."""
    edges = side_by_side((frames + [-1.0, 1.0]) * hop).astype(int).clip(0, len(samples))
    rims = (edges[..., None] + _RIMS).clip(0, len(samples) - 1)
    silent = (np.ptp(samples[rims], axis=2) < _FLAT).any(axis=1)
    spans = []
    for (start, end), score, trim in zip(edges.tolist(), scores, silent.tolist(), strict=True):
        if trim:
            change = np.abs(np.diff(samples[start:end]))
            moving = start + np.flatnonzero(change > 1e-3 * change.max(initial=0))
            start, end = (int(moving[0]), int(moving[-1]) + 2) if len(moving) else (start, start)
        spans.append(Span(start, end, score))
    return spans

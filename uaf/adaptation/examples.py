"""What a person said of stretches of sound: the examples that a model adapts to and is scored on."""

import math
import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from uaf.checkpoint.config import Config
from uaf.data import Columns, Dataset
from uaf.data.audit import audit, refuse_problems
from uaf.data.reviewed import NOT_A_CALL, add_reviewed, denied_labels
from uaf.data.rows import Row, listed, loose
from uaf.data.sources import read_like
from uaf.data.surveyed import is_survey
from uaf.errors import InputError
from uaf.progress import say
from uaf.signal import Floats
from uaf.signal.decode import Clip, Recording
from uaf.signal.files import FileName

_CONTEXT_S = 2.5
_LONGEST_S = 60  # that is heard of one example
_QUIET_PARTS = 10  # and so many such parts of a recording without calls


@dataclass(frozen=True)
class Excerpt:
    """An example's sound in its surroundings. Its own part is from `start` to `end` seconds."""

    samples: Floats
    start: float
    end: float


@dataclass(frozen=True)
class Example:
    """A clip with its labels, or with none if it holds no call.

    A review speaks only of the events that it shows: it has `denied` some labels, and others may be there.
    """

    row: Row
    clip: Clip
    labels: frozenset[str]
    denied: frozenset[str] | None = None

    def context_s(self, config: Config) -> float:
        """A detector judges a call by the sound around it, and a species model needs a whole window."""
        if self.clip.end is not None and config.network.scores_species:
            return max(config.sound.chunk_s - (self.clip.end - self.clip.start), 0) / 2
        return _CONTEXT_S if config.detector else 0

    def read(self, config: Config) -> Excerpt:
        clip, rate, context_s = self.clip, config.sound.sample_rate, self.context_s(config)
        if clip.end is None:
            return Excerpt(Recording(replace(clip, end=clip.start + _LONGEST_S)).read(rate), 0, math.inf)
        end = min(clip.end, clip.start + _LONGEST_S)
        wider = replace(clip, start=max(clip.start - context_s, 0), end=end + context_s)
        return Excerpt(Recording(wider).read(rate), clip.start - wider.start, end - wider.start)


def read_examples(
    source: FileName | Dataset, config: Config, columns: Columns, skip_bad: bool
) -> tuple[Dataset, list[Example]]:
    """The checked data, and their examples outside any test split, spelled as the model spells its labels."""
    denied = None
    if isinstance(source, Dataset):
        data = source
    elif is_survey(folder := Path(source).expanduser()):
        data = Dataset(folder.resolve().name)
        add_reviewed(data, folder, columns, with_false_calls=True)
        denied = denied_labels(folder)
    else:
        data = read_like(source, columns, config.about.columns)
    heard = [
        replace(row, photo=None, fingerprints=row.fingerprints[:1]) if row.photo else row
        for row in data.rows
        if row.audio
    ]
    if len(heard) < len(data.rows):
        say("A model adapts on sound alone, so the photos are not used.")
    data = audit(data.with_rows(heard), several=config.network.scores_species)
    refuse_problems(data, skip_bad)
    rows = [row for row in data.rows if row.split != "test"]
    if held := len(data.rows) - len(rows):
        say(f"{held} rows are held back for `uaf evaluate`.")
    spelled = _spellings(config, data)
    examples = [
        Example(
            row,
            row.audio,
            frozenset(filter(None, map(spelled.get, row.labels))),
            None if denied is None else frozenset(denied[row.audio]),
        )
        for row in {row.fingerprints: row for row in rows}.values()  # a clip has a row for each label
        if row.audio
    ]
    if not any(example.labels for example in examples):
        raise InputError(f"{data.name} has no labelled call to adapt to.")
    if config.network.scores_species:
        examples = _with_neighbours(examples, config)
    data.scientific = {spelled.get(label) or label: name for label, name in data.scientific.items()}
    return data, [*examples, *(part for path in data.without_calls for part in _without_calls(path))]


def new_labels(config: Config, examples: Sequence[Example]) -> list[str]:
    return sorted({label for example in examples for label in example.labels}.difference(config.labels))


def _spellings(config: Config, data: Dataset) -> dict[str, str]:
    """Each label of the data as one of the model's, as a new one, or as nothing if it says "not a call"."""
    meant = defaultdict(set)
    for label in config.labels:
        for name in (config.wording(label).display, config.wording(label).scientific):
            meant[loose(name)].add(label)
    meant |= {loose(label): {label} for label in config.labels} | {"": set()}
    meant.setdefault(loose(NOT_A_CALL), {""})
    spelled = {}
    for label in data.labels:
        known = (
            {label}.intersection(config.labels)
            or meant[loose(label)]
            or meant[loose(data.scientific.get(label, ""))]
        )
        if len(known) > 1:
            raise InputError(f"'{label}' could mean {listed(sorted(known))}: use one of those labels.")
        spelled[label] = min(known, default=label)
    return spelled


def _with_neighbours(examples: Sequence[Example], config: Config) -> list[Example]:
    """Each with the labels of all the marks that are heard with it."""
    marks = defaultdict[Path, list[tuple[float, str]]](list)
    for example in examples:
        if (clip := example.clip).end is not None:
            marks[clip.path] += [((clip.start + clip.end) / 2, label) for label in example.labels]
    for some in marks.values():
        some.sort()

    def widened(example: Example) -> Example:
        clip, context, some = example.clip, example.context_s(config), marks[example.clip.path]
        first, last = (
            bisect_left(some, (at, "")) for at in (clip.start - context, (clip.end or math.inf) + context)
        )
        return replace(
            example,
            labels=example.labels | {label for _, label in some[first:last]}.difference(example.denied or ()),
        )

    return list(map(widened, examples))


def _without_calls(path: Path) -> list[Example]:
    parts = math.ceil((Recording(Clip(path)).probe() or 1) / _LONGEST_S)
    starts = [part * _LONGEST_S for part in range(0, parts, math.ceil(parts / _QUIET_PARTS))]
    clips = [Clip(path, start) for start in starts]
    return [
        Example(Row(path.name, NOT_A_CALL, clip, group=os.fspath(path)), clip, frozenset()) for clip in clips
    ]

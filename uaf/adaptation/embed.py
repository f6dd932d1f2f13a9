"""Run the base model over the examples once, and keep what the light parts are fitted on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from uaf.adaptation.examples import Example, Excerpt
from uaf.checkpoint.store import Checkpoint
from uaf.nn.adapted import Adapted
from uaf.nn.fusion import StreamOutput
from uaf.nn.network import Network
from uaf.predict.detect import NOT_A_CALL
from uaf.predict.evidence import EncodedSound
from uaf.predict.model import Model
from uaf.progress import track
from uaf.signal.calls import Call, SoundSpec
from uaf.signal.chunks import Chunk, chunks_of

Item = TypeVar("Item")
Features = dict[str, Tensor]  # by sound stream


@dataclass(frozen=True)
class Embedded:
    """A row for each chunk. `examples` and `calls` number what it is part of."""

    examples: NDArray[np.intp]
    calls: NDArray[np.intp]
    sound: EncodedSound
    features: Features
    gate_features: Features


def embed(
    base: Checkpoint,
    examples: Sequence[Example],
    cache: Path,
    most_calls: int,
) -> Embedded:
    """Each example is cut as prediction would cut it. A labelled call counts even if nothing finds it."""
    sound = base.config.sound
    probed = replace(base, network=_Probe(base.network, sound), gate=base.gate and _Probe(base.gate, sound))
    model, owners = Model(probed, "base", "cpu", cache), list[tuple[int, int]]()
    model.encoder.parallel = False  # the probes must see the batches in order

    def chunks() -> Iterator[Chunk]:
        for index, example in enumerate(track(examples, "Listening")):
            excerpt = example.read(base.config)
            calls = _calls(model, excerpt) or _whole(excerpt, sound) * bool(example.labels or not owners)
            for call in _spread(calls, most_calls):
                number = owners[-1][1] + 1 if owners else 0
                owners.extend([(index, number)] * len(call))
                yield from call

    heard = EncodedSound.join(list(model.encoder.encode_sound(chunks())))
    seen = [
        {name: torch.cat(runs) for name, runs in each.seen.items()} if isinstance(each, _Probe) else {}
        for each in (model.encoder.network, model.encoder.gate)
    ]
    return Embedded(np.array(owners)[:, 0], np.array(owners)[:, 1], heard, *seen)


class _Probe(Adapted):
    """Changes nothing, and keeps the features that an adapter would get."""

    def __init__(self, base: Network, sound: SoundSpec) -> None:
        super().__init__(base, sound, 1)
        self.seen: dict[str, list[Tensor]] = defaultdict(list)

    def correct(self, name: str, output: StreamOutput, features: Tensor) -> StreamOutput:
        self.seen[name].append(features)
        return output


def _calls(model: Model, excerpt: Excerpt) -> list[list[Chunk]]:
    """The chunks of each call that lies mostly in the excerpt's own part, or covers most of that."""
    rate = model.config.sound.sample_rate
    start, end = excerpt.start * rate, excerpt.end * rate
    return [
        _spread(list(chunks), 8)
        for (first, last), chunks in groupby(
            (chunk for chunk in model.encoder.chunks([excerpt.samples]) if chunk.score > NOT_A_CALL),
            lambda chunk: chunk.call,
        )
        if min(last, end) - max(first, start) >= min(last - first, end - start) / 3
    ]


def _whole(excerpt: Excerpt, sound: SoundSpec) -> list[list[Chunk]]:
    first, last = (
        round(min(at * sound.sample_rate, len(excerpt.samples))) for at in (excerpt.start, excerpt.end)
    )
    first = min(first, len(excerpt.samples) - 1)
    return [_spread(list(chunks_of(Call(first, excerpt.samples[first : max(last, first + 1)]), sound)), 8)]


def _spread(items: list[Item], most: int) -> list[Item]:
    return items[:: -(-len(items) // most) or 1]

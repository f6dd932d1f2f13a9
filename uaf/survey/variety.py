"""Of a few hundred events, those whose labels would say the most about the others."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.data.surveyed import Survey
from uaf.errors import InputError
from uaf.nn.exemplars import BLOCKS, Descriptor, Exemplars, kernel
from uaf.signal.calls import Call, SoundSpec
from uaf.signal.chunks import chunks_of, windows
from uaf.survey.events import Event
from uaf.survey.excerpts import Excerpt

_LONGEST_S = 1.5  # that is heard of an event, from its middle
_NOISE = 0.3  # how much of a call's label says nothing about calls like it
_REPEAT = 0.97  # an event is worth so much less for each earlier one from its site, and each with its label


def embed_events(survey: Survey, events: Sequence[Event]) -> dict[int, torch.Tensor]:
    """By index, as `uaf adapt` describes calls. An event that cannot be read is left out."""
    sound, found = SoundSpec(sample_rate=survey.sample_rate, overlap=0.25), {}
    descriptor = Descriptor(sound)
    for index, event in enumerate(events):
        length = event.end - event.start
        spare = max(length - _LONGEST_S, 0) / 2
        with suppress(InputError):
            samples = Excerpt.read(survey, event.recording, event.start + spare, event.end - spare).samples
            rows = windows(
                [chunk.samples for chunk in chunks_of(Call(0, samples), sound)], sound.chunk_samples
            )
            found[index] = descriptor(torch.from_numpy(rows), torch.full([len(rows)], length)).mean(dim=0)
    return found


def most_varied(
    embeddings: torch.Tensor, worth: NDArray[np.float64], kinds: NDArray[np.str_], count: int
) -> list[int]:
    """Each row in turn takes the most from what a Gaussian process would not yet know of all the rows."""
    points = Exemplars(*embeddings.shape)
    points.place(embeddings, torch.arange(len(embeddings)), BLOCKS)
    unknown, worth, chosen = kernel(1.5 * points(embeddings)).double().numpy(), worth.copy(), list[int]()
    for _ in range(min(count, len(embeddings))):
        gains = worth * np.einsum("ij,ij->i", unknown, unknown) / (unknown.diagonal() + _NOISE)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        unknown -= np.outer(unknown[best], unknown[best] / (unknown[best, best] + _NOISE))
        for kind in kinds:
            worth[kind == kind[best]] *= _REPEAT
    return chosen

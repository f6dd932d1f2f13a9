"""Of a few hundred events, those whose labels would say the most about the others."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.data.surveyed import Survey
from uaf.errors import InputError
from uaf.nn.exemplars import BLOCKS, Descriptor, Exemplars, kernel
from uaf.predict.scope import Doubles
from uaf.signal.calls import Call, SoundSpec
from uaf.signal.chunks import chunks_of, windows
from uaf.survey.events import Event
from uaf.survey.excerpts import Excerpt

_LONGEST_S = 1.5  # that is heard of an event, from its middle
_NOISE = 0.3  # how much of a call's label says nothing about calls like it
_LEAST_LABELLED = 4
_REPEAT = 0.99  # an event is worth so much less for each earlier one from its site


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


class CallSelector:
    """Active learning: a Gaussian process over the calls says which label would tell it the most."""

    def __init__(self, embeddings: torch.Tensor, worth: Doubles, sites: NDArray[np.str_]) -> None:
        points = Exemplars(*embeddings.shape)
        points.place(embeddings, torch.arange(len(embeddings)), BLOCKS)
        self._kernel = kernel(1.5 * points(embeddings)).double().numpy()
        self._worth, self._sites = worth, sites

    def next_rows(self, heard: Sequence[int], labels: Mapping[int, str]) -> Iterator[int]:
        """Each in turn takes the most from what is unknown of all the rows, weighed by its own doubt."""
        unknown = self._kernel - self._regression(heard) @ self._kernel[list(heard)]
        worth, chosen = self._worth * self._doubt(labels), list(heard)
        while len(chosen) < len(unknown):
            repeats = (self._sites[:, None] == self._sites[chosen]).sum(axis=1)
            gains = np.einsum("ij,ij->i", unknown, unknown) / (unknown.diagonal() + _NOISE)
            gains *= worth * _REPEAT**repeats
            gains[chosen] = -1
            yield (best := int(gains.argmax()))
            chosen.append(best)
            unknown -= np.outer(unknown[best], unknown[best] / (unknown[best, best] + _NOISE))

    def _regression(self, rows: Sequence[int]) -> Doubles:
        """What each of these rows counts for in every row's estimate."""
        near = self._kernel[list(rows)]
        return np.linalg.solve(near[:, list(rows)] + _NOISE * np.eye(len(rows)), near).T

    def _doubt(self, labels: Mapping[int, str]) -> Doubles:
        """How evenly each row's two likeliest labels are matched, if all labels were equally common."""
        names, given, counts = np.unique([*labels.values()], return_inverse=True, return_counts=True)
        if len(labels) < _LEAST_LABELLED or len(names) < 2:
            return np.ones(len(self._kernel))
        prior = (counts + 1) / (counts + 1).sum()
        shares = prior + self._regression([*labels]) @ (np.eye(len(names))[given] - prior)
        odds = np.sort(shares.clip(0.03, 1) / prior)
        return 4 * odds[:, -1] * odds[:, -2] / odds.sum(axis=1) ** 2

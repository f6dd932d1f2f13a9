"""Whole batches, each decided by its seed, epoch and number alone, so that a resumed run repeats."""

import math
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from uaf.nn.losses import StreamTarget
from uaf.train.recipe import FitSpec


class Batch(NamedTuple):
    inputs: dict[str, Tensor]
    seconds: Tensor
    target: Tensor
    targets: dict[str, StreamTarget]


Built = TypeVar("Built")
_AHEAD = 4


class Batches(Generic[Built]):
    """Epochs of `draws` samples, or more if the recipe asks, from items with the given chances."""

    device = "cpu"  # where the network trains

    def __init__(self, chances: NDArray[np.float64], draws: int, fit: FitSpec, seed: int) -> None:
        self._chances, self._seed = chances, seed
        self._items = max(draws, fit.least_items, 2)
        self._steps = min(math.ceil(self._items / fit.batch_size), self._items // 2)
        self.start_epoch(0)

    def start_epoch(self, epoch: int) -> None:
        rng = np.random.default_rng([self._seed, epoch])
        # Systematic sampling: each item comes as often as its chance says, give or take one.
        marks = (np.arange(self._items) + rng.random()) / self._items * self._chances.sum()
        order = self._chances.cumsum().searchsorted(marks).clip(max=len(self._chances) - 1)
        self._epoch, self._order = epoch, np.array_split(rng.permutation(order), self._steps)

    def __len__(self) -> int:
        return self._steps

    def __getitem__(self, index: int) -> Built:
        return self.build(
            self._order[index].tolist(), np.random.default_rng([self._seed, self._epoch, index, 1])
        )

    def build(self, items: list[int], rng: Generator) -> Built:
        raise NotImplementedError


class BatchesAhead(Generic[Built]):
    """Builds the next few batches on other threads, so that a GPU need not wait for them."""

    def __init__(self, batches: Batches[Built], stride: int) -> None:
        """Each process takes every `stride`th batch."""
        self._batches, self._stride = batches, stride
        self._pool, self._pending = ThreadPoolExecutor(_AHEAD), dict[int, Future[Built]]()

    def __getitem__(self, index: int) -> Built:
        for each in range(index, len(self._batches), self._stride)[: _AHEAD + 1]:
            if each not in self._pending:
                self._pending[each] = self._pool.submit(self._batches.__getitem__, each)
        return self._pending.pop(index).result()

    def close(self) -> None:
        """Before the next epoch starts."""
        self._pool.shutdown(cancel_futures=True)


def draw(cumulative: NDArray[np.float64], rng: Generator) -> int:
    """An index, by the running total of the chances."""
    return int(cumulative.searchsorted(rng.random() * cumulative[-1]))


def balanced(labels: Sequence[object], balance: float) -> NDArray[np.float64]:
    """Chances that even out the labels: not at all at 0, and fully at 1."""
    counts = Counter(labels)
    return np.array([counts[label] for label in labels], float) ** -balance

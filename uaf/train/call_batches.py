"""Batches for the classifier: calls, each with a photo of its label, and some streams corrupted."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from uaf.nn.losses import StreamTarget
from uaf.signal import Floats
from uaf.signal.acoustics import chosen, uniform, white
from uaf.signal.place import place_row
from uaf.signal.scenes import Samples
from uaf.train.augment import crop, mix, place, record_elsewhere
from uaf.train.batches import Batch, Batches, balanced
from uaf.train.recipe import Recipe
from uaf.train.scene_cuts import SceneCuts
from uaf.train.training_data import TrainingData

CLEAN, NOISY, ZEROED = range(3)
_SCENE_ADVANTAGE_DB = 10  # a real background hides less of a call than white noise of its power does


class Feed(NamedTuple):
    """One stream's input for a batch."""

    values: Tensor
    snr_db: Tensor
    target: Tensor


class CallBatches(Batches[Batch]):
    def __init__(
        self,
        data: TrainingData,
        recipe: Recipe,
        labels: Sequence[str],
        rows: Sequence[int],
        seed: int,
        cuts: SceneCuts | None = None,
    ) -> None:
        self.data, self.spec, self.augment, self.labels = (
            data,
            recipe.network,
            recipe.augment,
            labels,
        )
        self._cuts = cuts
        self.photos = defaultdict(list)
        for row in rows:
            if data.rows[row].photo and self.spec.photo_stream:
                self.photos[data.rows[row].label].append(row)
        self.rows = [row for row in rows if data.rows[row].audio and self.spec.sound_streams]
        heard = {data.rows[row].label for row in self.rows}
        self.rows += [row for label, some in self.photos.items() if label not in heard for row in some]
        self._ambience = [
            index
            for index, row in enumerate(data.negatives)
            if not data.is_in_scope(index) and row.split != "test"
        ]
        chances = balanced([data.rows[row].label for row in self.rows], recipe.fit.balance)
        super().__init__(chances, len(self.rows), recipe.fit, seed)

    def build(self, items: list[int], rng: Generator) -> Batch:
        rows = [self.rows[item] for item in items]
        classes = torch.tensor([self.labels.index(self.data.rows[row].label) for row in rows])
        label = functional.one_hot(classes, len(self.labels)).float()
        photos = [self._photo_for(row, rng) for row in rows]
        present = self._presence(rows, photos, rng)
        states = dict(zip(self.spec.streams, self._corruption(len(rows), rng).T, strict=True))
        noisy = {name: state == NOISY for name, state in states.items()}
        feeds, seconds, target = self._hear(rows, label, noisy, rng)
        if name := self.spec.photo_stream:
            feeds[name] = Feed(*self._see(name, photos, noisy[name], rng), label)
            target = torch.where(present["photo"][:, None] > 0, label, target)
        if name := self.spec.location_stream:
            where = np.stack([place_row(self.data.rows[row].location or (0, 0)) for row in rows])
            places = torch.from_numpy(self.data.frontends[name](where))
            feeds[name] = Feed(places, torch.full((len(rows),), torch.inf), label)
        targets = {}
        for name, feed in feeds.items():
            if (zeroed := states[name] == ZEROED).any():
                feed.values[zeroed] = torch.tensor(self.data.zero_input(name))
            noise_share = torch.where(zeroed, 1, 1 / (1 + 10 ** (feed.snr_db / 10)))
            modality = self.spec.streams[name].features.modality
            targets[name] = StreamTarget(feed.target, present[modality], noise_share)
        return Batch({name: feed.values for name, feed in feeds.items()}, seconds, target, targets)

    def _hear(
        self, rows: list[int], label: Tensor, noisy: dict[str, Tensor], rng: Generator
    ) -> tuple[dict[str, Feed], Tensor, Tensor]:
        """Each sound stream's feed, the length of each call, and the target after mixup."""
        heard, feeds, target = self.spec.sound_streams, dict[str, Feed](), label
        if not heard:
            return feeds, torch.ones(len(rows)), target
        calls = self.data.calls
        pieces = [calls.pick(row, rng.random()) if calls.pieces(row) else 0 for row in rows]
        sounds, scene_db = zip(
            *(self._sound(*each, rng) for each in zip(rows, pieces, strict=True)), strict=True
        )
        seconds = (
            torch.tensor([len(each) / calls.rate for each in sounds])
            * uniform(len(rows), (0.9, 1.1), rng)[:, 0]
        )
        if learned := [name for name in heard if not self.spec.streams[name].features.costly]:
            windows, mask, target = self._windows(sounds, label, rng)
            snr_db = uniform(len(rows), self.augment.snr_db, rng)
            some, spoiled = torch.stack([*noisy.values()]).any(dim=0), windows.clone()
            spoiled[some] = mix(windows[some], white(mask[some].shape, rng) * mask[some], snr_db[some])
            for name in learned:
                worst_db = snr_db[:, 0].where(noisy[name], torch.inf).minimum(torch.tensor(scene_db))
                feeds[name] = Feed(spoiled.where(noisy[name][:, None], windows), worst_db, target)
        for name in (name for name in heard if name not in learned):
            draws = zip(pieces, rng.random(len(rows)), noisy[name].tolist(), strict=True)
            feeds[name] = Feed(*_stacked([self.data.chunk_input(name, *draw) for draw in draws]), label)
        return feeds, seconds, target

    def _see(
        self, name: str, photos: list[int | None], noisy: Tensor, rng: Generator
    ) -> tuple[Tensor, Tensor]:
        views = rng.integers(self.augment.photo_views + 1, size=len(photos)).tolist()
        blank = (self.data.zero_input(name), np.inf)
        draws = zip(photos, views, noisy.tolist(), strict=True)
        return _stacked(
            [blank if row is None else self.data.photo_input(name, row, *rest) for row, *rest in draws]
        )

    def _photo_for(self, row: int, rng: Generator) -> int | None:
        """The row's own photo, or else any of its label."""
        pool = self.photos.get(self.data.rows[row].label)
        if pool and self.data.rows[row].photo:
            return row
        return pool[rng.integers(len(pool))] if pool else None

    def _presence(self, rows: list[int], photos: list[int | None], rng: Generator) -> dict[str, Tensor]:
        """Which inputs each sample has, once some are left out. Sound or photo always stays."""
        sources = [self.data.rows[row] for row in rows]
        audio = np.array([row.audio is not None for row in sources]) & bool(self.spec.sound_streams)
        photo = np.array([each is not None for each in photos])
        located = np.array([row.location is not None for row in sources])
        draw, missing = rng.random((2, len(rows))), self.augment.missing
        both = audio & photo
        present = {
            "audio": audio & ~(both & (draw[0] < missing / 4)),
            "photo": photo & ~(both & (draw[0] > 1 - missing * 3 / 4)),
            "location": located & (draw[1] >= missing),
        }
        return {modality: torch.from_numpy(mask).float() for modality, mask in present.items()}

    def _corruption(self, count: int, rng: Generator) -> Tensor:
        """The state of each stream in each sample."""
        names, augment = list(self.spec.streams), self.augment
        states = np.full((count, len(names)), CLEAN)
        victims = rng.choice([names.index(name) for name in chain(*self.spec.main_inputs.values())], count)
        fate = np.cumsum([augment.stream_noise, augment.zeroed, augment.shared_noise]).searchsorted(
            rng.random(count)
        )
        states[np.arange(count), victims] = np.array([NOISY, ZEROED, CLEAN, CLEAN])[fate]
        for name in self.spec.sound_streams:
            states[fate == 2, names.index(name)] = NOISY
        return torch.from_numpy(states)

    def _sound(self, row: int, piece: int, rng: Generator) -> tuple[Samples, float]:
        """The call as it is, or as it was cut from a scene, with the SNR of white noise that is as bad."""
        if self._cuts and (cuts := self._cuts.of_row.get(row)) and rng.random() < self.augment.scenes:
            cut = cuts[rng.integers(len(cuts))]
            return self._cuts.corpus.samples(cut), float(
                self._cuts.records["snr_db"][cut]
            ) + _SCENE_ADVANTAGE_DB
        return self.data.calls.samples(piece, rng.random() < self.augment.codec), np.inf

    def _windows(
        self, sounds: Sequence[Samples], label: Tensor, rng: Generator
    ) -> tuple[Tensor, Tensor, Tensor]:
        calls, augment, size = self.data.calls, self.augment, self.data.recipe.sound.chunk_samples
        crops = [crop(sound, size, rng, augment.speed) for sound in sounds]
        windows, mask = place(crops, size, rng)
        target = label.clone()
        if len(rows := chosen(len(sounds), augment.mixup, rng)):
            partners = torch.from_numpy(rng.integers(len(sounds), size=len(rows)))
            share = uniform(len(rows), (0.01, 0.5), rng)
            windows[rows] = mix(windows[rows], windows[partners], 20 * ((1 - share) / share).log10())
            mask[rows] = mask[rows].maximum(mask[partners])
            target[rows] = label[rows].lerp(label[partners], share)
        windows = record_elsewhere(
            windows, mask, augment, calls.rate, rng, lambda: self.data.ambience(self._ambience, rng)
        )
        return windows, mask, target


def _stacked(found: list[tuple[Floats, float]]) -> tuple[Tensor, Tensor]:
    values, snrs = zip(*found, strict=True)
    return torch.from_numpy(np.stack(values)), torch.tensor(snrs, dtype=torch.float32)

"""Fit one recipe to any subset of a data set. Finished fits are kept, which is how a run resumes."""

import hashlib
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median_low

import torch
from safetensors.torch import load_file, save

from uaf.checkpoint.birdnet import open_birdnet
from uaf.checkpoint.config import Config
from uaf.checkpoint.pretrained import PhotoEncoder, start_pretrained
from uaf.checkpoint.store import Checkpoint, plain_tensors, write_whole
from uaf.data.audit import group_fingerprint
from uaf.data.rows import Row
from uaf.errors import InputError
from uaf.nn.losses import LossSpec
from uaf.nn.network import Network
from uaf.nn.spec import EfficientNetSpec, NetworkSpec
from uaf.predict.model import Model
from uaf.progress import say
from uaf.signal.feature_specs import BirdnetSpec, PhotoSpec, VectorSpec
from uaf.train.call_batches import CallBatches
from uaf.train.corpus import cache_key
from uaf.train.gate_batches import GateBatches
from uaf.train.loop import Hardware, Watcher, fit_network
from uaf.train.recipe import AugmentSpec, Recipe, Settings
from uaf.train.statistics import describe_training_data, standardise
from uaf.train.training_data import TrainingData

_LOWEST_RATE = 8_000
_GATE_LOSS = LossSpec(smoothing=0.01)


class Trainer:
    """`rows` and `negatives` are audited. `base` is a checkpoint to fine-tune."""

    def __init__(
        self,
        recipe: Recipe,
        rows: Sequence[Row],
        cache: Path,
        negatives: Sequence[Row] = (),
        hardware: Hardware | None = None,
        base: Checkpoint | None = None,
    ) -> None:
        self.rows, self.cache, self.hardware, self.base = rows, cache, hardware or Hardware(), base
        self.labels = sorted({row.label for row in rows})
        recipe = _pin_birdnet(_adopt(recipe, base) if base else _follow_data(recipe, rows))
        ignored = recipe.gate.ignore if recipe.gate else ()
        self.negatives = [row for row in negatives if row.audio and row.label not in ignored]
        self.training_data = TrainingData(recipe, rows, self.negatives, cache, self.hardware.device)
        self.recipe = self._measured(recipe)

    def fit(
        self,
        rows: Sequence[int],
        seed: int,
        title: str,
        negatives: Sequence[int] | None = None,
        recipe: Recipe | None = None,
        watcher: Watcher | None = None,
    ) -> Checkpoint:
        """An uncalibrated model of these rows. It has a gate if `negatives` is given, even as empty."""
        recipe = recipe or self.recipe
        gate = recipe.gate if negatives is not None and recipe.network.named("audio") else None
        checkpoint = Checkpoint.untrained(self.config(recipe, gated=gate is not None), seed)
        trained = [self.rows[row] for row in rows]
        checkpoint.trained_on = frozenset(
            each for row in trained for each in (*row.fingerprints, group_fingerprint(row))
        )
        if self.base:
            _inherit(checkpoint, self.base)
        self._fit_classifier(checkpoint.network, recipe, rows, seed, title, watcher)
        if checkpoint.gate and gate and negatives is not None:
            batches = GateBatches(self.training_data, gate, rows, negatives, seed)
            key = cache_key(self._identity(rows, seed), gate, self._negatives_identity(), negatives)
            fit = partial(fit_network, checkpoint.gate, batches, gate.fit, _GATE_LOSS, seed, self.hardware)
            self._once(checkpoint.gate, key, f"{title}, gate", fit)
        return checkpoint

    def _fit_classifier(
        self,
        network: Network,
        recipe: Recipe,
        rows: Sequence[int],
        seed: int,
        title: str,
        watcher: Watcher | None,
    ) -> None:
        def fit(title: str, resume_file: Path | None) -> None:
            unaugmented = recipe.model_copy(update={"augment": AugmentSpec()})
            plain, batches = (
                CallBatches(self.training_data, each, self.labels, rows, seed)
                for each in (unaugmented, recipe)
            )
            if not self.base:
                start_pretrained(network, recipe.network)
                standardise(network, plain)
            fit_network(
                network, batches, recipe.fit, recipe.loss, seed, self.hardware, title, resume_file, watcher
            )
            describe_training_data(network, plain)

        if watcher:
            return fit(title, None)
        backgrounds = recipe.augment.background and self._negatives_identity()
        settings = (recipe.network, recipe.loss, recipe.fit, recipe.augment, self.labels, backgrounds)
        self._once(network, cache_key(self._identity(rows, seed), settings), title, fit)

    def _identity(self, rows: Sequence[int], seed: int) -> tuple[object, ...]:
        """With its own settings, all that decides a fit."""
        data = [(self.rows[row].fingerprints, self.rows[row].label, self.rows[row].location) for row in rows]
        inherited = self.base and hashlib.sha256(save(plain_tensors(self.base.modules()))).hexdigest()
        return self.recipe.sound, data, seed, inherited, self.hardware

    def _negatives_identity(self) -> list[object]:
        return [(row.fingerprints, row.label, row.split) for row in self.negatives]

    def config(self, recipe: Recipe, gated: bool) -> Config:
        """The model's config, without the names of the files that only training reads."""
        unnamed: Settings = {}
        for name, stream in recipe.network.streams.items():
            if isinstance(stream.features, BirdnetSpec):
                unnamed[name] = {"features": {"file": ""}}
            elif isinstance(stream.encoder, EfficientNetSpec):
                unnamed[name] = {"encoder": {"start_from": ""}}
        return Config(
            labels=tuple(self.labels),
            sound=recipe.sound,
            network=recipe.changed({"network": {"streams": unnamed}}).network,
            gate=recipe.gate.network if recipe.gate and gated else None,
            about=recipe.about,
        )

    def model(self, checkpoint: Checkpoint, name: str = "held-out") -> Model:
        return Model(checkpoint, name, self.hardware.device, self.cache)

    def _once(self, network: Network, key: str, title: str, fit: Callable[[str, Path], None]) -> None:
        finished = self.cache / f"weights-{key}.safetensors"
        resume_file = finished.with_suffix(".ckpt")
        # Under a launcher every process must take the same path, whichever of them saved first.
        if finished.exists() and not self.hardware.launched:
            network.load_state_dict(load_file(finished))
            say(f"{title}: kept from an earlier run")
            return
        started, resumed = time.monotonic(), resume_file.exists()
        fit(title, resume_file)
        if self.hardware.leads:
            write_whole(finished, save(plain_tensors(network)))
        if not self.hardware.launched:
            resume_file.unlink(missing_ok=True)
        say(f"{title}: {'resumed and ' * resumed}trained in {time.monotonic() - started:.0f} s")

    def _measured(self, recipe: Recipe) -> Recipe:
        """The recipe with the size of every fixed vector filled in."""
        changes = {}
        for name, stream in recipe.network.streams.items():
            if not isinstance(features := stream.features, VectorSpec):
                continue
            vector = torch.tensor(self.training_data.zero_input(name))
            if isinstance(features, PhotoSpec) and not features.frozen:
                vector = PhotoEncoder(features.model).eval()(vector[None])[0]
            changes[name] = {"features": {"size": len(vector)}}
        return recipe.changed({"network": {"streams": changes}})


def usable_rows(spec: NetworkSpec, rows: Sequence[Row]) -> list[Row]:
    """The rows that the recipe has a stream for. Every stream must have some."""
    for modality, what in (
        ("audio", "recordings"),
        ("photo", "photos"),
        ("location", "latitude and longitude"),
    ):
        if spec.named(modality) and not any(getattr(row, modality) for row in rows):  # type: ignore[arg-type]
            raise InputError(
                f"The recipe has a stream for {what}, but the data have none: choose another --recipe."
            )
    return [row for row in rows if (row.audio and spec.named("audio")) or (row.photo and spec.named("photo"))]


def _follow_data(recipe: Recipe, rows: Sequence[Row]) -> Recipe:
    """A band that the training recordings lack would only teach the gate to refuse better microphones."""
    rates = [row.rate for row in rows if row.rate]
    if not recipe.follow_data_rate or not rates or median_low(rates) >= recipe.sound.sample_rate:
        return recipe
    return recipe.changed({"sound": {"sample_rate": max(median_low(rates), _LOWEST_RATE)}})


def _pin_birdnet(recipe: Recipe) -> Recipe:
    """The hash of a user's BirdNET file, by which the model and the embedding cache know it."""
    pinned = {
        name: {"features": {"sha256": open_birdnet(stream.features).sha256}}
        for name, stream in recipe.network.streams.items()
        if isinstance(stream.features, BirdnetSpec)
    }
    return recipe.changed({"network": {"streams": pinned}})


def _adopt(recipe: Recipe, base: Checkpoint) -> Recipe:
    gate = recipe.gate and recipe.gate.model_copy(update={"network": base.config.gate or recipe.gate.network})
    return recipe.model_copy(
        update={"sound": base.config.sound, "network": base.config.network, "gate": gate}
    )


def _inherit(checkpoint: Checkpoint, base: Checkpoint) -> None:
    """Every weight of the base, but for its classifiers if the labels are others."""
    own, relabelled = checkpoint.modules().state_dict(), checkpoint.config.labels != base.config.labels
    kept = {
        name: tensor
        for name, tensor in base.modules().state_dict().items()
        if name in own and own[name].shape == tensor.shape
        if not (relabelled and name.startswith("network.") and "classifier" in name)
    }
    checkpoint.modules().load_state_dict(kept, strict=False)
    checkpoint.trained_on |= base.trained_on

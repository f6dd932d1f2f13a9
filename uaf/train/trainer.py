"""Fit one recipe to any subset of a data set. Finished fits are kept, which is how a run resumes."""

import hashlib
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from uaf.cache import cache_key
from uaf.checkpoint.config import Config
from uaf.checkpoint.locate import WEIGHTS
from uaf.checkpoint.store import Checkpoint, plain_tensors, write_whole
from uaf.data.audit import group_fingerprint
from uaf.data.rows import Row
from uaf.errors import ModelError
from uaf.frontends.photo import PhotoEncoder, PhotoSpec
from uaf.frontends.pretrained import encoder_folder
from uaf.nn.detector import Detector
from uaf.nn.efficientnet import EfficientNet
from uaf.nn.losses import LossSpec
from uaf.nn.network import Network
from uaf.nn.spec import EfficientNetSpec, NetworkSpec
from uaf.predict.model import Model
from uaf.progress import say
from uaf.signal.feature_specs import VectorSpec
from uaf.train.call_batches import CallBatches
from uaf.train.chorus_batches import ChorusBatches
from uaf.train.detector_batches import DetectorBatches, frame_loss
from uaf.train.fine_tune import shared_labels
from uaf.train.gate_batches import CutGateBatches, GateBatches
from uaf.train.loop import Hardware, Watcher, fit_network, fusion_loss
from uaf.train.prepare import prepared
from uaf.train.recipe import AugmentSpec, DetectorRecipe, Recipe, Settings
from uaf.train.scene_cuts import SceneCuts
from uaf.train.scene_sources import SceneSources
from uaf.train.species import StreamLearner, chorus_loss
from uaf.train.species_photos import SpeciesPhotos
from uaf.train.statistics import describe_training_data, standardise
from uaf.train.training_data import TrainingData

_GATE_LOSS = partial(fusion_loss, LossSpec(smoothing=0.01))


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
        recipe = prepared(recipe, rows, base)
        self.negatives = negatives
        # For the base's own animal, with no negatives: they would only forget the sounds that they refuse.
        self._keeps_screening = bool(base and not negatives and shared_labels(base.config, self.labels))
        self.data = TrainingData(recipe, rows, self.negatives, cache, self.hardware.device)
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
        """An uncalibrated model of these rows. Without `negatives`, it has no gate and no detector."""
        recipe = recipe or self.recipe
        checkpoint = Checkpoint.untrained(self.config(recipe, gated=negatives is not None), seed)
        trained = [self.rows[row] for row in rows]
        checkpoint.trained_on = frozenset(
            each for row in trained for each in (*row.fingerprints, group_fingerprint(row))
        )
        if self.base:
            _inherit(checkpoint, self.base)
        sounds = cache_key(self._identity(rows, seed), self._negatives_identity(), negatives)
        if recipe.network.scores_species:
            self._fit_species(checkpoint.network, recipe, rows, negatives or (), seed, title, watcher)
            return checkpoint
        sources, cuts = SceneSources(self.data, rows, negatives or ()), None
        if checkpoint.detector and recipe.detector:
            cuts = self._fit_detector(checkpoint.detector, recipe.detector, sources, sounds, seed, title)
            sounds = cuts.stem.name
        self._fit_classifier(checkpoint.network, recipe, rows, seed, title, watcher, cuts, sounds)
        kept = self._keeps_screening and self.base and self.base.gate
        if (network := checkpoint.gate) and (gate := recipe.gate) and not kept:

            def fit(title: str, resume_file: Path) -> None:
                batches = (
                    CutGateBatches(sources, cuts, gate, seed)
                    if cuts
                    else GateBatches(self.data, gate, rows, negatives or (), seed)
                )
                fit_network(network, batches, gate.fit, _GATE_LOSS, seed, self.hardware, title, resume_file)

            labels = None if cuts else [row.label for row in trained]
            self._once(network, cache_key(sounds, gate, labels), f"{title}, gate", fit)
        if cuts and not self.hardware.launched:
            cuts.remove()
        return checkpoint

    def _fit_detector(
        self,
        detector: Detector,
        recipe: DetectorRecipe,
        sources: SceneSources,
        sounds: str,
        seed: int,
        title: str,
    ) -> SceneCuts:
        key = cache_key(sounds, recipe.network, recipe.fit, recipe.scenes)
        batches = DetectorBatches(sources, recipe, detector, seed)
        fit = partial(fit_network, detector, batches, recipe.fit, frame_loss, seed, self.hardware)
        if not (self._keeps_screening and self.base and self.base.detector):
            self._once(detector, key, f"{title}, detector", fit)
        stem = self.cache / f"cuts-{cache_key(key, recipe.cuts)}"
        return SceneCuts(stem, sources, detector, recipe, seed, self.hardware.device)

    def _fit_classifier(
        self,
        network: Network,
        recipe: Recipe,
        rows: Sequence[int],
        seed: int,
        title: str,
        watcher: Watcher | None,
        cuts: SceneCuts | None,
        sounds: str,
    ) -> None:
        def fit(title: str, resume_file: Path | None) -> None:
            unaugmented = recipe.model_copy(update={"augment": AugmentSpec()})
            plain = CallBatches(self.data, unaugmented, self.labels, rows, seed)
            batches = CallBatches(self.data, recipe, self.labels, rows, seed, cuts)
            if not self.base:
                _start_pretrained(network, recipe.network)
                standardise(network, plain)
            loss = partial(fusion_loss, recipe.loss)
            fit_network(network, batches, recipe.fit, loss, seed, self.hardware, title, resume_file, watcher)
            describe_training_data(network, plain)

        if watcher:
            return fit(title, None)
        labelled = [(self.rows[row].label, self.rows[row].location) for row in rows]
        heard = sounds if cuts or recipe.augment.background else self._identity(rows, seed)
        settings = (recipe.network, recipe.loss, recipe.fit, recipe.augment, self.labels, labelled)
        self._once(network, cache_key(heard, settings), title, fit)

    def _fit_species(
        self,
        network: Network,
        recipe: Recipe,
        rows: Sequence[int],
        negatives: Sequence[int],
        seed: int,
        title: str,
        watcher: Watcher | None,
    ) -> None:
        heard = [self.negatives[index] for index in negatives]
        others = [(row.fingerprints, row.label, row.other_species) for row in heard]
        data = self._identity(rows, seed), [self.rows[row].labels for row in rows], self.labels, others
        spec, species = recipe.network, recipe.species
        if name := spec.photo_stream:
            self._photos.fit(StreamLearner(network, name), rows, negatives, anew=self.base is None)
        for name in spec.sound_streams:
            torch.manual_seed(seed)
            batches = ChorusBatches(self.data, recipe, self.labels, rows, negatives, seed)
            learner = StreamLearner(network, name, len(batches.other_species))
            if not self.base:
                _start_pretrained(network, spec)
                learner.expect_absence()
            fit = partial(fit_network, learner, batches, recipe.fit, chorus_loss, seed, self.hardware)
            if watcher:
                return fit(title, None, lambda epoch, _: watcher(epoch, network))
            shares = species.chorus, species.another, species.shifted
            key = cache_key(data, spec.streams[name], spec.dropout, recipe.fit, recipe.augment, shares)
            self._once(learner, key, title, fit)

    @cached_property
    def _photos(self) -> SpeciesPhotos:
        return SpeciesPhotos(self.data, self.recipe.network.photo_stream or "", self.labels)

    def _identity(self, rows: Sequence[int], seed: int) -> tuple[object, ...]:
        """With its own settings and any labels, all that decides a fit."""
        data = [(self.rows[row].fingerprints, self.rows[row].group) for row in rows]
        inherited = self.base and hashlib.sha256(save(plain_tensors(self.base.modules()))).hexdigest()
        return self.recipe.sound, data, seed, inherited, self.hardware

    def _negatives_identity(self) -> list[object]:
        return [
            (row.fingerprints, row.label, row.split, self.data.is_in_scope(index))
            for index, row in enumerate(self.negatives)
        ]

    def config(self, recipe: Recipe, gated: bool) -> Config:
        """The model's config, without the names of the files that only training reads."""
        unnamed: Settings = {}
        for name, stream in recipe.network.streams.items():
            if isinstance(stream.encoder, EfficientNetSpec):
                unnamed[name] = {"encoder": {"start_from": ""}}
        listens = gated and "audio" in recipe.network.inputs
        detects = listens and recipe.sound.anchor == "calls"
        return Config(
            labels=tuple(self.labels),
            sound=recipe.sound,
            network=recipe.changed({"network": {"streams": unnamed}}).network,
            gate=recipe.gate.network if recipe.gate and listens else None,
            detector=recipe.detector.network if recipe.detector and detects else None,
            about=recipe.about,
        )

    def model(self, checkpoint: Checkpoint, name: str = "held-out") -> Model:
        return Model(checkpoint, name, self.hardware.device, self.cache)

    def _once(self, network: torch.nn.Module, key: str, title: str, fit: Callable[[str, Path], None]) -> None:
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
            vector = torch.tensor(self.data.zero_input(name))
            if isinstance(features, PhotoSpec) and not features.frozen:
                vector = PhotoEncoder(features.model).eval()(vector[None])[0]
            changes[name] = {"features": {"size": len(vector)}}
        return recipe.changed({"network": {"streams": changes}})


def _start_pretrained(network: Network, wanted: NetworkSpec) -> None:
    """Before training: the weights that its encoders start from."""
    for stream, spec in wanted.streams.items():
        if isinstance(spec.encoder, EfficientNetSpec) and (name := spec.encoder.start_from):
            file, encoder = encoder_folder(name) / WEIGHTS, network.stream(stream).encoder
            assert isinstance(encoder, EfficientNet)
            try:
                encoder.start_from(load_file(file))
            except (OSError, SafetensorError, KeyError, RuntimeError):
                raise ModelError(f"{name} is not timm's EfficientNet-B0 with safetensors weights.") from None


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

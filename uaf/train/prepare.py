"""Fit a recipe to its data, or to the model that it fine-tunes, before any training."""

from collections.abc import Sequence
from statistics import median_low

import torch

from uaf.checkpoint.store import Checkpoint
from uaf.data.rows import Row
from uaf.errors import InputError
from uaf.frontends.birdnet import BirdnetSpec
from uaf.nn.spec import NetworkSpec
from uaf.nn.stream import Stream
from uaf.signal.feature_specs import MelSpec, VectorSpec
from uaf.signal.inputs import INPUTS
from uaf.train.recipe import Recipe

_LOWEST_RATE = 8_000


def prepared(recipe: Recipe, rows: Sequence[Row], base: Checkpoint | None) -> Recipe:
    recipe = _pin_birdnet(_adopt(recipe, base) if base else _name_familiarity(_follow_data(recipe, rows)))
    _check_chunks(recipe)
    if recipe.network.scores_species:
        _check_species(recipe)
    return recipe


def usable_rows(spec: NetworkSpec, rows: Sequence[Row]) -> list[Row]:
    """The rows that the recipe has a stream for. Every stream must have some."""
    for kind in spec.inputs:
        if not any(getattr(row, kind) for row in rows):
            raise InputError(
                f"The recipe has a stream for {INPUTS[kind].in_data}, but the data have none: "
                "choose another --recipe."
            )
    kinds = spec.main_inputs
    return [row for row in rows if any(getattr(row, kind) for kind in kinds)]


def _check_chunks(recipe: Recipe) -> None:
    """Each stream's windows and filters must fit in a chunk."""
    for spec in (recipe.network, *([recipe.gate.network] if recipe.gate else [])):
        for name, stream in spec.streams.items():
            try:
                if not isinstance(stream.features, VectorSpec):
                    with torch.device("meta"):
                        Stream(stream, recipe.sound, 2, None)
            except (RuntimeError, ValueError, ZeroDivisionError):
                raise InputError(
                    f"The recipe's {name} stream cannot work on chunks of {recipe.sound.chunk_s:g} s at "
                    f"{recipe.sound.sample_rate} Hz: raise sound.chunk_s, or shorten the stream's windows."
                ) from None


def _check_species(recipe: Recipe) -> None:
    spec = recipe.network
    tuned = spec.photo_stream and not spec.streams[spec.photo_stream].features.costly
    if recipe.gate or recipe.detector or spec.location_stream or tuned or recipe.sound.anchor != "grid":
        raise InputError(
            "Decision fusion trains with no gate, detector or location stream, with a frozen photo encoder, "
            'and with sound.anchor = "grid": extend the recipe "species".'
        )


def _follow_data(recipe: Recipe, rows: Sequence[Row]) -> Recipe:
    """A band that the training recordings lack would only teach the gate to refuse better microphones."""
    rates = [row.rate for row in rows if row.rate]
    if not recipe.follow_data_rate or not rates or median_low(rates) >= recipe.sound.sample_rate:
        return recipe
    return recipe.changed({"sound": {"sample_rate": max(median_low(rates), _LOWEST_RATE)}})


def _name_familiarity(recipe: Recipe) -> Recipe:
    """Unless the recipe says: a fixed vector before a spectrogram, and that before a waveform."""
    spec = recipe.network
    if spec.familiarity or not spec.sound_streams:
        return recipe

    def rank(name: str) -> tuple[bool, bool, str]:
        features = spec.streams[name].features
        return isinstance(features, VectorSpec), isinstance(features, MelSpec), name

    return recipe.changed({"network": {"familiarity": max(spec.sound_streams, key=rank)}})


def _pin_birdnet(recipe: Recipe) -> Recipe:
    """The hash of a user's BirdNET file, by which the model and the embedding cache know it."""
    pinned = {
        name: {"features": {"sha256": stream.features.open().sha256}}
        for name, stream in recipe.network.streams.items()
        if isinstance(stream.features, BirdnetSpec)
    }
    return recipe.changed({"network": {"streams": pinned}})


def _adopt(recipe: Recipe, base: Checkpoint) -> Recipe:
    if base.config.birdnet or base.config.adapters:
        raise InputError("An adapted or BirdNET model cannot be fine-tuned: use `uaf adapt`.")
    gate = recipe.gate and recipe.gate.model_copy(update={"network": base.config.gate or recipe.gate.network})
    detector = recipe.detector and recipe.detector.model_copy(
        update={"network": base.config.detector or recipe.detector.network}
    )
    return recipe.model_copy(
        update={
            "sound": base.config.sound,
            "network": base.config.network,
            "gate": gate,
            "detector": detector,
        }
    )

"""Recipes: TOML files that say what to build and how to train it. One may extend others."""

import math
import os
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from uaf.checkpoint.config import About, SpeciesTrust
from uaf.errors import InputError
from uaf.evaluate.calibration import CalibrationSpec
from uaf.nn.detector import DetectorSpec
from uaf.nn.losses import LossSpec
from uaf.nn.spec import NetworkSpec
from uaf.signal.acoustics import AcousticsSpec, Bounds, Share
from uaf.signal.calls import SoundSpec
from uaf.signal.scenes import SceneSpec
from uaf.spec import Spec, explain

RECIPES = Path(__file__).parent / "recipes"
Settings = dict[str, Any]
_MAX_DEPTH = 8


class FitSpec(Spec):
    epochs: int = Field(default=30, ge=1, le=10**6)
    least_items: int = Field(
        default=0, ge=0, le=10**7
    )  # a small data set repeats, to fill an epoch this long
    batch_size: int = Field(default=64, ge=2, le=1 << 14)
    optimizer: Literal["adamw", "adam", "rmsprop", "muon"] = "adamw"
    learning_rate: float = Field(default=3e-3, gt=0)
    backbone_rate: float = Field(default=1e-4, gt=0)  # for a pretrained encoder that is fine-tuned
    weight_decay: float = Field(default=0, ge=0)
    warmup_epochs: float | None = Field(default=None, ge=0)  # then a cosine; if unset, a constant rate
    balance: Share = 0  # 0 draws labels as they occur, and 1 draws them all equally often


class AugmentSpec(AcousticsSpec):
    """Each share is the part of the training samples that the change is applied to."""

    scenes: Share = 0  # the call as the detector cut it from a scene, if there is a detector
    stream_noise: Share = 0  # white noise on one stream
    shared_noise: Share = 0  # white noise on every sound stream
    snr_db: Bounds = (-15, 15)
    zeroed: Share = 0  # one stream's input is all zeros
    missing: Share = 0  # a whole input is left out, where the model has several
    mixup: Share = 0
    photo_views: int = Field(
        default=0, ge=0, le=1_000
    )  # cropped, flipped and brightened versions of each photo


class GateRecipe(Spec):
    network: NetworkSpec
    fit: FitSpec
    augment: AugmentSpec = AugmentSpec()
    in_scope: tuple[str, ...] = ()  # labels among the negatives that are this model's animal after all
    ignore: tuple[str, ...] = ()  # and those that are neither


class CutsSpec(Spec):
    """The scenes from which the trained detector cuts calls for the classifier and the gate."""

    scenes_per_row: int = Field(default=6, ge=0, le=1_000)
    least_scenes: int = Field(default=2_000, ge=1, le=10**6)
    speed: float = Field(default=0, ge=0, le=0.5)  # in place of the scenes' own, for pitch has a meaning


class DetectorRecipe(Spec):
    network: DetectorSpec = DetectorSpec()
    fit: FitSpec  # an item is a scene
    scenes: SceneSpec
    cuts: CutsSpec = CutsSpec()


class SpeciesRecipe(Spec):
    """For decision fusion. Each share is of the singers in training."""

    others: tuple[str, ...] = ()  # labels among the negatives that are other species, whatever their name
    ignore: tuple[str, ...] = ()  # and those that may hold the model's own
    chorus: Share = 0.3  # have a second singer beside them
    another: Share = 0.33  # are other species from the negatives
    shifted: Share = 0.12  # are a known song at so different a pitch that it is another's
    photo_penalty: float = Field(default=0.008, gt=0)  # on the squared weights of the photo classifier
    # Cross-validation adds the other thresholds to these.
    thresholds: SpeciesTrust = SpeciesTrust(
        call_from=0.2, clear_from=2, present_from=0.55, neighbours=4, surest=3
    )


class Recipe(Spec):
    label_column: str | None = None
    follow_data_rate: bool = False  # lower the sample rate to that of the recordings
    sound: SoundSpec = SoundSpec()
    network: NetworkSpec
    loss: LossSpec = LossSpec()
    fit: FitSpec = FitSpec()
    augment: AugmentSpec = AugmentSpec()
    calibration: CalibrationSpec = CalibrationSpec()
    detector: DetectorRecipe | None = None  # without one, calls are found by their energy
    gate: GateRecipe | None = None
    species: SpeciesRecipe = SpeciesRecipe()
    about: About = About()

    def changed(self, changes: Settings) -> "Recipe":
        return _validated(merge(self.model_dump(), changes), "The recipe")

    def shortened(self, epochs: int) -> "Recipe":
        """With this many epochs. The gate and the detector train for no longer."""
        changes: Settings = {"fit": {"epochs": epochs}}
        if self.gate:
            changes["gate"] = {"fit": {"epochs": min(epochs, self.gate.fit.epochs)}}
        if self.detector and epochs < self.detector.fit.epochs:
            scenes = math.ceil(self.detector.cuts.least_scenes * epochs / self.detector.fit.epochs)
            changes["detector"] = {"fit": {"epochs": epochs}, "cuts": {"least_scenes": scenes}}
        return self.changed(changes)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("[!_]*.toml"))


def read_recipe(recipe: str | os.PathLike[str] | Recipe) -> Recipe:
    """A built-in name or a file."""
    if isinstance(recipe, Recipe):
        return recipe
    return _validated(_settings(os.fspath(recipe), Path(), 0, {}), f"The recipe {Path(recipe).name}")


def merge(base: Settings, changes: Settings) -> Settings:
    """Tables merge key by key, unless their `kind` changes. `false` in place of a table removes it."""
    merged = dict(base) if changes.get("kind", base.get("kind")) == base.get("kind") else {}
    for name, value in changes.items():
        old = merged.get(name)
        if isinstance(old, dict) and value is False:
            del merged[name]
        else:
            merged[name] = merge(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return merged


def _settings(name: str, beside: Path, depth: int, base: Settings) -> Settings:
    builtin = RECIPES / f"{Path(name).name}.toml"
    path = builtin if name == builtin.stem and builtin.is_file() else beside / name
    if not path.is_file():
        raise InputError(f"'{name}' is neither a recipe file nor one of {', '.join(recipe_names())}.")
    if depth > _MAX_DEPTH:
        raise InputError(f"The recipe {path.name} extends itself.")
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The recipe {path.name} is not valid TOML ({error}).") from None
    parents = settings.pop("extends", [])
    for parent in parents if isinstance(parents, list) else [parents]:
        base = _settings(str(parent), path.parent, depth + 1, base)
    return merge(base, settings)


def _validated(settings: Settings, subject: str) -> Recipe:
    settings = {name: value for name, value in settings.items() if value is not False}
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"{subject} is not valid ({explain(error)}).") from None

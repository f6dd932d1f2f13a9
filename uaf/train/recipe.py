"""Recipes: TOML files that say what to build and how to train it. One may extend others."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from uaf.checkpoint.config import About
from uaf.errors import InputError
from uaf.evaluate.calibration import CalibrationSpec
from uaf.nn.losses import LossSpec
from uaf.nn.spec import NetworkSpec
from uaf.signal.calls import SoundSpec
from uaf.spec import Spec, explain

RECIPES = Path(__file__).parent / "recipes"
Share = Annotated[float, Field(ge=0, le=1)]
Settings = dict[str, Any]
_MAX_DEPTH = 8


class FitSpec(Spec):
    epochs: int = Field(default=30, ge=1)
    least_items: int = Field(default=0, ge=0)  # a small data set repeats, to fill an epoch this long
    batch_size: int = Field(default=64, ge=2)
    optimizer: Literal["adamw", "adam", "rmsprop"] = "adamw"
    learning_rate: float = Field(default=3e-3, gt=0)
    backbone_rate: float = Field(default=1e-4, gt=0)  # for a pretrained encoder that is fine-tuned
    weight_decay: float = Field(default=0, ge=0)
    warmup_epochs: float | None = Field(default=None, ge=0)  # then a cosine; if unset, a constant rate
    balance: Share = 0  # 0 draws labels as they occur, and 1 draws them all equally often


class AugmentSpec(Spec):
    """Each share is the part of the training samples that the change is applied to."""

    stream_noise: Share = 0  # white noise on one stream
    shared_noise: Share = 0  # white noise on every sound stream
    snr_db: tuple[float, float] = (-15, 15)
    zeroed: Share = 0  # one stream's input is all zeros
    missing: Share = 0  # a whole input is left out, where the model has several
    codec: Share = 0
    room: Share = 0
    background: Share = 0
    background_snr_db: tuple[float, float] = (5, 30)
    low_pass: Share = 0
    mixup: Share = 0
    microphone_db: float = Field(default=0, ge=0)  # the deviation of a random frequency response
    speed: float = Field(default=0, ge=0, le=0.5)  # the largest change of speed and pitch
    photo_views: int = Field(default=0, ge=0)  # cropped, flipped and brightened versions of each photo


class GateRecipe(Spec):
    network: NetworkSpec
    fit: FitSpec
    augment: AugmentSpec
    in_scope: tuple[str, ...] = ()  # labels among the negatives that are this model's animal after all
    ignore: tuple[str, ...] = ()  # and those that are neither


class Recipe(Spec):
    label_column: str | None = None
    follow_data_rate: bool = False  # lower the sample rate to that of the recordings
    sound: SoundSpec = SoundSpec()
    network: NetworkSpec
    loss: LossSpec = LossSpec()
    fit: FitSpec = FitSpec()
    augment: AugmentSpec = AugmentSpec()
    calibration: CalibrationSpec = CalibrationSpec()
    gate: GateRecipe | None = None
    about: About = About()

    def changed(self, changes: Settings) -> "Recipe":
        return _validated(merge(self.model_dump(), changes), "The recipe")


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
    if settings.get("gate") is False:
        del settings["gate"]
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"{subject} is not valid ({explain(error)}).") from None

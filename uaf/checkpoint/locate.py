"""A bundled name, a folder or a Hub id to a folder on disk, and the config in it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from uaf.checkpoint.config import FORMAT_VERSION, Config
from uaf.errors import ModelError
from uaf.hub.ids import HUB_ID, without_address
from uaf.spec import explain

CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"
_PACKAGE = Path(__file__).parent.parent
# A wheel carries the models inside the package; a checkout has them beside it.
_BUNDLED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"
_FIRST = ("pig-context", "pig-valence")


@dataclass(frozen=True)
class Source:
    name: str
    folder: Path
    commit: str | None = None


def bundled_names() -> list[str]:
    names = {config.parent.name for config in _BUNDLED.glob(f"*/{CONFIG}")}
    return sorted(names, key=lambda name: (name not in _FIRST, name))


def locate(model: str | os.PathLike[str]) -> Source:
    """A bundled name wins over a folder of that name (write `./name`), and a folder over a Hub id."""
    if isinstance(model, str) and model in bundled_names():
        return Source(model, _BUNDLED / model)
    folder = Path(model).expanduser()
    if os.path.isdir(folder):
        return Source(folder.resolve().name, folder)
    if isinstance(model, str) and (hub_id := HUB_ID.fullmatch(without_address(model))):
        from uaf.hub.client import fetch

        folder = fetch(hub_id["repo"], hub_id["revision"], [CONFIG, WEIGHTS])
        return Source(hub_id["repo"], folder, commit=folder.name)
    raise ModelError(
        f"'{model}' is not a bundled model ({', '.join(bundled_names())}), a folder or a Hub id."
    )


def read_config(source: Source) -> Config:
    try:
        raw = json.loads((source.folder / CONFIG).read_bytes())
    except (OSError, ValueError, RecursionError):
        raise ModelError(f"{source.name} is not a UAF model: it has no readable {CONFIG}.") from None
    if not isinstance(raw, dict) or raw.get("format") != "uaf":
        raise ModelError(f"{source.name} is not a UAF model: its {CONFIG} belongs to another library.")
    if raw.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise ModelError(
            f"{source.name} has format version {raw.get('format_version')} and this UAF reads up to version "
            f"{FORMAT_VERSION}, so upgrade UAF."
        )
    try:
        return Config.model_validate(raw)
    except ValidationError as error:
        raise ModelError(f"{source.name} has an invalid {CONFIG} ({explain(error)}).") from None

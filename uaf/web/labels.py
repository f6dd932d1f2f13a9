"""A model's labels as the page shows them. There may be thousands, so a reply holds only those it names."""

from functools import cache
from typing import Any

from uaf.birdnet.files import find_files
from uaf.checkpoint.config import Config
from uaf.plots.style import LABEL_COLOURS
from uaf.web.messages import Message, languages, text

MOST_LISTED = 100


def label_name(config: Config, label: str) -> Message:
    name = text(config.display(label))
    translations = config.birdnet and _birdnet_names().get(config.wording(label).scientific)
    return name | {"translations": translations} if translations else name


def label_view(config: Config, place: int) -> dict[str, Any]:
    """Among many labels, one has no colour of its own: the page gives it one that a result has not used."""
    label = config.labels[place]
    return {
        "place": place,
        "label": label,
        "name": label_name(config, label),
        "scientific": config.wording(label).scientific,
        "colour": LABEL_COLOURS[place] if len(config.labels) <= len(LABEL_COLOURS) else None,
    }


@cache
def _birdnet_names() -> dict[str, dict[str, str]]:
    """BirdNET's common names, by scientific name and language."""
    names: dict[str, dict[str, str]] = {}
    for language in languages():
        file = find_files().translated_labels(language)
        for line in file.read_text(encoding="utf-8").splitlines() if file else []:
            scientific, _, common = line.partition("_")
            names.setdefault(scientific, {})[language] = common
    return names

"""Which animal a model is about. The page offers animals, and gives the answers of all their models."""

import re

from uaf.checkpoint.config import Config


def animal_of(config: Config) -> str | None:
    """The word that the model's subject starts with: `bird` for "a bird that this model knows"."""
    found = re.fullmatch(r"an? (\w+)( that .*)?", config.about.subject, re.IGNORECASE)
    return found[1].lower() if found else None


def choice_of(key: str, config: Config, owned: bool) -> tuple[str, str]:
    """The id and title of the choice that offers a model.

    The owner's models for a whole kind of animal ("a pig") share one. Any other model has its own.
    """
    animal = animal_of(config)
    if owned and animal and config.about.subject.lower().endswith(f" {animal}"):
        return animal, animal.capitalize()
    return key, config.about.title or key

"""A model that BirdNET scores takes its labels from the user's files, when it is loaded."""

from dataclasses import replace

from uaf.birdnet.classifier import open_classifier
from uaf.checkpoint.config import Wording
from uaf.checkpoint.store import Checkpoint
from uaf.errors import ModelError


def with_birdnet_labels(checkpoint: Checkpoint) -> Checkpoint:
    """As stored, it has only its photo stream's labels. Any other model is returned as it is."""
    config = checkpoint.config
    if not config.birdnet:
        return checkpoint
    birds = open_classifier().birds
    if lacking := sorted(set(config.birdnet.photo_species) - {bird.scientific for bird in birds}):
        raise ModelError(f"BirdNET's labels lack {lacking[0]}, which this model knows by photo.")
    if len(config.labels) > len(config.birdnet.photo_species):
        return checkpoint
    wording = {bird.common: Wording(scientific=bird.scientific) for bird in birds}
    about = config.about.model_copy(update={"wording": wording})
    return replace(checkpoint, config=config.model_copy(update={"labels": tuple(wording), "about": about}))

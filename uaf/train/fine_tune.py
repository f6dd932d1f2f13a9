"""Fine-tuning a whole network on a few calls makes it forget the rest, so there it is adapted instead."""

from pathlib import Path

from uaf.adaptation.run import adapt_checkpoint
from uaf.checkpoint.config import Config
from uaf.checkpoint.locate import Source, read_config
from uaf.data import Columns, Dataset
from uaf.data.rows import listed, loose
from uaf.data.sources import read_like
from uaf.predict.model import Model
from uaf.progress import say
from uaf.signal.files import FileName

_ENOUGH_ROWS = 500


def adapted_instead(
    data: FileName | Dataset, base: Source, out: Path, columns: Columns, skip_bad: bool
) -> Model | None:
    """None if the data suit fine-tuning: there are many, or they are of another task."""
    config = read_config(base)
    found = data if isinstance(data, Dataset) else read_like(data, columns, config.about.columns)
    calls, shared = sum(row.audio is not None for row in found.rows), shared_labels(config, found.labels)
    if config.adapters or config.birdnet:
        say(f"The network of {base.name} cannot be fine-tuned, so it is adapted, as by `uaf adapt`.")
    elif shared and config.network.sound_streams and len(found.rows) == calls < _ENOUGH_ROWS:
        say(f"{calls} calls are too few to fine-tune on, so {base.name} is adapted, as by `uaf adapt`.")
    else:
        if shared and (lost := [label for label in config.labels if label not in shared]):
            say(f"The data lack {listed(lost)}, and so will the new model. `uaf adapt` keeps every label.")
        return None
    say("That takes no recipe, epochs or negatives.")
    adaptation = adapt_checkpoint(base, data, out, columns, skip_bad)
    say(str(adaptation))
    return adaptation.model


def shared_labels(config: Config, labels: list[str]) -> set[str]:
    """The model's labels that are among these, under any of their names."""
    given = set(map(loose, labels)) - {""}
    return {
        label
        for label in config.labels
        if given & {loose(label), loose(config.display(label)), loose(config.wording(label).scientific)}
    }

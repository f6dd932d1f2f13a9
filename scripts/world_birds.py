"""Make `world-birds` from the photo stream of `garden-birds`. BirdNET's files are not needed, or stored.

Usage: python scripts/world_birds.py [GARDEN_BIRDS [OUT]]
"""

import json
import sys
from pathlib import Path

from uaf.birdnet.network import RATE, WIDTH, WINDOW
from uaf.checkpoint.config import About, Config, Score, SpeciesTrust, Trust
from uaf.checkpoint.locate import locate
from uaf.checkpoint.store import Checkpoint, read_checkpoint, write_checkpoint
from uaf.frontends.birdnet import BirdnetSpec
from uaf.frontends.location import PlaceSpec
from uaf.nn.birdnet import BirdnetHeads, BirdnetHeadsSpec
from uaf.nn.fusion import DecisionHeads
from uaf.nn.spec import NetworkSpec, StreamSpec
from uaf.signal.calls import SoundSpec

ROOT = Path(__file__).parent.parent
FIGURES = ROOT / "benchmarks" / "results" / "world.json"

# The settings for sound were chosen on the validation splits: see docs/birds.md.
SOUND = SoundSpec(sample_rate=RATE, chunk_s=WINDOW / RATE, overlap=0, anchor="grid")
VIEWS = BirdnetSpec(size=WIDTH, denoised=0.6, mutes_steady=True, exact=False)
HEADS = {"shift": 0.8, "other_shift": 4.5, "most_rivalry": 2, "range_floor": 0.01, "usual_range": 0.1}
THRESHOLDS = {"call_from": -3.4, "event_from": 0.15, "present_from": 0.25, "neighbours": 0, "even_below": -2}
TEMPERATURE, OK_FROM, OK_KNOWN_FROM = 1.0, 0.65, 0.0

CREDITS = (
    "Sound and place: BirdNET 2.4, by the K. Lisa Yang Center for Conservation Bioacoustics at the Cornell "
    "Lab of Ornithology and Chemnitz University of Technology, CC BY-NC-SA 4.0. Its weights and labels are "
    "not part of this model: `uaf fetch birdnet` gets them from their makers.",
    "Thresholds for sound were chosen on recordings from xeno-canto, iNaturalist, Wikimedia Commons, NIPS4B "
    "2013 (Glotin et al.), ESC-50 (Piczak 2015) and the Free Spoken Digit Dataset. None is passed on.",
)
LIMITS = (
    "For non-commercial use only.",
    "By photo it knows only {count} garden birds. A photo of any other leaves the answer to the sound.",
    "A bird that BirdNET lacks, or a cat or a frog, can be mistaken for one that it has.",
    "A species list includes faint birds, so about two in five of its entries from field recordings are "
    "wrong. Each has its confidence.",
    "BirdNET has probably trained on many of the single-species recordings that it is scored on here.",
)


def make(garden: Checkpoint) -> Checkpoint:
    old, name = garden.config, garden.config.network.photo_stream or ""
    streams = {
        "birdnet": StreamSpec(features=VIEWS),
        "photo": old.network.streams[name],
        "location": StreamSpec(features=PlaceSpec(size=3)),
    }
    about = About(
        title="World birds",
        subject="a bird that this model knows",
        kind="a bird",
        summary=f"Names 6,422 birds by sound and place, through BirdNET, and {len(old.labels)} by photo.",
        credits=(*CREDITS, *(credit for credit in old.about.credits if "photo" in credit.lower())),
        limits=tuple(limit.format(count=len(old.labels)) for limit in LIMITS),
        licence="cc-by-nc-sa-4.0",
        command="scripts/train-models world-birds",
        wording=old.about.wording,
    )
    config = Config(
        labels=old.labels,
        sound=SOUND,
        network=NetworkSpec(streams=streams, fusion="decision"),
        birdnet=BirdnetHeadsSpec(
            photo_species=tuple(old.wording(each).scientific for each in old.labels), **HEADS
        ),
        trust=_trust(old.trust),
        about=about,
        scores=(*(score for score in old.scores if score.inputs == "photo"), *_sound_scores()),
    )
    world = Checkpoint.untrained(config)
    heads, own = world.network.fusion, garden.network.fusion
    assert isinstance(heads, BirdnetHeads) and isinstance(own, DecisionHeads)
    world.network.stream("photo").load_state_dict(garden.network.stream(name).state_dict())
    heads.photo.load_state_dict(own.classifiers[garden.network.names.index(name)].state_dict())
    world.trained_on = garden.trained_on
    return world


def _trust(garden: Trust) -> Trust:
    """What concerns the photo alone stays as it was fitted."""
    old, species = garden.model_dump(), (garden.species or SpeciesTrust()).model_dump()

    def photo(values: dict[str, float]) -> dict[str, float]:
        return {name: value for name, value in values.items() if name == "photo"}

    own = {
        "known_from": photo(species["known_from"]),
        "ok_known_from": photo(species["ok_known_from"]) | {"audio": OK_KNOWN_FROM},
    }
    return Trust.model_validate(
        {
            "temperature": photo(old["temperature"]) | {"audio": TEMPERATURE},
            "ok_from": photo(old["ok_from"]) | {"audio": OK_FROM, "audio+photo": OK_FROM},
            "familiar_from": photo(old["familiar_from"]),
            "species": THRESHOLDS | own,
        }
    )


def _sound_scores() -> list[Score]:
    figures = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
    metrics = ("micro-F1", "accuracy", "share answered ok", "accuracy when ok")
    return [
        Score(metric=metric, value=row["uaf"][metric], split=split, count=row["cases"])
        for split, row in figures.items()
        if split.endswith("test split")
        for metric in metrics
        if metric in row["uaf"]
    ]


def main(garden: str = "garden-birds", out: str | Path = ROOT / "models" / "world-birds") -> None:
    write_checkpoint(make(read_checkpoint(locate(garden))), Path(out))


if __name__ == "__main__":
    main(*sys.argv[1:])

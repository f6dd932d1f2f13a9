"""Read and write checkpoint folders. Weights are safetensors and the config is JSON, so nothing runs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from uaf.checkpoint.card import update_card, write_card
from uaf.checkpoint.config import FORMAT_VERSION, Config, Score
from uaf.checkpoint.locate import CARD, CONFIG, WEIGHTS, Source, read_config
from uaf.errors import ModelError
from uaf.frontends.photo import PhotoEncoder, PhotoSpec
from uaf.nn.adapted import AdaptedClassifier, AdaptedGate, AdaptedSpecies
from uaf.nn.birdnet import birdnet_network
from uaf.nn.detector import Detector
from uaf.nn.network import GATE_CLASSES, Network
from uaf.nn.spec import NetworkSpec


@dataclass
class Checkpoint:
    config: Config
    network: Network
    gate: Network | None = None
    detector: Detector | None = None
    trained_on: frozenset[int] = field(default_factory=frozenset)  # fingerprints, from which no sound follows

    @classmethod
    def untrained(cls, config: Config, seed: int | None = None) -> "Checkpoint":
        """With a `seed`, each network starts from it alone, so a kept gate suits any classifier."""

        def reseed() -> None:
            if seed is not None:
                torch.manual_seed(seed)

        def build(spec: NetworkSpec, classes: int) -> Network:
            reseed()
            if config.birdnet:
                return birdnet_network(spec, config.sound, config.birdnet)
            return Network(spec, config.sound, classes, _tunable_backbones(spec))

        reseed()
        detector = Detector(config.detector, config.sound.sample_rate) if config.detector else None
        network = build(
            config.network, config.adapters[0].base_labels if config.adapters else len(config.labels)
        )
        gate = build(config.gate, len(GATE_CLASSES)) if config.gate else None
        for adapter in config.adapters:
            network = (AdaptedSpecies if config.network.scores_species else AdaptedClassifier)(
                network, config.sound, adapter
            )
            if gate and adapter.gate_exemplars:
                gate = AdaptedGate(gate, config.sound, adapter.gate_exemplars)
        return cls(config, network, gate, detector)

    def modules(self) -> nn.ModuleDict:
        named = {"network": self.network, "gate": self.gate, "detector": self.detector}
        return nn.ModuleDict({name: module for name, module in named.items() if module})


def _tunable_backbones(spec: NetworkSpec) -> dict[str, nn.Module]:
    """A fresh copy of each encoder that the network fine-tunes."""
    return {
        name: PhotoEncoder(stream.features.model)
        for name, stream in spec.streams.items()
        if isinstance(stream.features, PhotoSpec) and not stream.features.frozen
    }


def read_checkpoint(source: Source) -> Checkpoint:
    config = read_config(source)
    try:
        tensors = load_file(source.folder / WEIGHTS)
    except (OSError, SafetensorError):
        raise ModelError(
            f"{source.name} has no readable {WEIGHTS}, the only weights that UAF loads."
        ) from None
    try:
        with torch.random.fork_rng(devices=[]):
            checkpoint = Checkpoint.untrained(config)
        checkpoint.trained_on = frozenset(tensors.pop("trained_on").tolist())
        checkpoint.modules().load_state_dict(tensors, strict=True)
    except (RuntimeError, KeyError, TypeError, ValueError, AssertionError):
        raise ModelError(f"The weights of {source.name} do not match its {CONFIG}.") from None
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ModelError(f"The weights of {source.name} contain NaN or infinite values.")
    return checkpoint


def plain_tensors(module: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.detach().cpu().contiguous() for name, tensor in module.state_dict().items()}


def write_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    """The config goes last, so a folder that has one holds a finished model."""
    folder.mkdir(parents=True, exist_ok=True)
    trained_on = torch.tensor(sorted(checkpoint.trained_on), dtype=torch.int64)
    write_whole(folder / WEIGHTS, save(plain_tensors(checkpoint.modules()) | {"trained_on": trained_on}))
    write_card(checkpoint.config, folder.resolve().name, folder)
    _write_config(checkpoint.config, folder, checkpoint.config.format_version < FORMAT_VERSION)


def record_scores(source: Source, scores: Sequence[Score]) -> None:
    """Put scores into a model's config and card, in place of any from the same splits."""
    old, splits = read_config(source), {each.split for each in scores}
    new = old.model_copy(
        update={"scores": (*(each for each in old.scores if each.split not in splits), *scores)}
    )
    card = update_card(old, new, source.folder.resolve().name, source.folder)
    write_whole(source.folder / CARD, card.encode(errors="surrogateescape"))
    _write_config(new, source.folder, exclude_unset=True)  # new keys would change its revision


def _write_config(config: Config, folder: Path, exclude_unset: bool) -> None:
    write_whole(
        folder / CONFIG, config.model_dump_json(indent=1, exclude_unset=exclude_unset).encode() + b"\n"
    )


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a kill never leaves half of it."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def revision(source: Source, config: Config) -> str:
    """The Hub commit, or else a hash of all that decides an answer."""
    if source.commit:
        return source.commit
    with (source.folder / WEIGHTS).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(config.model_dump_json(exclude={"about", "scores"}, exclude_unset=True).encode())
    return digest.hexdigest()[:12]

"""Read and write checkpoint folders. Weights are safetensors and the config is JSON, so nothing runs."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from uaf.checkpoint.card import write_card
from uaf.checkpoint.config import Config
from uaf.checkpoint.locate import CONFIG, WEIGHTS, Source, read_config
from uaf.checkpoint.pretrained import tunable_backbones
from uaf.errors import ModelError
from uaf.nn.network import GATE_CLASSES, Network
from uaf.nn.spec import NetworkSpec


@dataclass
class Checkpoint:
    config: Config
    network: Network
    gate: Network | None = None
    trained_on: frozenset[int] = field(default_factory=frozenset)  # fingerprints, from which no sound follows

    @classmethod
    def untrained(cls, config: Config, seed: int | None = None) -> "Checkpoint":
        """With a `seed`, each network starts from it alone, so a kept gate suits any classifier."""

        def build(spec: NetworkSpec, classes: int) -> Network:
            if seed is not None:
                torch.manual_seed(seed)
            return Network(spec, config.sound, classes, tunable_backbones(spec))

        network = build(config.network, len(config.labels))
        return cls(config, network, build(config.gate, len(GATE_CLASSES)) if config.gate else None)

    def modules(self) -> nn.ModuleDict:
        return nn.ModuleDict({"network": self.network} | ({"gate": self.gate} if self.gate else {}))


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
    write_config(checkpoint.config, folder)


def write_config(config: Config, folder: Path) -> None:
    write_card(config, folder.resolve().name, folder)
    write_whole(folder / CONFIG, config.model_dump_json(indent=1).encode() + b"\n")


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

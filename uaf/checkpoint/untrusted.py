"""A stranger's model from the Hub: fetched without a token, and bounded before anything is built."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import huggingface_hub as hub
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from uaf.checkpoint.config import Config
from uaf.checkpoint.hub import hub_errors
from uaf.checkpoint.locate import CONFIG, WEIGHTS, Source, read_config
from uaf.checkpoint.store import Checkpoint, read_checkpoint
from uaf.errors import ModelError
from uaf.nn.spec import NetworkSpec
from uaf.signal.feature_specs import BirdnetSpec, HandcraftedSpec, PhotoSpec, PretrainedAudioSpec, VectorSpec
from uaf.signal.features import Mel

MAX_BYTES = {CONFIG: 1_000_000, WEIGHTS: 80_000_000}
MAX_LABELS = 1_000
MAX_RATE = 96_000
MAX_CHUNKS_PER_S = 20
MAX_FLOP_PER_S = 25e9  # of sound: the paper's network needs 17e9
MAX_VALUES_PER_SAMPLE = 64  # in any one layer's output
_ALWAYS_ALLOWED = ("facebook/dinov2-small",)


def read_public(hub_id: str, trusted: Iterable[Config]) -> tuple[Checkpoint, str]:
    """The checkpoint and its pinned name. It may name only encoders that the `trusted` configs use."""
    repo, _, revision = hub_id.partition("@")
    api = hub.HfApi(token=False)
    with hub_errors(repo), tempfile.TemporaryDirectory() as scratch:
        commit = api.model_info(repo, revision=revision or "main", timeout=10).sha
        sizes = {each.path: getattr(each, "size", 0) for each in api.list_repo_tree(repo, revision=commit)}
        for name, most in MAX_BYTES.items():
            if name not in sizes:
                raise ModelError(f"{repo} is not a UAF model: it has no {name}.")
            if sizes[name] > most:
                raise ModelError(
                    f"The {name} of {repo} is larger than this page's limit of {most / 1e6:g} MB."
                )

        def download(name: str) -> Source:
            return Source(
                repo, Path(api.hf_hub_download(repo, name, revision=commit, cache_dir=scratch)).parent, commit
            )

        check_bounds(read_config(download(CONFIG)), repo, trusted)
        return read_checkpoint(download(WEIGHTS)), f"{repo}@{commit}"


def check_bounds(config: Config, name: str, trusted: Iterable[Config]) -> None:
    allowed = {*_ALWAYS_ALLOWED, *(each for other in trusted for each in _encoders(other.network))}
    if not _encoders(config.network) <= allowed - {""}:
        raise ModelError(f"{name} needs an encoder that this page does not offer to visitors' models.")
    sound, too_large = (
        config.sound,
        ModelError(f"{name} is too large or too slow for this page: run it yourself."),
    )
    chunks_per_s = sound.sample_rate / max(sound.hop_samples, 1)
    if len(config.labels) > MAX_LABELS or sound.sample_rate > MAX_RATE or chunks_per_s > MAX_CHUNKS_PER_S:
        raise too_large
    try:
        weights, flop, widest = _cost(config)
    except (RuntimeError, ValueError, AssertionError):
        raise ModelError(f"The {CONFIG} of {name} does not describe a network that can be built.") from None
    if 4 * weights > MAX_BYTES[WEIGHTS] or flop * chunks_per_s > MAX_FLOP_PER_S:
        raise too_large
    if widest > MAX_VALUES_PER_SAMPLE * sound.chunk_samples:
        raise too_large


def _encoders(spec: NetworkSpec) -> set[str]:
    """The pretrained encoders named. One that is never on offer is the empty name."""
    names = set()
    for features in (stream.features for stream in spec.streams.values()):
        if isinstance(features, PretrainedAudioSpec) or (isinstance(features, PhotoSpec) and features.frozen):
            names.add(features.model)
        elif isinstance(features, PhotoSpec | BirdnetSpec | HandcraftedSpec):
            names.add("")
    return names


def _cost(config: Config) -> tuple[int, int, int]:
    """Weights, operations for one chunk, and the largest output, on a device that holds no data."""
    widest = 0

    def note(module: nn.Module, inputs: object, output: object) -> None:
        nonlocal widest
        if isinstance(output, Tensor):
            attention = 4 * output.shape[1] ** 2 if isinstance(module, nn.TransformerEncoder) else 0
            frames = config.sound.chunk_samples // module.hop * module.size if isinstance(module, Mel) else 0
            widest = max(widest, output.numel(), attention, frames)

    with torch.device("meta"), torch.no_grad():
        checkpoint = Checkpoint.untrained(config)
        modules = checkpoint.modules().eval()
        for module in modules.modules():
            module.register_forward_hook(note)
        with FlopCounterMode(display=False) as counter:
            for network in filter(None, (checkpoint.network, checkpoint.gate)):
                for name, stream in network.spec.streams.items():
                    vector = isinstance(stream.features, VectorSpec) and stream.features.size
                    network.stream(name)(torch.zeros(1, vector or config.sound.chunk_samples))
    return sum(each.numel() for each in modules.state_dict().values()), counter.get_total_flops(), widest

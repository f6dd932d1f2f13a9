"""A stranger's model from the Hub: fetched without a token, and bounded before anything is built."""

import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import huggingface_hub as hub
import torch
from huggingface_hub.utils import hf_raise_for_status, httpx
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from uaf.checkpoint.config import Config
from uaf.checkpoint.locate import CONFIG, WEIGHTS, Source, read_config
from uaf.checkpoint.store import Checkpoint, read_checkpoint
from uaf.errors import ModelError
from uaf.frontends.audio import PretrainedAudioSpec
from uaf.frontends.location import LocationSpec
from uaf.frontends.photo import PhotoSpec
from uaf.hub.client import hub_errors
from uaf.nn.spec import NetworkSpec
from uaf.signal.feature_specs import VectorSpec
from uaf.signal.features import Mel

MAX_BYTES = {CONFIG: 1_000_000, WEIGHTS: 80_000_000}
MAX_LABELS = 1_000
MAX_RATE = 96_000
MAX_CHUNKS_PER_S = 20
MAX_FLOP_PER_S = 25e9  # of sound: the paper's network needs 17e9
MAX_VALUES_PER_SAMPLE = 64  # in any one layer's output
_TIMEOUT_S = 10  # of silence from the Hub
_DOWNLOAD_S = 120
_DETECTED_CHUNKS, _DETECTOR_BATCHES = 25, 10
_ALWAYS_ALLOWED = ("facebook/dinov2-small", "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056")


def public_name(hub_id: str) -> str:
    """The id pinned to the commit that it stands for now."""
    repo, _, revision = hub_id.partition("@")
    with hub_errors(repo):
        info = hub.model_info(repo, revision=revision or "main", timeout=_TIMEOUT_S, token=False)
    return f"{repo}@{info.sha}"


def read_public(pinned: str, trusted: Iterable[Config]) -> Checkpoint:
    """It may name only encoders that the `trusted` configs use."""
    repo, _, commit = pinned.partition("@")
    with hub_errors(repo), tempfile.TemporaryDirectory() as scratch:
        source = Source(repo, Path(scratch), commit)
        _download(source, CONFIG)
        check_bounds(read_config(source), repo, trusted)
        _download(source, WEIGHTS)
        return read_checkpoint(source)


def _download(source: Source, name: str) -> None:
    """One bounded request: `hf_hub_download` would retry, and wait out a rate limit, for minutes."""
    address, most = hub.hf_hub_url(source.name, name, revision=source.commit), MAX_BYTES[name]
    deadline = time.monotonic() + _DOWNLOAD_S
    with (
        hub.get_session().stream("GET", address, timeout=_TIMEOUT_S) as response,
        (source.folder / name).open("wb") as file,
    ):
        if response.status_code == 404:
            raise ModelError(f"{source.name} is not a UAF model: it has no {name}.")
        hf_raise_for_status(response)
        for piece in response.iter_bytes():
            file.write(piece)
            if max(file.tell(), int(response.headers.get("Content-Length", 0))) > most:
                raise ModelError(
                    f"The {name} of {source.name} is larger than this page's limit of {most / 1e6:g} MB."
                )
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("too slow")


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
        elif isinstance(features, VectorSpec) and not isinstance(features, LocationSpec):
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
        flop, chunk_widest = counter.get_total_flops(), widest
        if checkpoint.detector:
            with FlopCounterMode(display=False) as counter:
                widest = 0
                checkpoint.detector(torch.zeros(1, _DETECTED_CHUNKS * config.sound.chunk_samples))
            flop += counter.get_total_flops() // _DETECTED_CHUNKS
            # It hears minutes at once, which is many times a batch of chunks.
            widest = max(chunk_widest, widest * _DETECTOR_BATCHES // _DETECTED_CHUNKS)
    return sum(each.numel() for each in modules.state_dict().values()), flop, widest

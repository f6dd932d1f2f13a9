"""A species network whose sound and location streams are scored by BirdNET. Only its photo head is stored."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from uaf.birdnet.classifier import open_classifier
from uaf.nn.fusion import ANOTHER, EXTRA_OUTPUTS, Fusion, StreamOutput
from uaf.nn.network import Network
from uaf.nn.spec import NetworkSpec
from uaf.nn.stream import Stream
from uaf.signal.calls import SoundSpec
from uaf.spec import Spec

_NEVER = -1e4
_MUTED = -15  # about what BirdNET gives a class that it does not hear


class BirdnetHeadsSpec(Spec):
    photo_species: tuple[Annotated[str, Field(max_length=300)], ...] = Field(min_length=2, max_length=6_422)
    shift: float = 0  # from BirdNET's logits for birds to calibrated log-odds
    other_shift: float = 0  # likewise for its other classes
    most_rivalry: float = Field(default=2, gt=0)  # the most that another sound takes from a bird's log-odds
    # The prior on a bird is (its range score + range_floor) / usual_range, so a place rules out none.
    range_floor: float = Field(default=0.01, gt=0, le=1)
    usual_range: float = Field(default=0.1, gt=0, le=1)


class BirdnetHeads(Fusion):
    """Each gives a decision head's outputs, with BirdNET's birds as the labels."""

    def __init__(self, network: NetworkSpec, spec: BirdnetHeadsSpec, photo_width: int) -> None:
        super().__init__()
        self.spec, self.modalities = spec, [stream.features.modality for stream in network.streams.values()]
        self.photo = nn.Linear(photo_width, len(spec.photo_species) + len(EXTRA_OUTPUTS))

    def head(self, stream: int, embedding: Tensor) -> StreamOutput:
        score = {"audio": self._hear, "photo": self._see, "location": self._place}[self.modalities[stream]]
        return StreamOutput(embedding, embedding[:, :0], score(embedding).to(embedding.device))

    def _hear(self, embedding: Tensor) -> Tensor:
        """A voice, a dog or an engine makes every bird less likely. BirdNET has no class for another bird."""
        muted = ~embedding.any(dim=1, keepdim=True).cpu()
        birds, others = (
            each.masked_fill_(muted, _MUTED) for each in open_classifier().logits(embedding.cpu())
        )
        other = (others.amax(dim=1, keepdim=True) + self.spec.other_shift).clamp(max=self.spec.most_rivalry)
        any_bird = birds.add_(self.spec.shift).amax(dim=1, keepdim=True)
        return torch.cat([birds - other.relu(), torch.full_like(other, _NEVER), any_bird, other], dim=1)

    def _see(self, embedding: Tensor) -> Tensor:
        birds, own = [bird.scientific for bird in open_classifier().birds], self.photo(embedding)
        logits = own.new_full((len(own), len(birds) + len(EXTRA_OUTPUTS)), _NEVER)
        logits[:, [*map(birds.index, self.spec.photo_species), *EXTRA_OUTPUTS]] = own
        return logits

    def _place(self, places: Tensor) -> Tensor:
        prior = (open_classifier().ranges(places.cpu()) + self.spec.range_floor) / self.spec.usual_range
        return functional.pad(prior.log(), (0, -ANOTHER))


def birdnet_network(network: NetworkSpec, sound: SoundSpec, spec: BirdnetHeadsSpec) -> Network:
    """It can be built, read and written without BirdNET's files."""
    built = Network(network, sound, len(spec.photo_species))
    for index, stream in enumerate(network.streams.values()):
        if stream.features.modality != "photo":
            built.streams[index] = Stream(stream, sound, 1, None)  # it keeps no class means
    built.fusion = BirdnetHeads(network, spec, built.stream(network.photo_stream or "").width)
    return built

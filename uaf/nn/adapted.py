"""A network with a light correction on top. Far from the calls that taught it, the base answers as before."""

from collections.abc import Mapping
from typing import Annotated, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn import functional

from uaf.nn.exemplars import BLOCKS, Descriptor, Exemplars, kernel
from uaf.nn.fusion import ANOTHER, ANY_CALL, OTHER_SOUND, Fused, StreamOutput, gini_impurity
from uaf.nn.network import CALL, Network
from uaf.nn.stream import KnownMaps, Stream
from uaf.signal.calls import SoundSpec
from uaf.spec import Spec

# How far a correction reaches, in spacings. Other sounds lie nearly as close to a call as its own kind do.
_LABEL_REACH, _SHARE_REACH, _ADMIT_REACH, _REFUSE_REACH, _SPECIES_REACH = 4.0, 1.7, 1.25, 2.0, 3.0
_SHARE_SHARPNESS = 1  # so that one correction among confirmed calls takes few calls from other labels
_UNKNOWN = -1e4  # a new species, to a photo
NEW_SPECIES = -7.0  # and its log-odds by sound, away from its calls
_NEW_LABEL = 0.01  # the share that new labels have away from their calls


class AdapterSpec(Spec):
    """One adaptation. New labels follow the base's."""

    base_labels: int = Field(ge=2, le=20_000)
    labels: int = Field(ge=2, le=20_000)
    taught: tuple[Annotated[int, Field(ge=0)], ...] = Field(
        min_length=1, max_length=2_000
    )  # the labels that it refits, by index
    exemplars: int = Field(ge=1, le=4_000)
    gate_exemplars: int = Field(default=0, ge=0, le=4_000)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.labels < self.base_labels or max(self.taught) >= self.labels:
            raise ValueError("it cannot drop a label, or teach one that it lacks")
        return self


class Adapted(Network):
    """Hands each sound stream's features to `correct`."""

    def __init__(self, base: Network, sound: SoundSpec, exemplars: int) -> None:
        nn.Module.__init__(self)
        self.base, self.spec, self.names, self.classes = base, base.spec, base.names, base.classes
        self.descriptor, self.heard = Descriptor(sound), base.spec.sound_streams
        self.exemplars = nn.ModuleList(Exemplars(exemplars, self._size(name)) for name in self.heard)

    def stream(self, name: str) -> Stream:
        return self.base.stream(name)

    def familiarity(self, name: str, signature: Tensor) -> Tensor:
        return self.base.familiarity(name, signature)

    def exemplars_of(self, name: str) -> Exemplars:
        found = self.exemplars[self.heard.index(name)]
        assert isinstance(found, Exemplars)
        return found

    def encode(
        self, name: str, inputs: Tensor, seconds: Tensor | None = None, known: KnownMaps | None = None
    ) -> tuple[StreamOutput, Tensor]:
        known = {} if known is None else known
        output, signature = self.base.encode(name, inputs, seconds, known)
        if name not in self.heard:
            return output, signature
        described = [] if self.stream(name).is_vector else [self.descriptor(inputs, seconds, known)]
        features = torch.cat([*described, functional.normalize(signature)], dim=1)
        return self.correct(name, output, features), signature

    def correct(self, name: str, output: StreamOutput, features: Tensor) -> StreamOutput:
        raise NotImplementedError

    def fuse(self, outputs: Mapping[str, StreamOutput], present: Tensor | None = None) -> Fused:
        return self.base.fuse(outputs, present)

    def _size(self, name: str) -> int:
        stream = self.stream(name)
        return stream.prototypes.shape[1] + (0 if stream.is_vector else sum(block.size for block in BLOCKS))

    def _fuse_apart(
        self, outputs: Mapping[str, StreamOutput], present: Tensor | None, added: int
    ) -> tuple[Fused, Tensor]:
        """The base's answer, and the columns that `correct` added, weighed as their streams are."""
        own = {name: outputs[name] for name in self.heard if name in outputs}
        fused = self.base.fuse(
            {
                **outputs,
                **{name: each._replace(logits=each.logits[:, :-added]) for name, each in own.items()},
            },
            present,
        )
        columns = fused.logits.new_zeros(len(fused.logits), added)
        weights = {name: fused.weights[:, self.names.index(name), None] for name in own}
        for name, output in own.items():
            columns += output.logits[:, -added:] * weights[name] / sum(weights.values())
        return fused, columns


class AdaptedClassifier(Adapted):
    """Shares out the taught labels' probability anew, and adds to it where the base gave it to others."""

    coefficients: Tensor  # of the kernel at each exemplar, for each taught label
    bias: Tensor
    base_weight: Tensor
    lifts: Tensor  # what each exemplar adds to the log-odds of the taught labels together
    prototypes: Tensor  # the taught labels' mean signatures, for all sound streams side by side

    def __init__(self, base: Network, sound: SoundSpec, spec: AdapterSpec) -> None:
        super().__init__(base, sound, spec.exemplars)
        self.taught, self.classes = list(spec.taught), spec.labels
        self._widths = [self.stream(name).prototypes.shape[1] for name in self.heard]
        self.register_buffer("coefficients", torch.zeros(spec.exemplars, len(self.taught)))
        self.register_buffer("bias", torch.zeros(len(self.taught)))
        self.register_buffer("base_weight", torch.zeros(()))
        self.register_buffer("lifts", torch.zeros(spec.exemplars))
        self.register_buffer("prototypes", torch.zeros(len(self.taught), sum(self._widths)))

    def familiarity(self, name: str, signature: Tensor) -> Tensor:
        known = self.base.familiarity(name, signature)
        if name not in self.heard:
            return known
        own = self.prototypes.split(self._widths, dim=1)[self.heard.index(name)]
        return known.maximum((functional.normalize(signature) @ functional.normalize(own).T).amax(dim=1))

    def correct(self, name: str, output: StreamOutput, features: Tensor) -> StreamOutput:
        exemplars = self.exemplars_of(name)
        distances = exemplars(features)
        added = (
            kernel(distances) @ self.coefficients + self.bias,
            exemplars.nearness(distances, _LABEL_REACH),
            exemplars.nearby(distances, self.lifts, _SHARE_REACH, _SHARE_SHARPNESS),
        )
        return output._replace(logits=torch.cat([output.logits, *added], dim=1))

    def widened(self, logits: Tensor) -> Tensor:
        """The base's logits as probabilities of every label."""
        new = self.classes - logits.shape[1]
        before = logits.softmax(dim=1).clamp_min(1e-12) * (1 - _NEW_LABEL * bool(new))
        return functional.pad(before, (0, new), value=_NEW_LABEL / max(new, 1))

    def fuse(self, outputs: Mapping[str, StreamOutput], present: Tensor | None = None) -> Fused:
        fused, columns = self._fuse_apart(outputs, present, len(self.taught) + 2)
        scores, nearness, lift = columns.split([len(self.taught), 1, 1], dim=1)
        before = self.widened(fused.logits)
        share = before[:, self.taught].sum(dim=1, keepdim=True)
        among = before[:, self.taught] / share
        among = among.lerp((scores + self.base_weight * among).softmax(dim=1), nearness)
        after = before.clone()
        after[:, self.taught] = among * share * lift.exp()
        after = after / after.sum(dim=1, keepdim=True)
        for name in outputs.keys() & {self.spec.photo_stream}:  # its say stays the base's
            after = after.lerp(before, fused.weights[:, self.names.index(name), None])
        logits = after.clamp_min(1e-12).log()
        if self.spec.fusion != "uncertainty":
            return Fused(logits, fused.weights, 1 - after.amax(dim=1))
        doubt = (gini_impurity(logits) - gini_impurity(fused.logits)) * self.spec.doubt
        return Fused(logits, fused.weights, fused.uncertainty + doubt)


class AdaptedSpecies(Adapted):
    """Moves each taught species' own log-odds, in each window."""

    coefficients: Tensor
    bias: Tensor
    base_weight: Tensor

    def __init__(self, base: Network, sound: SoundSpec, spec: AdapterSpec) -> None:
        super().__init__(base, sound, spec.exemplars)
        self.taught, self.classes, self._new = list(spec.taught), spec.labels, spec.labels - spec.base_labels
        self.register_buffer("coefficients", torch.zeros(spec.exemplars, len(self.taught)))
        self.register_buffer("bias", torch.zeros(len(self.taught)))
        self.register_buffer("base_weight", torch.ones(()))

    def encode(
        self, name: str, inputs: Tensor, seconds: Tensor | None = None, known: KnownMaps | None = None
    ) -> tuple[StreamOutput, Tensor]:
        output, signature = super().encode(name, inputs, seconds, known)
        if name not in self.heard:
            output = output._replace(
                logits=self.widened(output.logits, _UNKNOWN * (name == self.spec.photo_stream))
            )
        return output, signature

    def widened(self, logits: Tensor, value: float) -> Tensor:
        new = logits.new_full((len(logits), self._new), value)
        return torch.cat([logits[:, :ANOTHER], new, logits[:, ANOTHER:]], dim=1)

    def correct(self, name: str, output: StreamOutput, features: Tensor) -> StreamOutput:
        exemplars, logits = self.exemplars_of(name), self.widened(output.logits, NEW_SPECIES)
        distances, before = exemplars(features), logits[:, self.taught]
        fitted = self.base_weight * before + kernel(distances) @ self.coefficients + self.bias
        logits[:, self.taught] = after = before.lerp(fitted, exemplars.nearness(distances, _SPECIES_REACH))
        # A window holds a call if a species now says so, and no unknown one, by no more than that gained.
        best = after.amax(dim=1)
        short = best + logits[:, OTHER_SOUND].relu() - logits[:, ANY_CALL]
        gain = (best - before.amax(dim=1)).relu()
        logits[:, ANY_CALL] += short.minimum(gain).relu()
        logits[:, ANOTHER] -= gain
        return output._replace(logits=logits)


class AdaptedGate(Adapted):
    """Lets through what is like a missed call, and refuses what is like a false one."""

    lifts: Tensor  # what each exemplar adds to the log-odds of a call

    def __init__(self, base: Network, sound: SoundSpec, exemplars: int) -> None:
        super().__init__(base, sound, exemplars)
        self.register_buffer("lifts", torch.zeros(exemplars))

    def correct(self, name: str, output: StreamOutput, features: Tensor) -> StreamOutput:
        exemplars = self.exemplars_of(name)
        distances = exemplars(features)
        lift = exemplars.nearby(distances, self.lifts.relu(), _ADMIT_REACH)
        lift = lift - exemplars.nearby(distances, (-self.lifts).relu(), _REFUSE_REACH)
        return output._replace(logits=torch.cat([output.logits, lift], dim=1))

    def fuse(self, outputs: Mapping[str, StreamOutput], present: Tensor | None = None) -> Fused:
        fused, lift = self._fuse_apart(outputs, present, 1)
        return fused._replace(logits=fused.logits + lift * (torch.arange(self.classes) == CALL).to(lift))

"""`config.json`: everything about a model except its weights."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from uaf.birdnet.files import CREDIT
from uaf.nn.adapted import AdapterSpec
from uaf.nn.birdnet import BirdnetHeadsSpec
from uaf.nn.detector import DetectorSpec
from uaf.nn.spec import NetworkSpec
from uaf.signal.calls import SoundSpec
from uaf.spec import Spec

FORMAT_VERSION = 2  # version 1 is version 2 without a detector, and without the uncertainty in `Trust`
MOST_ADAPTERS = 8
Line = Annotated[str, Field(max_length=300)]
Paragraph = Annotated[str, Field(max_length=2_000)]
Inputs = Literal["audio", "photo", "audio+photo"]


class Wording(Spec):
    """How the page speaks of one label."""

    display: Line = ""
    explanation: Paragraph = ""
    scientific: Line = ""
    sensitive: bool = False  # may upset a visitor, so the page adds a word of care


class About(Spec):
    """The text that travels with a model, for its card and the page."""

    title: Line = ""
    subject: Line = "this model's animal"  # completes "This does not sound like ..."
    kind: Line = "an animal"  # in a species model, completes "It is ..., but not one of these"
    summary: Paragraph = ""
    credits: tuple[Paragraph, ...] = Field(default=(), max_length=30)
    limits: tuple[Paragraph, ...] = Field(default=(), max_length=30)
    licence: Line = "other"
    command: Paragraph = ""
    columns: dict[str, Line] = {}  # those that training was told
    wording: dict[Line, Wording] = {}


class SpeciesTrust(Spec):
    """The thresholds of a model that scores each species on its own. They are log-odds, unless they say."""

    call_from: float = 0  # a window holds a call, and votes
    clear_from: float = 0  # some window must, this clearly, for the sound to be called another species
    event_from: float = Field(default=0.3, gt=0, lt=1)  # the confidence from which a label has an event...
    present_from: float = Field(default=0.5, gt=0, le=1)  # ...and that event is `ok`
    neighbours: int = Field(default=1, ge=0, le=10)  # windows to each side that share in that confidence
    surest: float = Field(default=50, gt=0)  # no window counts for more, in an event or in which label leads
    even_below: float = Field(default=-50, ge=-50, le=50)  # labels that all score lower are equally likely
    known_from: dict[Literal["audio", "photo"], float] = {}  # the best label against another species
    ok_known_from: dict[Literal["audio", "photo"], float] = {}  # its own strength, for an `ok` answer


class Trust(Spec):
    """When to answer. Fitted to groups that the scoring model had not trained on; neutral until then."""

    temperature: dict[Inputs, Annotated[float, Field(ge=0.05, le=20)]] = {}
    ok_from: dict[Inputs, float] = {}  # the confidence from which an answer is `ok`
    scope_from: float | None = None  # the gate's log-odds below which a sound is out of scope
    familiar_from: dict[Literal["audio", "photo"], float] = {}  # likeness to the training data, likewise
    # The temperature for sound is multiplied by (uncertainty / usual_uncertainty) ** uncertainty_power.
    usual_uncertainty: float = Field(default=1, gt=0)
    uncertainty_power: float = Field(default=0, ge=0, le=4)
    ok_uncertainty: float | None = None  # a call that is more uncertain is never `ok`
    ok_scope_from: float | None = None  # nor is one that is less clearly in scope
    agree_from: float = 0.03  # sound and photo disagree if their chance of giving one label is lower
    species: SpeciesTrust | None = None


class Score(Spec):
    """One measured figure, from 0 to 1."""

    metric: Line
    value: float
    split: Line
    inputs: Inputs = "audio"
    count: int = 0


class Config(Spec):
    format: Literal["uaf"] = "uaf"
    format_version: int = FORMAT_VERSION
    labels: tuple[Line, ...] = Field(min_length=2, max_length=20_000)
    sound: SoundSpec
    network: NetworkSpec
    gate: NetworkSpec | None = None
    detector: DetectorSpec | None = None  # without one, calls are found by their energy
    birdnet: BirdnetHeadsSpec | None = None  # with it, the labels are BirdNET's once the model is loaded
    adapters: tuple[AdapterSpec, ...] = Field(default=(), max_length=MOST_ADAPTERS)  # the first is innermost
    trust: Trust = Trust()
    about: About = About()
    scores: tuple[Score, ...] = Field(default=(), max_length=200)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("labels repeat")
        if self.network.scores_species and (self.gate or self.detector):
            raise ValueError("decision fusion takes no gate and no detector")
        if self.gate and any(each.features.kind != "mel" for each in self.gate.streams.values()):
            raise ValueError("the gate takes mel features only")
        kinds = sorted(stream.features.kind for stream in self.network.streams.values())
        if self.birdnet and not (self.network.scores_species and kinds == ["birdnet", "photo", "place"]):
            raise ValueError("BirdNET's heads take decision fusion of birdnet, photo and place streams")
        counts = [*(each.base_labels for each in self.adapters), len(self.labels)]
        if counts[1:] != [each.labels for each in self.adapters]:
            raise ValueError("the adapters do not lead to these labels")
        return self

    @property
    def uses_birdnet(self) -> bool:
        return any(stream.features.kind == "birdnet" for stream in self.network.streams.values())

    @property
    def credit(self) -> str:
        """Whom to name beside every answer, if anyone."""
        return CREDIT * self.uses_birdnet

    def adapted(self, adapter: AdapterSpec, labels: Sequence[str]) -> "Config":
        changes = {"format_version": FORMAT_VERSION, "labels": labels, "adapters": (*self.adapters, adapter)}
        return Config.model_validate(dict(self) | changes)

    def display(self, label: str) -> str:
        return self.wording(label).display or label

    def wording(self, label: str) -> Wording:
        return self.about.wording.get(label, Wording())

    def score(self, metric: str, inputs: str) -> Score | None:
        """The figure to quote: the last one recorded."""
        found = [each for each in self.scores if (each.metric, each.inputs) == (metric, inputs)]
        return found[-1] if found else None

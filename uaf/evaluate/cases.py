"""Labelled rows through a model. Each input is encoded once, then judged alone and in every pair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from uaf.checkpoint.config import Inputs
from uaf.data.rows import Row
from uaf.predict.evidence import Evidence
from uaf.predict.model import Model
from uaf.predict.result import Result
from uaf.progress import track
from uaf.signal.decode import Recording
from uaf.signal.noise import Noise

MAX_PHOTOS_PER_SOUND = 50


@dataclass(frozen=True)
class Case:
    row: Row
    inputs: Inputs
    evidence: Evidence
    made_up: bool = False  # a sound and a photo that share only their label


@dataclass(frozen=True)
class Outcome:
    row: Row
    inputs: Inputs
    result: Result
    made_up: bool = False


def encode(model: Model, rows: Sequence[Row], *noises: Noise | None) -> list[Case]:
    """There can be one noise for the sound and one for the photo."""
    spec, encoder = model.config.network, model.encoder
    by_modality = {
        spec.streams[name].features.modality: each for each in noises for name in encoder.noisy_streams(each)
    }
    cases: list[Case] = []
    lone_sounds, lone_photos = [], defaultdict(list)
    for row in track(rows, "Scoring"):
        place = Evidence(location=encoder.place(row.location))
        sound = seen = None
        if row.audio and spec.sound_streams:
            sound = list(encoder.encode_sound(model.chunks(Recording(row.audio)), by_modality.get("audio")))
            cases.append(Case(row, "audio", replace(place, sound=sound)))
        if row.photo and spec.photo_stream:
            seen = encoder.encode_noisy_photo(*model.frame(row.photo), by_modality.get("photo"))
            cases.append(Case(row, "photo", replace(place, photo=seen)))
        if sound is not None and seen is not None:
            cases.append(Case(row, "audio+photo", replace(place, sound=sound, photo=seen)))
        elif sound is not None:
            lone_sounds.append(cases[-1])
        elif seen is not None:
            lone_photos[row.label].append(seen)
    for case in lone_sounds:
        for seen in lone_photos[case.row.label][:MAX_PHOTOS_PER_SOUND]:
            cases.append(Case(case.row, "audio+photo", replace(case.evidence, photo=seen), made_up=True))
    return cases


def judge(model: Model, cases: Sequence[Case]) -> Iterator[Outcome]:
    for case in cases:
        result = model.judge.decide(case.evidence)
        row = case.row
        if result.guess in row.also:  # of several labels, any is right
            row = replace(row, label=result.guess or "")
        yield Outcome(row, case.inputs, result, case.made_up)


def by_inputs(outcomes: Sequence[Outcome]) -> dict[Inputs, list[Outcome]]:
    found: dict[Inputs, list[Outcome]] = {"audio": [], "photo": [], "audio+photo": []}
    for outcome in outcomes:
        found[outcome.inputs].append(outcome)
    return {inputs: some for inputs, some in found.items() if some}


def score_rows(model: Model, rows: Sequence[Row], noise: Noise | None = None) -> dict[Inputs, list[Outcome]]:
    return by_inputs(list(judge(model, encode(model, rows, noise))))

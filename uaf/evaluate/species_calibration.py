"""Fit a species model's thresholds to groups and species that it had not trained on."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.optimize import minimize

from uaf.checkpoint.config import SpeciesTrust, Trust
from uaf.evaluate.calibration import CalibrationSpec, confidence_loss, fit_temperature, ok_confidence
from uaf.evaluate.cases import MAX_PHOTOS_PER_SOUND, Outcome
from uaf.evaluate.metrics import Array, Predictions
from uaf.predict.combine import agreement
from uaf.predict.species import shares_of
from uaf.predict.votes import temper

Kind = Literal["audio", "photo"]
_FAR = 1e6  # beyond any score
_LEAST_UNKNOWN = 10
_USUAL_EVEN_BELOW = -2
_FAMILIAR_UNKNOWN, _FAMILIAR_MARGIN = 0.96, 0.03  # the share of other species that must pass for animals


class Trial(NamedTuple):
    """What the folds say of sounds or of photos, with some trust."""

    known: list[Outcome]
    noisy: list[Outcome]  # the known, under white noise
    unknown: list[Outcome]  # other species


def calibrate_species(
    try_out: Callable[[Trust, Kind], Trial], labels: Sequence[str], start: SpeciesTrust, spec: CalibrationSpec
) -> Trust:
    """Each step judges again with what the last ones found."""
    trust, answers = Trust(species=start), []
    kinds: tuple[Kind, ...] = ("audio", "photo")
    for kind in kinds:
        trial = try_out(_with(trust, known_from={kind: -_FAR}), kind)
        if not any(each.result.answered for each in trial.known):
            continue
        trust = (_from_sound if kind == "audio" else _from_photo)(trust, trial, labels, spec)
        if len(trial.unknown) >= _LEAST_UNKNOWN:
            unknown = try_out(_with(trust, known_from={kind: -_FAR}), kind).unknown
            scores = [each.result.scope or 0 if each.result.status == "ok" else -_FAR for each in unknown]
            trust = _with(trust, ok_known_from={kind: _quantile(scores, 1 - spec.unknown_ok[kind]) + 1e-3})
        limit = _another_below(try_out(_with(trust, known_from={kind: _FAR}), kind), kind, spec)
        trust = _with(trust, known_from={kind: limit})
        answers.append(try_out(trust, kind).known)
    if len(answers) == len(kinds):
        ok_from = trust.ok_from | {"audio+photo": min(trust.ok_from.values())}
        trust = trust.model_copy(update={"ok_from": ok_from, "agree_from": _agree_from(*answers, spec=spec)})
    return trust


def _from_sound(trust: Trust, trial: Trial, labels: Sequence[str], spec: CalibrationSpec) -> Trust:
    clean = [each for each in trial.known if each.result.answered]
    heard = [*clean, *(each for each in trial.noisy if each.result.answered)]
    log_odds, right = np.array([each.result.log_odds for each in heard]), Predictions.of(heard, labels).right

    def confidence(settings: Array) -> Array:
        return shares_of(log_odds, np.exp(settings[0]), _USUAL_EVEN_BELOW + 2 * settings[1]).max(axis=1)

    best = minimize(
        lambda each: confidence_loss(confidence(each), right, each), [0, 0], bounds=[(-2, 2)] * 2
    ).x
    ok_from = ok_confidence(confidence(best)[: len(clean)], right[: len(clean)], len(labels), spec)
    trust = _with(trust, temperature={"audio": np.exp(best[0])}, ok_from={"audio": ok_from})
    return _with(trust, even_below=_USUAL_EVEN_BELOW + 2 * best[1])


def _from_photo(trust: Trust, trial: Trial, labels: Sequence[str], spec: CalibrationSpec) -> Trust:
    found = Predictions.of([*trial.known, *trial.noisy], labels)
    temperature = fit_temperature(found.probabilities, found.truth)
    clean = slice(len(trial.known))
    confidence = temper(found.probabilities[clean], temperature).max(axis=1)
    limits = [
        _quantile([each.result.familiarity or 0 for each in some], 1 - keep) - margin
        for some, keep, margin in (
            (trial.known, spec.keep_familiar, _FAMILIAR_MARGIN),
            (trial.unknown, _FAMILIAR_UNKNOWN, 0),
        )
        if some
    ]
    return _with(
        trust,
        temperature={"photo": temperature},
        ok_from={"photo": ok_confidence(confidence, found.right[clean], len(labels), spec)},
        familiar_from={"photo": min(limits)},
    )


def _another_below(trial: Trial, kind: Kind, spec: CalibrationSpec) -> float:
    """In this trial, everything that any threshold could call another species is called one."""

    def leads(outcomes: Sequence[Outcome]) -> list[float]:
        return [each.result.lead or 0 if each.result.another else _FAR for each in outcomes]

    if len(trial.unknown) < _LEAST_UNKNOWN:
        return min(_quantile(leads(trial.known), 1 - spec.keep) - 1, 0)
    told = _quantile(leads(trial.unknown), spec.unknown_told[kind])
    return min(told, _quantile(leads(trial.known), spec.known_lost), spec.strictest_scope)


def _agree_from(*answers: Sequence[Outcome], spec: CalibrationSpec) -> float:
    """So that few sounds and photos of one species are said to disagree."""
    sounds, photos = ([each for each in some if each.result.answered] for some in answers)
    by_label = defaultdict(list)
    for photo in photos:
        by_label[photo.row.label].append(photo)
    chances = [
        agreement(sound.result, photo.result) if sound.result.label != photo.result.label else 1
        for sound in sounds
        for photo in by_label[sound.row.label][:MAX_PHOTOS_PER_SOUND]
    ]
    return float(np.clip(_quantile(chances or [0], spec.false_disagreement), 0.02, 0.25))


def _quantile(values: Sequence[float], share: float) -> float:
    return round(float(np.quantile(values, share, method="nearest")), 4)


def _with(trust: Trust, **changes: Any) -> Trust:
    """Tables are merged. A setting may be the species' own."""
    settings = trust.model_dump()
    for name, value in changes.items():
        table = settings if name in settings else settings["species"]
        rounded = {key: round(each, 4) for key, each in value.items()} if isinstance(value, dict) else None
        table[name] = table[name] | rounded if rounded else round(value, 4)
    return Trust.model_validate(settings)

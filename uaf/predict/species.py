"""The judge of a model that scores each species on its own, window by window."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uaf.checkpoint.config import Config, SpeciesTrust
from uaf.nn.fusion import ANOTHER, ANY_CALL, OTHER_SOUND
from uaf.parallel import one_thread
from uaf.predict.combine import combine
from uaf.predict.events import Events
from uaf.predict.evidence import EncodedPhoto, EncodedSound, Evidence, Screening
from uaf.predict.result import Result
from uaf.predict.scope import Doubles
from uaf.predict.votes import Votes, temper
from uaf.signal import Floats

PLACE_NOTE = "The place"  # begins the note on what a place changed
_KEPT = 20  # the best labels of each window, so that thousands of labels take little memory
_FEW_WINDOWS = 0.25
_LEAST_SIGMA = 0.05
_PER_FAMILIARITY = 10  # log-odds: likeness to a species' mean tells it from a look-alike
_UNKNOWN = -1_000  # a stream gives less to a label that it does not have


@dataclass
class _Scores:
    """What is kept of a recording's log-odds, a run of windows at a time."""

    best: list[Tensor] = field(default_factory=list)
    choices: list[Tensor] = field(default_factory=list)
    totals: list[Tensor] = field(default_factory=list)  # of the voting windows' odds: as they are, and capped

    @one_thread()
    def add(self, logits: Tensor, voted: Tensor, surest: float) -> None:
        best, choices = logits.topk(min(_KEPT, logits.shape[1]))
        self.best.append(best)
        self.choices.append(choices)
        both = torch.stack([logits[voted], _capped(logits[voted], surest)]).logsumexp(dim=1)
        self.totals = [torch.stack([*self.totals, both]).logsumexp(dim=0)]


def _capped(logits: Tensor, surest: float) -> Tensor:
    """So that one loud call counts for less than a bird that sings throughout."""
    return logits - functional.softplus(logits - surest)


def screen_windows(logits: Tensor) -> tuple[Floats, Floats, Floats]:
    """Each window's log-odds of a call, its chance of holding no other sound, and its best label's lead."""
    call = logits[:, ANY_CALL] - logits[:, OTHER_SOUND].relu()
    lead = logits[:, :ANOTHER].amax(dim=1) - logits[:, ANOTHER]
    call_odds, background, leads = (
        torch.stack([call, (-logits[:, OTHER_SOUND]).sigmoid(), lead]).cpu().numpy()
    )
    return call_odds, background, leads


class SpeciesJudge:
    def __init__(self, config: Config) -> None:
        self.config, self.trust = config, config.trust.species or SpeciesTrust()
        self.streams = list(config.network.streams)

    @torch.inference_mode()
    def decide(self, evidence: Evidence) -> Result:
        """A place is a prior on the sound."""
        photo = evidence.photo and self._from_photo(evidence.photo)
        if evidence.sound is None:
            return photo or Result("no_call")
        priors = [output.logits[:, :ANOTHER].cpu() for output in evidence.location.values()]
        heard = self._under_priors(evidence.sound, [*priors, torch.zeros(1)])
        result, *placeless = (self.fuse(sound, photo) if photo else sound for sound in heard)
        return self._note_place(result, *placeless) if placeless else result

    def decide_each(self, evidence: Evidence, recordings: Sequence[slice]) -> list[Result]:
        """The answer for each of the recordings whose windows share this evidence, as one run."""
        runs = list(evidence.sound or ())
        own = ([run[rows] for run in runs if rows.stop > rows.start] for rows in recordings)
        return [self.decide(replace(evidence, sound=sound)) for sound in own]

    def _from_photo(self, photo: EncodedPhoto) -> Result:
        ((name, output),) = photo.outputs.items()
        logits, trust = output.logits[0].double().cpu(), self.config.trust
        shares = temper(logits[:ANOTHER].softmax(dim=0).numpy(), trust.temperature.get("photo", 1.0))
        result = self._answer(shares, name)
        lead = float(logits[:ANOTHER].max() - logits[[ANOTHER, OTHER_SOUND]].logsumexp(dim=0))
        strength = lead + float(logits[:ANOTHER].max()) + _PER_FAMILIARITY * photo.familiarity
        result.scope, result.lead, result.familiarity = strength, lead, photo.familiarity
        if photo.familiarity < trust.familiar_from.get("photo", -np.inf):
            result.status = "out_of_scope"
        elif lead < self.trust.known_from.get("photo", 0):
            result.status = "out_of_scope"
            if logits[ANOTHER] > logits[OTHER_SOUND]:
                result = self._another(result, int((logits[:ANOTHER] > _UNKNOWN).sum()))
        elif shares.max() >= trust.ok_from.get("photo", 0):
            result.status = "ok" if strength >= self.trust.ok_known_from.get("photo", -np.inf) else "unsure"
        return result

    def _under_priors(self, runs: Iterable[EncodedSound], priors: list[Tensor]) -> list[Result]:
        """The answer under each prior. The sound is read once."""
        screened, scores, name = [], [_Scores() for _ in priors], ""
        for run in runs:
            ((name, output),) = run.outputs.items()
            screened.append(run.chunks)
            voted = torch.from_numpy(run.chunks.gate >= self.trust.call_from)
            for each, prior in zip(scores, priors, strict=True):
                each.add(output.logits[:, :ANOTHER].cpu() + prior, voted, self.trust.surest)
        if not screened:
            return [Result("no_call") for _ in priors]
        windows = Screening.join(screened)
        return [self._from_sound(each, windows, name) for each in scores]

    def _from_sound(self, scores: _Scores, windows: Screening, stream: str) -> Result:
        trust, labels, voted = self.trust, self.config.labels, windows.gate >= self.trust.call_from
        uncapped, choices = torch.cat(scores.best), torch.cat(scores.choices).numpy()
        best = _capped(uncapped, trust.surest).numpy()
        if inside := bool(voted.any()):
            strengths, pooled = scores.totals[0].double().numpy() - np.log(voted.sum())
        elif (voted := windows.background < 0.5).any():  # another kind of sound: only a forced choice
            odds = np.bincount(choices[voted].ravel(), _odds(best[voted]).ravel(), len(labels))
            strengths = pooled = np.log(odds / voted.sum() + 1e-30)
        else:
            return Result("no_call")
        result = self._answer(self._shares(pooled), stream)
        weights = np.tile(np.array([name == stream for name in self.streams], np.float32), (len(best), 1))
        confidences = self._shares(best)[:, 0].astype(np.float32)
        result.votes = Votes(labels, self.streams, windows.spans, choices[:, 0], confidences, weights, voted)
        result.log_odds, result.scope = pooled, float(strengths[pooled.argmax()])
        if not inside:
            return replace(result, status="out_of_scope")
        events = Events.of_windows(labels, windows.spans, _odds(best) * voted[:, None], choices, trust)
        result.lead = float(windows.familiarity[voted].mean())
        ok_from = trust.ok_known_from.get("audio", -np.inf)
        shared_by = min(2 * trust.neighbours + 1, len(best))
        clear = events.ok.any() and uncapped.numpy()[voted].max() - np.log(shared_by) >= ok_from
        if not clear and result.lead < trust.known_from.get("audio", -np.inf):
            if windows.gate.max() < trust.clear_from:  # a dog or a hinge is no bird of any kind
                return replace(result, status="out_of_scope")
            return self._another(result, len(labels))
        if not len(events.spans) and voted.mean() < _FEW_WINDOWS:  # in minutes of rain, some always pass
            return replace(result, status="out_of_scope")
        result.found = events
        backed = events.ok[events.choices == pooled.argmax()].any()
        if backed and strengths[pooled.argmax()] >= ok_from:
            sure = (result.confidence or 0) >= self.config.trust.ok_from.get("audio", 0)
            result.status = "ok" if sure else "unsure"
        return result

    def _shares(self, log_odds: Floats | Doubles) -> Doubles:
        return shares_of(log_odds, self.config.trust.temperature.get("audio", 1.0), self.trust.even_below)

    def _answer(self, shares: Doubles, stream: str) -> Result:
        weights = {name: float(name == stream) for name in self.streams}
        uncertainty = _LEAST_SIGMA + 1 - float(shares.max())
        return Result("unsure", probabilities=self._named(shares), weights=weights, uncertainty=uncertainty)

    def _named(self, shares: Doubles) -> dict[str, float]:
        return dict(zip(self.config.labels, shares.tolist(), strict=True))

    def _another(self, result: Result, known: int) -> Result:
        note = f"It is {self.config.about.kind}, but not one of these {known:,}."
        return replace(result, status="out_of_scope", another=known, caveats=[note])

    def fuse(self, sound: Result, photo: Result) -> Result:
        """Each input weighs as the inverse of its uncertainty, so the surer one weighs more."""
        if not (sound.answered and photo.answered):
            return combine(self.config, sound, photo, None)
        assert sound.uncertainty and sound.weights and sound.votes and photo.uncertainty and photo.weights
        trust, share = self.config.trust, photo.uncertainty / (sound.uncertainty + photo.uncertainty)
        mixed = share * sound.distribution + (1 - share) * photo.distribution
        shares = temper(mixed, trust.temperature.get("audio+photo", 1.0))
        ear, eye = (np.array(list(weights.values())) for weights in (sound.weights, photo.weights))
        by_window = photo.uncertainty / (_LEAST_SIGMA + 1 - sound.votes.confidences + photo.uncertainty)
        both = replace(
            sound,
            probabilities=self._named(shares),
            weights=dict(zip(self.streams, (eye + share * (ear - eye)).tolist(), strict=True)),
            uncertainty=share * sound.uncertainty + (1 - share) * photo.uncertainty,
            votes=replace(sound.votes, weights=(eye + by_window[:, None] * (ear - eye)).astype(np.float32)),
        )
        backers = [each.status for each in (sound, photo) if each.label == both.label]
        sure = ("ok" in backers or len(backers) > 1) and shares.max() >= trust.ok_from.get("audio+photo", 0)
        return combine(self.config, sound, photo, replace(both, status="ok" if sure else "unsure"))

    def _note_place(self, result: Result, placeless: Result) -> Result:
        now, before = ({each["label"] for each in answer.present} for answer in (result, placeless))
        changes = [
            f"{verb} {', '.join(sorted(labels))}"
            for verb, labels in (("added", now - before), ("took away", before - now))
            if labels
        ]
        if result.label and placeless.label and result.label != placeless.label:
            changes.insert(0, f"put {result.label} ahead of {placeless.label}")
        notes = [f"{PLACE_NOTE} {'; '.join(changes)}."] * bool(changes)
        return replace(result, without_place=placeless, caveats=[*result.caveats, *notes])


def shares_of(log_odds: Floats | Doubles, temperature: float, even_below: float) -> Doubles:
    """Which label, if it is one of these? Where all log-odds are below `even_below`, the shares even out."""
    odds = _odds(log_odds / temperature) + np.exp(even_below / temperature) / log_odds.shape[-1]
    return odds / odds.sum(axis=-1, keepdims=True)


def _odds(log_odds: Floats | Doubles) -> Doubles:
    return np.exp(log_odds.astype(float).clip(-300, 300))

"""Everything that the page says about a model or a result, in plain words. The page shows it all as text."""

from typing import Any

from uaf.checkpoint.config import Config
from uaf.predict.result import Result
from uaf.signal.noise import Noise

_CARE = (
    "This is a guess from sound alone, not a diagnosis. If you are worried about a real animal, "
    "ask its keeper or a vet."
)
_STREAM_WORDS = {"waveform": "the raw sound wave", "spectrogram": "a picture of the sound's pitches"}


def percent(share: float) -> str:
    """Never 100%: no answer is certain."""
    return f"{min(share, 0.99):.0%}" if share >= 0.005 else "under 1%"


def stream_name(config: Config, stream: str) -> str:
    """Beside a photo, a lone sound stream is simply the sound."""
    spec = config.network
    return "sound" if spec.named("audio") == [stream] and spec.named("photo") else stream


def target_name(config: Config, streams: list[str]) -> str:
    return stream_name(config, streams[0]) if len(streams) == 1 else "both, like real noise"


def target_note(config: Config, streams: list[str]) -> str:
    heard = config.network.named("audio")
    if streams[0] not in heard:
        return "Like a grainy photo taken in the dark."
    if streams == heard:
        return "Like a noisy place: everything that the model hears gets worse."
    return "A demonstration: real noise would reach both streams."


def streams_explained(config: Config, streams: list[str]) -> str:
    if len(streams) < 2:
        return "Here the model has one thing to go on, so there is nothing to weigh." * len(streams)
    names = [stream_name(config, each) for each in streams]
    told = " and ".join(
        f"the {each}" + (f" ({_STREAM_WORDS[each]})" if each in _STREAM_WORDS else "") for each in names
    )
    leans = (
        "It leans on the surer one." if config.network.fusion == "uncertainty" else "Their shares are fixed."
    )
    return f"The model uses {told}. {leans}"


def track_record(config: Config) -> str:
    words = {"audio": "recordings", "photo": "photos"}
    found = [(score, word) for inputs, word in words.items() if (score := config.score("accuracy", inputs))]
    if not found:
        return "Nobody has recorded how often it is right."
    figures = " and ".join(f"{percent(score.value)} of {word}" for score, word in found)
    return f"Its best guess was right for {figures} that it had not trained on."


def answer(config: Config, result: Result, noisy: bool) -> dict[str, Any]:
    """The headline and the sentences under it."""
    subject, heard = config.about.subject, result.duration is not None
    if result.status == "no_call":
        return _card(
            "Nothing to go on",
            "No call heard",
            "We found only silence, hiss or hum. Try a recording closer to the animal.",
        )
    if result.status == "out_of_scope":
        verb = "sound" if heard and result.votes else "look"
        return _card(
            "No answer",
            f"This does not {verb} like {subject}",
            "The model knows only its own animals, so it will not guess.",
        )
    assert result.label is not None and result.confidence is not None and result.probabilities is not None
    if result.disagree:
        sound, photo = (config.display(result.inputs[each].label or "") for each in ("audio", "photo"))
        detail = f"The sound says {sound}, but the photo says {photo}. They may be two different animals."
        return _card("Not sure", "The sound and the photo disagree", detail)
    if result.status == "unsure":
        ranked = sorted(result.probabilities.items(), key=lambda each: -each[1])[:3]
        guesses = [
            f"{config.display(label)} ({percent(share)})"
            for label, share in ranked
            if share >= 0.05 or label == result.label
        ]
        headline = "Too noisy to be sure" if noisy else "It is hard to tell"
        card = _card("Not sure", headline, f"It could be: {', or '.join(guesses)}.")
        if not noisy and len(result.present) > 1:  # sure calls that differ, which one call cannot be
            detail = f"The calls differ, and the plot shows each one. Overall: {', or '.join(guesses)}."
            card = _card("Not sure", "A mix of calls", detail)
        return card | {"care": _CARE * config.wording(result.label).sensitive}
    wording, shown = config.wording(result.label), config.display(result.label)
    return _card("Probably", shown[:1].upper() + shown[1:], wording.explanation) | {
        "scientific": wording.scientific,
        "confidence": f"{percent(result.confidence)} sure",
        "care": _CARE * wording.sensitive,
    }


def alone(config: Config, result: Result) -> list[dict[str, str]]:
    """What the sound and the photo each say."""
    said = []
    for name, each in result.inputs.items():
        text = {"no_call": "no call heard", "out_of_scope": "nothing that it knows"}.get(each.status, "")
        if each.label and each.confidence:
            hedge = "perhaps " * (each.status == "unsure")
            text = f"{hedge}{config.display(each.label)} ({percent(each.confidence)})"
        who = "The sound says" if name == "audio" else "The photo says"
        said.append({"who": who, "text": text, "scientific": config.wording(each.label or "").scientific})
    return said


def what_happened(
    config: Config, clean: Result, result: Result, noise: Noise | None, streams: list[str]
) -> str:
    """One line under the plot, from the numbers themselves."""
    if not clean.weights or not result.weights:
        return "No chunk held a call, so nothing voted."
    used = {stream_name(config, name): share for name, share in clean.weights.items() if share}
    if noise is None:
        shares = " and ".join(f"the {name} for {share:.0%}" for name, share in used.items())
        return f"With no noise added, {shares.replace(' for ', ' counts for ', 1)}."
    if len(streams) == len(used):
        who = (
            "Both streams"
            if len(streams) == 2
            else "Everything"
            if len(streams) > 2
            else f"The {next(iter(used))}"
        )
        change = _change(f"{clean.uncertainty:.2f}", f"{result.uncertainty:.2f}")
        return f"{who} got noisy, with nothing clean to lean on, and the model's uncertainty {change}."
    before, after = (sum(weights[name] for name in streams) for weights in (clean.weights, result.weights))
    name = stream_name(config, streams[0]) if len(streams) == 1 else "sound"
    change = _change(f"{before:.0%}", f"{after:.0%}")
    return f"The {name} got noisy, {'so' if change.startswith('fell') else 'yet'} its weight {change}."


def _change(before: str, after: str) -> str:
    if before == after:
        return f"stayed at {after}"
    fell = float(after.rstrip("%")) < float(before.rstrip("%"))
    return f"{'fell' if fell else 'rose'} from {before} to {after}"


def _card(kicker: str, headline: str, detail: str) -> dict[str, Any]:
    return {
        "kicker": kicker,
        "headline": headline,
        "detail": detail,
        "scientific": "",
        "confidence": "",
        "care": "",
    }

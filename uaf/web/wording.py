"""Which message the page gives about a model or a result. The words are in `static/locales`."""

import re
from typing import Any

from uaf.checkpoint.config import Config
from uaf.predict.result import Record, Result
from uaf.web.labels import label_name
from uaf.web.messages import Message, from_library, message, text
from uaf.web.noise_effect import NoiseEffect

_GUESSES, _LEAST_GUESS = 3, 0.05
_MOST_RECITED = 20  # labels in one sentence
_WORDED_HERE = re.compile("answer rests on|but not one of these|^The place ")  # among the library's notes


def stream_name(config: Config, stream: str) -> str:
    """Beside a photo, a lone sound stream is simply the sound."""
    spec = config.network
    return "sound" if spec.sound_streams == [stream] and spec.photo_stream else stream


def target_name(config: Config, streams: list[str]) -> Message:
    return text(stream_name(config, streams[0])) if len(streams) == 1 else message("noise.both")


def target_note(config: Config, streams: list[str]) -> Message:
    heard = config.network.sound_streams
    kind = "photo" if streams[0] not in heard else "real" if streams == heard else "demonstration"
    return message(f"noise.{kind}")


def streams_explained(config: Config, streams: list[str]) -> list[Message]:
    spec, weighs = config.network, config.network.fusion in ("uncertainty", "decision")
    if len(streams) > 1:
        names = [_the(config, each) for each in streams]
        terms = [message("streams.terms")] * ({"waveform", "spectrogram"} <= set(streams))
        return [message("streams.weighed" if weighs else "streams.fixed", names=names), *terms]
    if not streams:
        return []
    if streams[0] == spec.photo_stream:
        return [message("streams.without_audio" if weighs and spec.sound_streams else "streams.one")]
    return [message("streams.without_photo" if weighs and spec.photo_stream else "streams.one")]


def track_record(config: Config) -> Message:
    figures = [
        message(f"record.{inputs}", share=score.value)
        for inputs in ("audio", "photo")
        if (score := config.score("accuracy", inputs))
    ]
    return message("record.known", figures=figures) if figures else message("record.unknown")


def answer(config: Config, result: Result, noisy: bool) -> dict[str, Any]:
    """The headline and the sentences under it. `noisy` says that the clean result was sure."""
    if result.status == "no_call":
        return _card("no_call")
    if result.another:
        return _another(config, result)
    if result.status == "out_of_scope":
        heard = result.duration is not None and result.votes
        return _card("unheard" if heard else "unseen", subject=text(config.about.subject))
    assert result.label is not None and result.probabilities is not None
    if result.disagree:
        return _card("disagree", **{name: _said(config, each) for name, each in result.inputs.items()})
    if is_species_list(config, result):
        return _card("chorus", count=len(result.present))
    wording = config.wording(result.label)
    listed = config.network.scores_species  # the page lists what is present, under the answer
    care = {"care": message("answer.care")} if wording.sensitive else {}
    if result.status == "unsure":
        if len(result.present) > 1 and not noisy and not listed:  # sure calls that differ
            return _card("mix", kinds=_kinds(config, result.present)) | care
        ranked = sorted(result.probabilities.items(), key=lambda each: -each[1])[:_GUESSES]
        guesses = [
            message("guess", label=label_name(config, label), share=share)
            for label, share in ranked
            if share >= _LEAST_GUESS or label == result.label
        ]
        varied = len({event["label"] for event in result.events}) > 1 and not listed
        also = {"also": message("unsure.varied")} if varied else {}
        return _card("noisy" if noisy else "unsure", guesses=guesses) | also | care
    others = _kinds(config, [each for each in result.present if each["label"] != result.label])
    closest = message("answer.closest", count=len(config.labels))
    return care | {
        "kicker": message("answer.kicker"),
        "headline": label_name(config, result.label),
        "detail": text(wording.explanation) if wording.explanation else closest,
        "also": message("answer.also", kinds=others) if others and not listed else None,
        "scientific": wording.scientific,
        "confidence": message("answer.confidence", share=result.confidence),
    }


def is_species_list(config: Config, result: Result) -> bool:
    """Whether the answer is several species, with no photo to single one out."""
    seen = "photo" in result.inputs and result.inputs["photo"].answered
    return config.network.scores_species and not seen and len(result.present) > 1


def alone(config: Config, result: Result) -> list[dict[str, Any]]:
    """What the sound and the photo each give."""
    return [
        {
            "who": message(f"alone.{name}"),
            "text": _said(config, each),
            "scientific": config.wording(each.label or "").scientific,
        }
        for name, each in result.inputs.items()
    ]


def notes(result: Result) -> list[Message]:
    """What was damaged or left out. The answer itself tells of a disagreement, and of another species."""
    found = [from_library(note) for note in result.caveats if not _WORDED_HERE.search(note)]
    for name, each in result.inputs.items():
        if result.answered and not each.answered:
            cause = "another" if each.another else "no"
            found.append(message(f"alone.{cause}_{name}", count=each.another))
    return found


def place_effect(config: Config, result: Result) -> list[Message]:
    """How the answer differs from the one that the same input gets with no place."""
    if not (before := result.without_place):
        return []
    now, was = ([each["label"] for each in answer.present] for answer in (result, before))
    changes = {"added": (now, was), "removed": (was, now)}
    found = [
        message(f"place.{change}", labels=_few([label_name(config, label) for label in labels]))
        for change, (one, other) in changes.items()
        if (labels := [label for label in one if label not in other])
    ]
    if result.label and result.confidence and not (result.disagree or is_species_list(config, result)):
        shares = {"before": (before.probabilities or {}).get(result.label, 0), "after": result.confidence}
        if before.label not in (None, result.label):
            found.insert(0, message("place.swapped", label=label_name(config, before.label or "")))
        elif len({min(round(share, 2), 0.99) for share in shares.values()}) > 1:
            found.insert(0, message("place.moved", label=label_name(config, result.label), **shares))
    return found or [message("place.same")]


def what_happened(config: Config, effect: NoiseEffect | None, streams: list[str]) -> Message:
    """One line under the plot, from the numbers themselves. `streams` are the noisy ones."""
    if effect is None:
        return message("caption.no_call")
    if not streams:
        shares = [
            message("share", name=_the(config, name), share=was) for name, (was, _) in effect.weights.items()
        ]
        return message("caption.clean", shares=shares) if len(shares) > 1 else message("caption.clean_alone")
    if effect.reach == "nothing":
        return message("caption.pause")
    name = _the(config, streams[0]) if len(streams) == 1 else text("the sound")
    if set(effect.weights) - set(streams):
        shares_of = (effect.weights.get(each, (0, 0)) for each in streams)
        change = _change("weight", name, *map(sum, zip(*shares_of, strict=True)))
    else:
        change = _change("confidence" if effect.reach == "stretch" else "uncertainty", name, *effect.measure)
    return message("caption.stretch", change=change) if effect.reach == "stretch" else change


def _change(measure: str, name: Message, before: float, after: float) -> Message:
    before, after = round(before, 2), round(after, 2)
    way = "stayed" if before == after else "fell" if after < before else "rose"
    return message(f"caption.{measure}_{way}", name=name, before=before, after=after)


def _kinds(config: Config, present: list[Record]) -> list[Message]:
    """The commonest few, with their counts."""
    kinds = [
        message("kind", label=label_name(config, each["label"]), count=each["events"])
        for each in sorted(present, key=lambda each: -each["events"])
    ]
    return _few(kinds)


def _few(items: list[Message]) -> list[Message]:
    return items[:_GUESSES] + [message("answer.others")] * (len(items) > _GUESSES)


def _another(config: Config, result: Result) -> dict[str, Any]:
    if result.another < len(config.labels):  # its photo stream knows fewer species than its sound stream
        detail = message("another.by_sight", count=len(config.labels))
    elif result.another > _MOST_RECITED:
        detail = message("another.detail")
    else:
        detail = message("another.known", labels=[label_name(config, label) for label in config.labels])
    return {"kicker": message("another.kicker"), "headline": _said(config, result), "detail": detail}


def _the(config: Config, stream: str) -> Message:
    return text(f"the {stream_name(config, stream)}")


def _said(config: Config, result: Result) -> Message:
    if result.another:
        kind = "bird" if config.about.kind == "a bird" else "species"
        return message(f"another.{kind}", count=result.another)
    if result.label is None:
        return message(f"alone.{result.status}")
    code = "guess" if result.status == "ok" else "alone.perhaps"
    return message(code, label=label_name(config, result.label), share=result.confidence)


def _card(kind: str, **values: Any) -> dict[str, Any]:
    return {part: message(f"{kind}.{part}", **values) for part in ("kicker", "headline", "detail")}

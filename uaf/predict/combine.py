"""One answer from the sound's and the photo's."""

from dataclasses import replace

from uaf.checkpoint.config import Config
from uaf.predict.result import Result


def agreement(sound: Result, photo: Result) -> float:
    """The chance that a draw from each one's probabilities gives the same label."""
    return float(sound.distribution @ photo.distribution)


def combine(config: Config, sound: Result, photo: Result, both: Result | None) -> Result:
    """`both` is the fused answer. The events are the sound's own: a photo cannot say what called when."""
    inputs = {"audio": sound, "photo": photo}
    if both and sound.answered == photo.answered:
        result = replace(both, inputs=inputs, found=sound.found)
        if sound.answered and _disagree(sound, photo, config.trust.agree_from):
            even = dict(
                zip(config.labels, ((sound.distribution + photo.distribution) / 2).tolist(), strict=True)
            )
            return replace(result, status="unsure", probabilities=even, disagree=True)
        return result
    if not sound.answered and not photo.answered:
        return replace(sound if sound.another else photo, inputs=inputs)
    kept, dropped = (sound, "photo") if sound.answered else (photo, "audio")
    return replace(kept, inputs=inputs, caveats=[_left_out(config, dropped, inputs[dropped])])


def _disagree(sound: Result, photo: Result, agree_from: float) -> bool:
    both_sure = sound.status == photo.status == "ok"
    return sound.label != photo.label and (both_sure or agreement(sound, photo) < agree_from)


def _left_out(config: Config, name: str, result: Result) -> str:
    subject, rest = ("photo", "sound") if name == "photo" else ("sound", "photo")
    if result.another:
        cause = f"The {subject} is of {config.about.kind}, but not one that this model knows by {subject}"
    else:
        cause = "No call was heard" if result.status == "no_call" else f"The {subject} is out of scope"
    return f"{cause}, so the answer rests on the {rest}."

"""`uaf predict` and `uaf models`."""

import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from uaf.errors import InputError

if TYPE_CHECKING:
    from uaf.predict.batch import Options

MODEL_HELP = "A bundled name, a folder, or owner/name[@revision] on the Hub."
Format = Literal["table", "jsonl", "csv", "events", "counts", "present", "raven", "audacity"]
_FORMAT_BY_SUFFIX: dict[str, Format] = {".jsonl": "jsonl", ".csv": "csv"}
Photo = Annotated[str | None, Option(metavar="FILE", help="A photo to go with each recording.")]
Latitude = Annotated[float | None, Option(help="For a model with a location stream.")]
Date = Annotated[
    str | None, Option(metavar="YYYY-MM-DD", help="With a place, for a model that knows the seasons.")
]
NoiseSnr = Annotated[float | None, Option(metavar="DB", help="Inject white noise at this SNR.")]
NoiseOn = Annotated[str | None, Option(metavar="STREAM|audio", help="[default: audio]")]
MinConfidence = Annotated[float, Option(metavar="P", help="Leave out events below this, 0 to 1.")]
Device = Annotated[Literal["cpu", "cuda"] | None, Option(help="[default: cuda if there is one]")]


def predict(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Recordings, photos or folders.")],
    model: Annotated[str, Option(help=MODEL_HELP)],
    photo: Photo = None,
    latitude: Latitude = None,
    longitude: float | None = None,
    date: Date = None,
    noise_snr: NoiseSnr = None,
    noise_on: NoiseOn = None,
    min_confidence: MinConfidence = 0,
    form: Annotated[Format | None, Option("--format", help="[default: table, or as --out ends]")] = None,
    out: Annotated[Path | None, Option(help="Write here, and go on with an interrupted run.")] = None,
    device: Device = None,
) -> None:
    """Say what each recording or photo is."""
    options = batch_options(photo, (latitude, longitude), date, (noise_snr, noise_on), min_confidence)
    from uaf import load
    from uaf.predict.batch import predict_paths

    form = form or _FORMAT_BY_SUFFIX.get(out.suffix.lower() if out else "", "table")
    raise Exit(min(predict_paths(load(model, device), paths, form, out, options), 1))


def batch_options(
    photo: str | None,
    place: tuple[float | None, float | None],
    date: str | None,
    noise: tuple[float | None, str | None],
    min_confidence: float,
) -> "Options":
    (latitude, longitude), (snr, on) = place, noise
    if on and snr is None:
        raise InputError("--noise-on needs --noise-snr.")
    if (latitude is None) != (longitude is None):
        raise InputError("--latitude and --longitude go together.")
    try:
        day = None if date is None else datetime.date.fromisoformat(date.strip())
    except ValueError:
        raise InputError(f"--date takes a day as YYYY-MM-DD, such as 2024-05-31, not '{date}'.") from None
    from uaf import Noise
    from uaf.predict.batch import Options

    location = None if latitude is None or longitude is None else (latitude, longitude)
    return Options(photo, None if snr is None else Noise(snr, on or "audio"), location, min_confidence, day)


def models() -> None:
    """List the bundled models."""
    from uaf.birdnet.files import is_available
    from uaf.checkpoint.locate import bundled_names, locate, read_config
    from uaf.progress import say
    from uaf.signal.inputs import INPUTS

    for name in bundled_names():
        config = read_config(locate(name))
        if config.uses_birdnet and not is_available():
            say(f"`uaf fetch birdnet` adds {name}.")
            continue
        takes = " + ".join(INPUTS[kind].noun for kind in config.network.main_inputs)
        score = config.score("accuracy", "audio")
        right = f" Right on {score.value:.0%} of recordings ({score.split})." if score else ""
        print(f"{name:<13} {takes:<14} {config.about.summary}{right}")

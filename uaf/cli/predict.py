"""`uaf predict` and `uaf models`."""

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
    noise_snr: NoiseSnr = None,
    noise_on: NoiseOn = None,
    min_confidence: MinConfidence = 0,
    form: Annotated[Format | None, Option("--format", help="[default: table, or as --out ends]")] = None,
    out: Annotated[Path | None, Option(help="Write here, and go on with an interrupted run.")] = None,
    device: Device = None,
) -> None:
    """Say what each recording or photo is."""
    options = batch_options(photo, (latitude, longitude), (noise_snr, noise_on), min_confidence)
    from uaf import load
    from uaf.predict.batch import predict_paths

    form = form or _FORMAT_BY_SUFFIX.get(out.suffix.lower() if out else "", "table")
    raise Exit(min(predict_paths(load(model, device), paths, form, out, options), 1))


def batch_options(
    photo: str | None,
    place: tuple[float | None, float | None],
    noise: tuple[float | None, str | None],
    min_confidence: float,
) -> "Options":
    (latitude, longitude), (snr, on) = place, noise
    if on and snr is None:
        raise InputError("--noise-on needs --noise-snr.")
    if (latitude is None) != (longitude is None):
        raise InputError("--latitude and --longitude go together.")
    from uaf import Noise
    from uaf.predict.batch import Options

    location = None if latitude is None or longitude is None else (latitude, longitude)
    return Options(photo, None if snr is None else Noise(snr, on or "audio"), location, min_confidence)


def models() -> None:
    """List the bundled models."""
    from uaf.checkpoint.locate import bundled_names, locate, read_config

    for name in bundled_names():
        config = read_config(locate(name))
        takes = ["sound"] * bool(config.network.named("audio")) + ["photo"] * bool(
            config.network.named("photo")
        )
        score = config.score("accuracy", "audio")
        right = f" Right on {score.value:.0%} of recordings ({score.split})." if score else ""
        print(f"{name:<13} {' + '.join(takes):<14} {config.about.summary}{right}")

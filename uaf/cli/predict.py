"""`uaf predict` and `uaf models`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from uaf.errors import InputError

MODEL_HELP = "A bundled name, a folder, or owner/name[@revision] on the Hub."
Format = Literal["table", "jsonl", "csv", "events", "counts", "present", "raven", "audacity"]
_FORMAT_BY_SUFFIX: dict[str, Format] = {".jsonl": "jsonl", ".csv": "csv"}


def predict(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Recordings, photos or folders.")],
    model: Annotated[str, Option(help=MODEL_HELP)],
    photo: Annotated[str | None, Option(metavar="FILE", help="A photo to go with each recording.")] = None,
    latitude: Annotated[float | None, Option(help="For a model with a location stream.")] = None,
    longitude: float | None = None,
    noise_snr: Annotated[float | None, Option(metavar="DB", help="Inject white noise at this SNR.")] = None,
    noise_on: Annotated[str | None, Option(metavar="STREAM|audio", help="[default: audio]")] = None,
    min_confidence: Annotated[float, Option(metavar="P", help="Leave out events below this, 0 to 1.")] = 0,
    form: Annotated[Format | None, Option("--format", help="[default: table, or as --out ends]")] = None,
    out: Annotated[Path | None, Option(help="Write here, and go on with an interrupted run.")] = None,
    device: Annotated[Literal["cpu", "cuda"] | None, Option(help="[default: cuda if there is one]")] = None,
) -> None:
    """Say what each recording or photo is."""
    if noise_on and noise_snr is None:
        raise InputError("--noise-on needs --noise-snr.")
    if (latitude is None) != (longitude is None):
        raise InputError("--latitude and --longitude go together.")
    from uaf import Noise, load
    from uaf.predict.batch import Options, predict_paths

    noise = None if noise_snr is None else Noise(noise_snr, noise_on or "audio")
    location = None if latitude is None or longitude is None else (latitude, longitude)
    form = form or _FORMAT_BY_SUFFIX.get(out.suffix.lower() if out else "", "table")
    options = Options(photo, noise, location, min_confidence)
    raise Exit(min(predict_paths(load(model, device), paths, form, out, options), 1))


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

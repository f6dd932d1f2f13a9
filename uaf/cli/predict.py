"""`uaf predict` and `uaf models`."""

import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from uaf.errors import InputError

MODEL_HELP = "A bundled name, a folder, or owner/name[@revision] on the Hub."
Format = Literal["table", "jsonl", "csv", "events", "counts", "raven", "audacity"]
_FORMAT_BY_SUFFIX: dict[str, Format] = {".jsonl": "jsonl", ".csv": "csv"}


def predict(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Recordings, photos or folders.")],
    model: Annotated[str, Option(help=MODEL_HELP)],
    photo: Annotated[str | None, Option(metavar="FILE", help="A photo to go with each recording.")] = None,
    latitude: Annotated[float | None, Option(help="For a model with a location stream.")] = None,
    longitude: float | None = None,
    noise_snr: Annotated[float | None, Option(metavar="DB", help="Inject white noise at this SNR.")] = None,
    noise_on: Annotated[str | None, Option(metavar="STREAM|audio", help="[default: audio]")] = None,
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
    from uaf.predict.batch import Output, encoded, expand
    from uaf.predict.export import WRITERS
    from uaf.progress import say, track

    noise = None if noise_snr is None else Noise(noise_snr, noise_on or "audio")
    location = None if latitude is None or longitude is None else (latitude, longitude)
    loaded = load(model, device)
    spec = loaded.config.network
    loaded.check_options(noise, location)
    files = expand(paths, bool(spec.named("audio")), bool(spec.named("photo")) and photo is None)
    form = form or _FORMAT_BY_SUFFIX.get(out.suffix.lower() if out else "", "table")
    writer, failed = WRITERS[form](loaded.config), False
    with ExitStack() as stack:
        todo, output = files, None
        if out:
            settings = {"model": loaded.name, "format": form, "photo": photo, "location": location}
            output = stack.enter_context(Output(out, writer, settings | {"noise": noise and asdict(noise)}))
            todo = output.pending(files)
            failed = output.any_failed(set(files) - set(todo))
            if len(todo) < len(files):
                say(f"{len(files) - len(todo)} of {len(files)} files are already in {out}.")
        else:
            sys.stdout.buffer.write(encoded(writer.header()))
        results = loaded.predict_many(todo, photo, noise=noise, location=location)
        for result in track(results, "Analysing", len(todo)) if out or not sys.stdout.isatty() else results:
            if output:
                output.add(result.to_dict())
            else:
                sys.stdout.buffer.write(encoded(writer.write(result.to_dict())))
                sys.stdout.buffer.flush()
            failed |= result.status == "error"
            if out or form != "table":
                for message in filter(None, [result.error, *result.notes]):
                    say(f"{result.file}: {message}")
    raise Exit(int(failed))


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

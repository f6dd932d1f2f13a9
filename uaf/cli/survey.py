"""`uaf survey` and `uaf review`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from uaf.cli import predict

_ZONE = "Such as Europe/Berlin or UTC+1."


def survey(
    paths: Annotated[
        list[str], Argument(metavar="PATH...", help="Recordings, or folders with one for each site.")
    ],
    model: Annotated[str, Option(help=predict.MODEL_HELP)],
    out: Annotated[Path, Option(metavar="DIR", help="The survey's folder. A rerun adds what is new.")],
    recorder_timezone: Annotated[
        str | None, Option(metavar="ZONE", help=f"Of the clocks of recorders whose files state none. {_ZONE}")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The zone to report in. [default: the recorders']")
    ] = None,
    name_format: Annotated[
        str | None, Option(metavar="FORMAT", help="How names spell the time, such as %d-%m-%Y_%H%M%S.")
    ] = None,
    workers: Annotated[int, Option(metavar="N", min=1, help="Processes on this machine.")] = 1,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="The scheduler of a Dask cluster that shares the files.")
    ] = None,
    photo: predict.Photo = None,
    latitude: predict.Latitude = None,
    longitude: float | None = None,
    date: predict.Date = None,
    noise_snr: predict.NoiseSnr = None,
    noise_on: predict.NoiseOn = None,
    min_confidence: predict.MinConfidence = 0,
    device: predict.Device = None,
) -> None:
    """Analyse a season's recordings, and report the calls by site, hour and day."""
    options = predict.batch_options(photo, (latitude, longitude), date, (noise_snr, noise_on), min_confidence)
    from uaf.survey import Clock, survey

    clock = Clock(recorder_timezone, timezone, name_format)
    raise Exit(
        min(survey(paths, model, out, options, clock, workers=workers, cluster=cluster, device=device), 1)
    )


def review(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out folder of `uaf survey`.")],
    port: Annotated[int | None, Option(min=1, max=65535)] = None,
    browser: Annotated[bool, Option(help="Whether to open the page in your browser.")] = True,
    export: Annotated[
        Path | None, Option(metavar="OUT", help="Only write the reviewed calls here, as clips and for Raven.")
    ] = None,
) -> None:
    """Check and correct a survey's calls by ear, on a local page."""
    if export:
        from uaf.progress import say
        from uaf.survey import export_review

        say(f"Calls written to {export}: {export_review(folder, export)}.")
    else:
        from uaf.web.review import review

        review(folder, port, browser)

"""Many files to one output, which an interrupted run goes on with."""

import datetime
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from uaf.errors import InputError
from uaf.predict.export import WRITERS
from uaf.predict.identity import places
from uaf.predict.model import Location, Model
from uaf.predict.output import Output
from uaf.predict.result import Record, Result
from uaf.predict.writer import encoded
from uaf.progress import say, track
from uaf.signal.files import is_photo, is_sound, visible_files
from uaf.signal.noise import Noise


@dataclass(frozen=True)
class Options:
    """What decides the results, besides the model and the files."""

    photo: str | None = None
    noise: Noise | None = None
    location: Location | None = None
    min_confidence: float = 0
    date: datetime.date | None = None


def predict_paths(
    model: Model,
    paths: Iterable[str],
    form: str,
    out: Path | None,
    options: Options,
    analyse: Callable[[list[str]], Iterable[Record]] | None = None,
    dates: Mapping[str, datetime.date] | None = None,
) -> int:
    """Write each file's result to `out`, or else to standard output. Returns how many files failed.

    `analyse` gives the records of the files that are still to do, in place of `model.predict_many`, and
    checks the options itself. A file whose record has another `date` than in `dates` is done again.
    """
    if not analyse:
        model.check_options(options.noise, options.location, options.min_confidence, options.date)
    spec, writer = model.config.network, WRITERS[form](model.config)
    files = expand(paths, bool(spec.sound_streams), bool(spec.photo_stream) and options.photo is None)

    def run(todo: list[str], write: Callable[[Record], None]) -> int:
        records = analyse(todo) if analyse else map(Result.to_dict, model.predict_many(todo, **vars(options)))
        failed = 0
        for record in track(records, "Analysing", len(todo)) if out or not sys.stdout.isatty() else records:
            write(record)
            failed += record["status"] == "error"
            if out or form != "table":
                for message in filter(None, [record["error"], *record["notes"]]):
                    say(f"{record['file']}: {message}")
        return failed

    if writer.credit and not analyse and form != "table":
        say(writer.credit)
    if out is None:
        _print(writer.header())
        return run(files, lambda record: _print(writer.write(record)))
    given = {name: value for name, value in asdict(options).items() if value}
    with Output(out, writer, {"model": model.name, "format": form} | given) as output:
        todo = output.pending(files, dates)
        if len(todo) < len(files):
            say(f"{len(files) - len(todo)} of {len(files)} files are already in {out}.")
        if writer.version == 1:
            say(f"{out} keeps the columns of UAF 0.1, which do not say which events are unsure.")
        return run(todo, output.add)


def expand(paths: Iterable[str], sounds: bool, photos: bool) -> list[str]:
    """Each named file, and each recording or photo below each named folder, once.

    A folder that cannot be opened is listed as a file, so that it gets an `error` result.
    """

    def files(path: str) -> Iterator[str]:
        if not os.path.isdir(path):
            yield path
            return
        closed: list[OSError] = []
        inside = [
            each
            for each in visible_files(Path(path), closed.append)
            if (sounds and is_sound(each)) or (photos and is_photo(each))
        ]
        if not inside and not closed:
            raise InputError(f"{path} holds no {'recordings' if sounds else 'photos'}.")
        yield from map(os.fspath, [*inside, *(error.filename for error in closed)])

    found = [file for path in paths for file in files(path)]
    unique: dict[str, str] = {}
    for place, file in zip(places(found), found, strict=True):
        unique.setdefault(place, file)
    return list(unique.values())


def _print(text: str) -> None:
    sys.stdout.buffer.write(encoded(text))
    sys.stdout.buffer.flush()

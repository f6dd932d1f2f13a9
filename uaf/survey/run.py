"""`survey`: predict's batch run into a folder, then the tables and the report."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

from uaf.checkpoint.locate import Source, bundled_names, locate
from uaf.data.rows import listed
from uaf.data.surveyed import INDEX, Survey, is_survey
from uaf.errors import InputError
from uaf.locks import exclusive
from uaf.predict.batch import Options, expand, predict_paths
from uaf.predict.identity import places
from uaf.predict.model import open_source
from uaf.predict.result import Record
from uaf.progress import say
from uaf.signal.files import FileName
from uaf.survey.clock import Clock
from uaf.survey.gather import RESULTS, gather
from uaf.survey.metadata import read_metadata
from uaf.survey.report import REPORT, write_outputs
from uaf.survey.tables import TABLES
from uaf.survey.workers import Job, analyse, in_processes, on_cluster, one_thread

_LOCK = ".survey.lock"


def survey(
    paths: FileName | Iterable[FileName],
    model: FileName,
    out: FileName,
    options: Options | None = None,
    clock: Clock | None = None,
    *,
    workers: int = 1,
    cluster: str | None = None,
    device: str | None = None,
) -> int:
    """Analyse the recordings that `out` lacks, and write its report. Returns how many files failed.

    What `clock` leaves unset stays as in the last run.
    """
    if workers < 1 or (cluster and workers > 1):
        raise InputError("Give either a number of --workers, from 1, or a --cluster.")
    options, folder = options or Options(), Path(out).expanduser().resolve()
    earlier = Survey.read(folder) if is_survey(folder) else _new_survey(folder)
    clock = Clock(
        **earlier.clock | {name: text for name, text in asdict(clock or Clock()).items() if text is not None}
    )
    source = locate(model)
    loaded = open_source(source, device)
    loaded.check_inputs(True, options.photo is not None, options.noise)
    sites = _sites([paths] if isinstance(paths, str | os.PathLike) else paths)
    real = dict(zip(sites, places(sites), strict=True))
    stated = {file: read_metadata(file) for file in sites}
    starts, _ = clock.starts({real[file]: each["time"] for file, each in stated.items()}, strict=True)
    locations = {
        file: (place[0], place[1])
        for file, each in stated.items()
        if loaded.config.network.location_stream and (place := options.location or each["location"])
    }
    days = {file: starts[real[file]].date() for file in locations if real[file] in starts}
    dates = dict.fromkeys(locations, options.date) if options.date else days
    some_place = options.location or next(iter(locations.values()), None)
    loaded.check_options(options.noise, some_place, options.min_confidence, options.date)

    def job(file: str) -> Job:
        photo = options.photo and os.path.abspath(options.photo)
        given = replace(options, photo=photo, location=locations.get(file), date=dates.get(file))
        return Job(real[file], given, _portable(source), loaded.name, device, os.path.exists(file))

    def records(files: list[str]) -> Iterator[Record]:
        jobs = list(map(job, files))
        if cluster and jobs:
            found = on_cluster(jobs, cluster)
        elif workers > 1 and len(jobs) > 1:
            found = in_processes(loaded, jobs, min(workers, len(jobs)))
        else:
            found = (analyse(loaded, each) for each in jobs)
        for file, record in zip(files, found, strict=True):
            day = {"date": str(dates[file])} if file in dates else {}
            yield record | {"file": file, "site": sites[file], "metadata": stated[file]} | day

    folder.mkdir(parents=True, exist_ok=True)
    with exclusive(folder / _LOCK, f"Another survey is writing to {out}."), one_thread():
        if not is_survey(folder):
            earlier.write()
        failed = predict_paths(loaded, sites, "jsonl", folder / RESULTS, options, records, dates)
        result = gather(earlier, loaded, clock, options, {real[file]: site for file, site in sites.items()})
        result.write()
        write_outputs(result)
    for line in [*result.notes, _summary(result), f"The report is {Path(out, REPORT)}."]:
        say(line)
    return failed


def _new_survey(folder: Path) -> Survey:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: --out takes a folder.")
    ours = (INDEX,) if any(folder.glob(f".{RESULTS}.*")) else (INDEX, RESULTS, REPORT, *TABLES)
    if taken := [name for name in ours if (folder / name).exists()]:
        raise InputError(
            f"{folder} is not a survey, and its {listed(taken)} would be lost: choose another --out."
        )
    return Survey(folder)


def _sites(paths: Iterable[FileName]) -> dict[str, str]:
    """Each recording's first folder below the path given, or else the folder that it lies in."""
    found: dict[str, tuple[str, str]] = {}
    for path in map(str, map(Path, paths)):
        files = expand([path], sounds=True, photos=False)
        for place, file in zip(places(files), files, strict=True):
            below = Path(file).relative_to(path).parts[: None if os.path.isdir(file) else -1]
            site = below[0] if below else Path(os.path.abspath(file)).parent.name
            found.setdefault(place, (str(Path(file)), site))
    if not found:
        raise InputError("Give at least one recording or folder.")
    return dict(found.values())


def _portable(source: Source) -> str:
    """A name under which another process finds the same model."""
    if source.commit:
        return f"{source.name}@{source.commit}"
    bundled = source.name in bundled_names() and locate(source.name) == source
    return source.name if bundled else str(source.folder.resolve())


def _summary(result: Survey) -> str:
    sites = sorted({file.site for file in result.files})
    statuses = Counter(status for file in result.files for status in file.events["status"])
    minutes = sum(end - start for file in result.files for start, end in file.judged()) / 60
    return (
        f"Files: {len(result.files)}. Minutes judged: {minutes:,.1f}. "
        f"Events: {statuses.total()} ({statuses['unsure']} unsure). Sites: {listed(sites, 10)}."
    )

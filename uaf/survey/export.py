"""The reviewed calls for other tools: a clip of each, a manifest of the clips, and a Raven table."""

import os
import re
from itertools import groupby
from pathlib import Path

import numpy as np

from uaf.data.answers import AnswerLog
from uaf.data.reviewed import labelled_calls
from uaf.data.surveyed import Survey, replace_file
from uaf.errors import InputError
from uaf.predict.selections import RAVEN_COLUMNS, raven_row, tabbed
from uaf.predict.writer import sheet
from uaf.signal.decode import Clip, Recording
from uaf.signal.encode import write_audio

RAVEN, MANIFEST = "reviewed.selections.txt", "manifest.csv"
_LONGEST_NAME = 50


def export_review(folder: str | os.PathLike[str], out: str | os.PathLike[str]) -> int:
    """Write into a new or empty folder, which is itself `DATA`. Returns the number of calls."""
    survey, target = Survey.read(folder), Path(out).expanduser()
    calls = labelled_calls(survey, AnswerLog(survey.folder).standing().values())
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{out} is not an empty folder: choose another for the export.")
    paths = {call.recording: survey.locate(call.recording) for call in calls}
    manifest: list[list[object]] = [["file", "label", "site", "group", "source", "second in source"]]
    raven: list[list[object]] = [list(RAVEN_COLUMNS)]
    elapsed, several = 0.0, len({survey.by_id[id].site for id in paths}) > 1
    for id, some in groupby(calls, lambda call: call.recording):
        file, path = survey.by_id[id], paths[id]
        for call in some:
            recording, label = Recording(Clip(path, call.start, call.end)), call.label or ""
            samples = np.concatenate(list(recording.source_blocks()))
            name = f"clips/{_file_name(label)}/{len(raven):04}_{_file_name(path.stem)}.wav"
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            write_audio(target / name, samples, recording.source_rate, "pcm_s24le")
            manifest.append(
                [name, label, file.site, file.site if several else file.file, file.file, call.start]
            )
            span = {"start": call.start, "end": call.end, "label": label, "status": "reviewed"}
            raven.append(raven_row(len(raven), span, str(path), elapsed, recording.source_rate))
        elapsed += file.duration
    replace_file(target / MANIFEST, sheet(manifest, True))
    replace_file(target / RAVEN, tabbed(raven))
    return len(calls)


def _file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text)[:_LONGEST_NAME]

"""A reviewed survey as data: the calls that a person labelled, and none of the model's own guesses."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from uaf.data.answers import ANSWERS, Answer, AnswerLog
from uaf.data.columns import MissingColumn
from uaf.data.rows import Columns, Dataset, Row
from uaf.data.surveyed import Survey
from uaf.errors import InputError
from uaf.signal.decode import Clip

NOT_A_CALL = "not a call"
_NOT_RANDOM = "A review offers hard calls first, so a score on them need not hold for the whole survey."


def labelled_calls(survey: Survey, answers: Iterable[Answer]) -> list[Answer]:
    """By recording and time."""
    calls = [answer for answer in answers if answer.kind in ("call", "missed")]
    if not calls:
        raise InputError(
            f"No call in {survey.folder.name} has been reviewed as a real one: run `uaf review` on it."
        )
    return sorted(calls, key=lambda call: (call.file, call.key))


def add_reviewed(data: Dataset, folder: Path, columns: Columns, with_false_calls: bool = False) -> None:
    """Sites are the groups. With only one site, each recording is its own. False calls are `NOT_A_CALL`."""
    if columns != Columns():
        raise MissingColumn(f"{data.name} is a survey, so it has no columns to choose from.")
    survey = Survey.read(folder)
    answers = AnswerLog(survey.folder).standing().values()
    calls = labelled_calls(survey, answers)
    sites = {survey.by_id[call.recording].site for call in calls if call.recording in survey.by_id}
    data.sources[ANSWERS] = ""
    false_calls = [each for each in answers if each.kind == "not_a_call"]
    for call in calls + false_calls * with_false_calls:
        try:
            clip = Clip(survey.locate(call.recording), call.start, call.end)
        except InputError as error:
            data.problems.append(f"{_origin(call)}: {error}")
            continue
        file, label = survey.by_id[call.recording], call.label or NOT_A_CALL
        place = (file.location[0], file.location[1]) if file.location else None
        group = file.site if len(sites) > 1 else ""
        data.rows.append(Row(_origin(call), label, clip, location=place, group=group, site=file.site))
        if scientific := survey.wording.get(label, {}).get("scientific"):
            data.scientific[label] = scientific
    if not with_false_calls:
        data.left_out |= dict.fromkeys(map(_origin, false_calls), "reviewed as not a call")
    data.notes.append(_NOT_RANDOM)


def denied_labels(folder: Path) -> defaultdict[Clip, set[str]]:
    """The labels that the model gave each clip and a person took away."""
    survey, denied = Survey.read(folder), defaultdict[Clip, set[str]](set)
    for answer in AnswerLog(survey.folder).standing().values():
        if answer.kind != "skipped" and answer.predicted not in (None, answer.label):
            with suppress(InputError):  # `add_reviewed` names the recording
                denied[Clip(survey.locate(answer.recording), answer.start, answer.end)].add(
                    answer.predicted or ""
                )
    return denied


def _origin(answer: Answer) -> str:
    return f"{answer.file} at {answer.start:.2f} s"

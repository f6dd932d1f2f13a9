"""A folder with no manifest: its labels are the names of folders, or are in annotation tables."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from uaf.data.annotations import Marks, add_marks, read_marks
from uaf.data.columns import SPLITS, names_files
from uaf.data.finder import FileFinder, is_container
from uaf.data.predictions import PREDICTIONS, is_our_output, is_predictions, unchecked
from uaf.data.rows import FOLDERS, Columns, Dataset, Row, listed, loose
from uaf.data.table import Table
from uaf.errors import InputError
from uaf.signal.files import is_photo

_NO_RECORDING = "it names no file, and no recording is named like it"


class Tree:
    """`[split/]label/[group/]file`. Where the annotations name other labels, `[split/]group/file`."""

    def __init__(self, finder: FileFinder) -> None:
        self.finder = finder
        self.media = [path for path in finder.files if path in finder.sounds or is_photo(path)]
        folders = {path: self._folders(path) for path in self.media}
        second = {each[1].lower() in SPLITS for each in folders.values() if len(each) > 1}
        self._split_level = int(second == {True})
        self.labels = {loose(self.row(path).label) for path in self.media} - {""}

    def row(self, path: Path, labelled: bool = True) -> Row:
        """A file with what its folders say."""
        folders, split = self._folders(path), ""
        for level in {0, self._split_level}:
            if not split and len(folders) > level and folders[level].lower() in SPLITS:
                split = SPLITS[folders.pop(level).lower()]
        label, group, *_ = (*folders, "", "") if labelled else ("", *folders, "")
        return Row(self.finder.name(path), label, group=group, split=split).with_file(path)

    def agrees(self, marks: Marks) -> bool:
        """Whether a table leaves the label to its recordings' folders, or names the same one."""
        said = [(loose(row.label), loose(self.row(row.audio.path).label)) for row in marks.rows if row.audio]
        return not any(label for label, _ in said) or any(
            label == folder if folder else label in self.labels for label, folder in said
        )

    def _folders(self, path: Path) -> list[str]:
        inside = path.is_relative_to(self.finder.folder)
        parts = path.relative_to(self.finder.folder).parts[:-1] if inside else ()
        return [name for name in parts if not is_container(name)]


def add_annotation_tables(
    data: Dataset, tables: Sequence[Table], finder: FileFinder, columns: Columns
) -> None:
    """Tables that were given as DATA, and nothing else in their folder."""
    tree = Tree(finder)
    for table in tables:
        recording = finder.namesake(table.path)
        if not recording and not names_files(table, columns):
            raise InputError(f"{table.name} cannot be used: {_NO_RECORDING}.")
        marks = read_marks(table, recording, finder, columns)
        add_marks(data, marks, partial(tree.row, labelled=tree.agrees(marks)))


def add_tree(data: Dataset, tables: Sequence[Table], finder: FileFinder, columns: Columns) -> None:
    """Each recording by its marks if it has a table, or else whole by its folder."""
    tree = Tree(finder)
    every = _read_all(data, tables, tree, columns)
    others = [marks for marks in every if not tree.agrees(marks)]
    asked = columns.label and any(marks.sources[marks.name] for marks in others)
    labelled = not others or (not asked and _folders_are_labels(tree, every, others))
    if labelled and others:
        _report_other_labels(data, others)
        every = [marks for marks in every if tree.agrees(marks)]
    if tree.labels and all(marks.without_calls for marks in every):
        data.left_out |= {
            marks.name: "it marks nothing, and the labels are the folder names" for marks in every
        }
        every = []
    for marks in every:
        add_marks(data, marks, partial(tree.row, labelled=labelled))
    if labelled:
        annotated = {path for marks in every for path in marks.recordings}
        whole = [row for path in tree.media if path not in annotated and (row := tree.row(path)).label]
        data.rows += whole
        if whole or any(not row.label for marks in every for row in marks.rows):
            data.sources[FOLDERS] = ""


def _read_all(data: Dataset, tables: Sequence[Table], tree: Tree, columns: Columns) -> list[Marks]:
    """A detector's tables count only if they are named after recordings and nothing else has labels."""
    by_people, by_models = [], []
    for table in tables:
        try:
            recording = tree.finder.namesake(table.path)
        except InputError as error:
            if not is_predictions(table):
                data.problems.append(str(error))
                continue
            recording = None
        if is_predictions(table):
            data.left_out[table.name] = PREDICTIONS
            by_models += [(table, recording)] if recording and not is_our_output(table) else []
        elif recording or names_files(table, columns):
            by_people.append((table, recording))
        else:
            data.left_out[table.name] = _NO_RECORDING
    if by_models and not tree.labels and not any(table.rows for table, _ in by_people):
        by_people += by_models
        for table, _ in by_models:
            del data.left_out[table.name]
        data.notes.append(unchecked(table for table, _ in by_models))
    return [read_marks(table, recording, tree.finder, columns) for table, recording in by_people]


def _folders_are_labels(tree: Tree, every: Sequence[Marks], others: Sequence[Marks]) -> bool:
    """Most recordings decide, and a single one never does."""
    against = {path for marks in others for path in marks.recordings}
    silent = {path for marks in every for path in marks.without_calls}
    rest = sum(bool(tree.row(path).label) for path in tree.finder.sounds.keys() - against - silent)
    return len(tree.labels) > 1 and rest > 0 and (len(against) == 1 or len(against) < rest)


def _report_other_labels(data: Dataset, others: Sequence[Marks]) -> None:
    marked = listed(sorted({row.label for marks in others for row in marks.rows} - {""}))
    reason = f"the marks ({marked}) differ from the folder names, which label most recordings"
    if len({path for marks in others for path in marks.recordings}) == 1:
        data.left_out |= {marks.name: reason for marks in others}
        return
    data.problems += [
        f"{marks.name}: {reason}. If the folders are not labels, move the recordings without marks away, or "
        "list the others in a manifest."
        for marks in others
    ]

"""Every row and file of a data set is used as meant, or named with the reason."""

import datetime
import shutil
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import write_photo, write_wav
from uaf import InputError
from uaf.data import Columns, read_data
from uaf.data.audit import audit, refuse_problems, require_trainable
from uaf.data.splits import development_rows, group_folds

RATE = 2_000
RAVEN = "Selection|View|Channel|Begin Time (s)|End Time (s)"
FOLDERS = ("calm/a.wav", "calm/b.wav", "loud/c.wav", "loud/d.wav")
WHOLE = [(name, 0, None, name[:4]) for name in FOLDERS]


def make(folder, *sounds):
    for name in sounds:
        write_wav(folder / name, np.random.default_rng(list(name.encode())).uniform(-1, 1, 20 * RATE), RATE)
    return folder


def write(path, *lines, encoding="utf-8"):
    """A `|` stands for a tab."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines).replace("|", "\t"), encoding=encoding)
    return path


def calls(data, folder):
    return sorted(
        (row.audio.path.relative_to(folder).as_posix(), row.audio.start, row.audio.end, row.label)
        for row in data.rows
    )


def said(data):
    return "\n".join([*data.problems, *data.notes])


def export(folder, name, files):
    """What `uaf predict` writes, had it called every recording 'loud'."""
    import uaf
    from uaf.predict.export import WRITERS

    model = uaf.load("pig-valence")
    record = model.predict(write_wav(folder / ".silence.wav", np.zeros(16_000), 16_000)).to_dict()
    event = {"start": 3.0, "end": 4.0, "label": "loud", "confidence": 0.9, "status": "ok"}
    present = {
        "label": "loud",
        "scientific_name": None,
        "confidence": 0.9,
        "events": 1,
        "first": 3,
        "last": 4,
    }
    record |= {"status": "ok", "label": "loud", "confidence": 0.9, "duration": 20.0}
    writer = WRITERS[name](model.config)
    lines = (writer.write(record | {"file": file, "events": [event], "present": [present]}) for file in files)
    return writer.header() + "".join(lines)


def test_our_own_results_never_become_the_labels(tmp_path):
    from uaf.predict.export import WRITERS

    make(tmp_path, *FOLDERS)
    for name, writer in WRITERS.items():
        (tmp_path / f"{name}{writer.suffix}").write_text(export(tmp_path, name, FOLDERS), encoding="utf-8")
    shutil.copy(tmp_path / "counts.csv", tmp_path / "calm")
    write(tmp_path / "calm/a.txt", "3|4|calm")
    write(tmp_path / "calm/.a.txt.journal", "{}")
    data = read_data(tmp_path)
    assert calls(data, tmp_path) == WHOLE and not data.problems
    assert set(data.left_out) == {
        "calm/a.txt",
        "calm/counts.csv",
        *(name + writer.suffix for name, writer in WRITERS.items()),
    }
    assert "predictions are not labels" in data.left_out["csv.csv"]


def test_birdnets_results_never_replace_peoples_labels(tmp_path):
    make(tmp_path, *FOLDERS)
    write(tmp_path / "all.csv", "Start (s),End (s),Common name,Confidence,File", "0,3,Wren,0.8,calm/a.wav")
    write(tmp_path / "calm/b.BirdNET.results.txt", "0|3|Wren|0.81")
    for name, rows in (("c", ["1|Spectrogram 1|1|0|3|Wren|0.8"]), ("d", [])):
        write(tmp_path / f"loud/{name}.BirdNET.selection.table.txt", f"{RAVEN}|Common Name|Confidence", *rows)
    data = read_data(tmp_path)
    assert calls(data, tmp_path) == WHOLE and len(data.left_out) == 4 and not data.without_calls


def test_results_are_labels_only_when_given_as_data(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path, "audio/a.wav", "audio/b.wav"))
    for name, table in (("events", "events.csv"), ("raven", "out/season.txt")):
        write(tmp_path / table, export(tmp_path, name, ["audio/a.wav", "audio/b.wav"]))
        data = read_data(tmp_path / table)
        assert [(row.name, row.label) for row in data.rows] == [
            ("a.wav at 3 s", "loud"),
            ("b.wav at 3 s", "loud"),
        ]
        assert all(row.audio.channel is None for row in data.rows) and "model's predictions" in said(data)
    with pytest.raises(InputError, match=r"(?s)no labelled recordings.*give the table itself.*events\.csv"):
        read_data(tmp_path)


def test_peoples_own_ratings_are_not_predictions(tmp_path):
    write(make(tmp_path, "a.wav") / "calls.csv", "file,label,confidence,score", "a.wav,calm,3,2.5")
    assert read_data(tmp_path).labels == ["calm"]


def test_the_summary_says_where_the_labels_came_from(tmp_path, capsys):
    refuse_problems(audit(read_data(make(tmp_path, *FOLDERS))), False)
    assert "4 rows, 2 labels, from the folder names" in capsys.readouterr().err
    write(tmp_path / "mine.csv", "file,Species", "calm/a.wav,pig", "loud/c.wav,cow")
    require_trainable(audit(read_data(tmp_path)))
    printed = capsys.readouterr().err
    assert "from the column 'Species' of mine.csv" in printed and "calm/b.wav, loud/d.wav" in printed


def test_one_stray_label_track_leaves_the_folder_labels_alone(tmp_path):
    write(make(tmp_path, *FOLDERS, "calm/e.wav") / "calm/e.txt", "1|2|listen again")
    data = read_data(tmp_path)
    assert calls(data, tmp_path) == sorted([*WHOLE, ("calm/e.wav", 0, None, "calm")]) and not data.problems
    assert "listen again" in data.left_out["calm/e.txt"]
    with pytest.raises(InputError, match="no columns to choose from"):
        read_data(tmp_path, Columns("valence"))
    write(tmp_path / "loud/c.txt", "1|2|squeal")
    assert [problem.split(":")[0] for problem in read_data(tmp_path).problems] == ["calm/e.txt", "loud/c.txt"]
    write(tmp_path / "loud/d.txt", "1|2|squeal")
    data = read_data(tmp_path)
    assert [row.group for row in data.rows] == ["calm", "loud", "loud"]
    assert set(data.left_out) == {"calm/a.wav", "calm/b.wav"}


def test_boxes_without_text_take_their_folders_label(tmp_path):
    make(tmp_path, *FOLDERS)
    write(tmp_path / "calm/a.Table.1.selections.txt", RAVEN, "1|Spectrogram 1|1|1|2")
    write(tmp_path / "loud/c.txt", "5|6|")
    write(tmp_path / "loud/d.Table.1.selections.txt", RAVEN)
    data = audit(read_data(tmp_path))
    assert calls(data, tmp_path) == [("calm/a.wav", 1, 2, "calm"), WHOLE[1], ("loud/c.wav", 5, 6, "loud")]
    assert data.without_calls == [tmp_path / "loud/d.wav"] and "loud/d.wav" in said(data)


@pytest.mark.parametrize(
    ("sound", "table"),
    [
        ("{}/audio/a.wav", "{}/tables/a.txt"),
        ("audio/{}/a.wav", "tables/{}/a.txt"),
        ("{}/a.WAV", "{}/A_labels.txt"),
    ],
)
def test_tables_find_the_recordings_that_they_are_named_after(tmp_path, sound, table):
    make(tmp_path, sound.format("north"), sound.format("south"))
    for site, label in (("north", "calm"), ("south", "loud"), ("west", "lost")):
        write(tmp_path / table.format(site), f"1|2|{label}")
    data = read_data(tmp_path)
    assert calls(data, tmp_path) == [
        (sound.format("north"), 1, 2, "calm"),
        (sound.format("south"), 1, 2, "loud"),
    ]
    assert [row.group for row in data.rows] == ["north", "south"] and list(data.left_out) == [
        table.format("west")
    ]


def test_folders_for_kinds_of_file_and_for_splits_are_not_labels_or_groups(tmp_path):
    data = read_data(make(tmp_path, "audio/calm/train/a.wav", "audio/loud/test/Max/b.wav"))
    assert [(row.label, row.split, row.group) for row in data.rows] == [
        ("calm", "train", ""),
        ("loud", "test", "Max"),
    ]


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        ("Begin File|File Offset (s)", "B.WAV|3", "day1/b.wav"),
        ("Begin File|File Offset (s)", "c.wav|3", "day1/c.flac"),
        ("Begin File|File Offset (s)", "d.wav|3", "day2/d.wav"),
        ("Begin Path|File Offset (s)", r"C:\rec\day2\b.wav|3", "day2/b.wav"),
        ("Begin Path|File Offset (s)", r"C:\rec\b.wav|3", "was not found"),
        ("Begin Path|File Offset (s)", r"C:\rec\day2\c.wav|3", "was not found"),
        ("Begin File|File Offset (s)", "gone.wav|3", "gone.wav was not found"),
        ("Begin File|File Offset (s)", "|3", "no file is named"),
        ("Begin File|Notes", "b.wav|", "add the column File Offset (s)"),
        ("Notes|File Offset (s)", "|3", "add the column Begin File"),
    ],
)
def test_a_raven_table_over_several_files_never_cuts_from_another_recording(
    tmp_path, columns, cells, expected
):
    make(tmp_path, "day1/a.wav", "day1/b.wav", "day1/c.flac", "day2/b.wav", "day2/d.wav")
    first = r"C:\rec\day1\a.wav" if "Path" in columns else "a.wav"
    rows = [f"1|Spectrogram 1|1|1|2|calm|{first}|1", f"2|Spectrogram 1|1|23|24|loud|{cells}"]
    write(tmp_path / "day1/a.Table.1.selections.txt", f"{RAVEN}|Annotation|{columns}", *rows)
    data = read_data(tmp_path, Columns(label="Annotation"))
    if expected.startswith("day"):
        assert calls(data, tmp_path) == [("day1/a.wav", 1, 2, "calm"), (expected, 3, 4, "loud")]
    else:
        assert calls(data, tmp_path) == [("day1/a.wav", 1, 2, "calm")]
        assert len(data.problems) == 1 and "row 3: " in data.problems[0] and expected in data.problems[0]


def test_a_raven_table_under_its_own_name_whose_numbers_restart(tmp_path):
    make(tmp_path, "a.wav", "b.wav")
    rows = [
        f"{number}|{view} 1|1|{number}|{number + 1}|{label}|{file}"
        for file, label in (("a.wav", "calm"), ("b.wav", "loud"))
        for number in (1, 2)
        for view in ("Waveform", "Spectrogram")
    ]
    write(tmp_path / "season.txt", f"{RAVEN}|Annotation|Begin File", *rows)
    expected = [
        (file, n, n + 1, label) for file, label in (("a.wav", "calm"), ("b.wav", "loud")) for n in (1, 2)
    ]
    assert (
        calls(read_data(tmp_path), tmp_path)
        == calls(read_data(tmp_path / "season.txt"), tmp_path)
        == expected
    )


def test_a_manifest_gives_each_mark_of_a_shared_table_its_own_animal(tmp_path):
    rows = ["1|S|1|1|2|faint|a.wav|1", "2|S|1|23|24|clear|b.wav|3"]
    write(make(tmp_path, "a.wav", "b.wav") / "s.txt", f"{RAVEN}|Annotation|Begin File|File Offset (s)", *rows)
    write(
        tmp_path / "manifest.csv",
        "file,annotations,animal,mood",
        "a.wav,s.txt,Max,calm",
        "b.wav,s.txt,Zoë,loud",
    )
    assert [(row.name, row.group, row.label) for row in read_data(tmp_path, Columns("mood")).rows] == [
        ("a.wav at 1 s", "Max", "calm"),
        ("b.wav at 3 s", "Zoë", "loud"),
    ]


def test_a_copied_folder_reads_its_own_recordings(tmp_path):
    row = f"1|S|1|1|2|calm|{make(tmp_path, 'old/pen/a.wav') / 'old/pen/a.wav'}"
    write(tmp_path / "old/pen/a.txt", f"{RAVEN}|Annotation|Begin Path", row)
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    assert calls(read_data(tmp_path / "new"), tmp_path) == [("new/pen/a.wav", 1, 2, "calm")]
    write(tmp_path / "new/pen/a.txt", f"{RAVEN}|Annotation|Begin Path", r"1|S|1|1|2|calm|E:\card\a.wav")
    assert calls(read_data(tmp_path / "new"), tmp_path) == [("new/pen/a.wav", 1, 2, "calm")]


def test_ravens_channel_is_read_and_the_mix_is_still_recognised(tmp_path):
    both = np.random.default_rng(0).uniform(-1, 1, (5 * RATE, 2))
    write_wav(tmp_path / "barn.wav", both, RATE)
    write_wav(tmp_path / "right.wav", both[:, 1], RATE)
    write(tmp_path / "barn.txt", f"{RAVEN}|Annotation", "1|S|1|1|2|calm", "2|S|2|1|2|loud", "3|S|3|3|4|loud")
    write(tmp_path / "plain.csv", "file,label,start,end", "barn.wav,x,1,2", "right.wav,x,1,2")
    mix, right = (row.fingerprints[0] for row in audit(read_data(tmp_path / "plain.csv")).rows)
    data = audit(read_data(tmp_path / "barn.txt"))
    assert data.rows[1].fingerprints == (right, mix) and data.rows[0].fingerprints[0] not in (right, mix)
    assert "row 4: barn.wav has no channel 3" in said(data)


def test_a_remark_is_never_the_label_and_a_named_column_must_exist(tmp_path):
    table = make(tmp_path, "a.wav") / "a.txt"
    write(table, f"{RAVEN}|Annotation|Species|Tag", "1|S|1|1|2|faint|wren|Max", "2|S|1|3|4|a car||Max")
    data = read_data(tmp_path, Columns(group="tag"))
    assert [(row.label, row.group) for row in data.rows] == [("wren", "Max")]
    assert data.problems == ["a.txt row 3: the label is empty."]
    with pytest.raises(InputError, match=r"no column 'Teg'; it has Selection, .*Species, Tag"):
        read_data(tmp_path, Columns(group="Teg"))
    for header, row in (("Annotation|Species", "faint|"), ("Tag 1", "wren"), ("Tag 1", "7")):
        write(table, f"{RAVEN}|{header}", f"1|S|1|1|2|{row}")
        data = read_data(tmp_path)
        assert not data.rows and f"{header.replace('|', ', ')} with --label-column" in data.problems[0]
    assert read_data(tmp_path, Columns("Tag 1")).labels == ["7"]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.txt", ["Start|End|Label", "1|2|calm", "3|4|loud"]),
        ("a.txt", ["von|bis|was", "1|2|calm", "3|4|loud"]),
        ("a.txt", ['"1"|"2"|"calm"', '"3"|"4"|"loud"']),
        ("a.txt", ["1|2|calm|0.91", "3|4|loud|0.55"]),
        ("a.wav.csv", ["onset_s,offset_s,label", "1,2,calm", "3,4,loud"]),
        ("a.csv", ["start_ms;duration_ms;class", "1000;1000;calm", "3000;1000;loud"]),
    ],
)
def test_a_table_beside_its_recording(tmp_path, name, lines):
    write(make(tmp_path, "a.wav") / name, *lines)
    data = read_data(tmp_path)
    assert calls(data, tmp_path) == [("a.wav", 1, 2, "calm"), ("a.wav", 3, 4, "loud")] and not data.problems


def test_a_mark_is_not_mistaken_for_a_header_or_a_score(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path, "audio/a.wav"))
    write(tmp_path / "labels/a.txt", "1|2|sound", "3|4|2.1")
    assert calls(read_data("."), ".") == [("audio/a.wav", 1, 2, "sound"), ("audio/a.wav", 3, 4, "2.1")]


def test_a_table_without_rows_or_labels_does_not_hide_the_others(tmp_path):
    write(make(tmp_path, *FOLDERS) / "blank.csv", "file,label")
    assert calls(read_data(tmp_path), tmp_path) == WHOLE
    write(tmp_path / "gear.csv", "file,recorder", "calm/a.wav,phone")
    with pytest.raises(InputError, match="has no column 'mood'"):
        read_data(tmp_path, Columns("mood"))
    write(tmp_path / "moods.csv", "file,mood", "calm/a.wav,sleepy")
    data = read_data(tmp_path, Columns("mood"))
    assert data.labels == ["sleepy"] and "no column 'mood'" in data.left_out["gear.csv"]


def test_a_bad_mark_costs_only_its_own_row(tmp_path):
    write(make(tmp_path, "a.wav", "b.wav") / "a.txt", "1|2|calm", "3|3|loud", "4|5|", "6|7|loud?", "8|9|loud")
    write(tmp_path / "b.TextGrid", 'File type = "ooTextFile"')
    data = read_data(tmp_path)
    assert calls(data, tmp_path) == [("a.wav", 1, 2, "calm"), ("a.wav", 8, 9, "loud")]
    assert [problem[:28] for problem in data.problems] == [
        "a.txt row 2: it marks a poin",
        "a.txt row 3: the label is em",
    ]
    assert "unsure" in data.left_out["a.txt row 4"] and "save it as CSV" in data.left_out["b.TextGrid"]


@pytest.mark.parametrize(
    "notes",
    [
        ('"far', "", "", ""),
        ('"far', "", 'a 5"', ""),
        ('"far" off', "", "", '"'),
        ('"wind,\nrain, cars, a dog"', "", "", ""),
    ],
)
def test_a_quotation_mark_swallows_no_rows(tmp_path, notes):
    rows = [f"{name},{note},{name[:4]}" for name, note in zip(FOLDERS, notes, strict=True)]
    data = read_data(write(make(tmp_path, *FOLDERS) / "m.csv", "file,note,label", *rows))
    assert calls(data, tmp_path) == WHOLE and not data.problems


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("start_sec,end_sec", "1.5,3"),
        ("Start (sec),End (sec)", "1.5,3"),
        ("call_start_ms,call_end_ms", "1500,3000"),
        ("offset,duration", "1.5,1.5"),
        ("start_sample,end_sample,tmin,tmax", "3000,6000,1.5,3"),
    ],
)
def test_times_under_other_names(tmp_path, header, cells):
    write(make(tmp_path, "a.wav") / "m.csv", f"file,label,{header}", f"a.wav,calm,{cells}")
    assert calls(read_data(tmp_path), tmp_path) == [("a.wav", 1.5, 3, "calm")]


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("start,end", "1,800", "ends at 800 s, but a.wav is only 20.00 s long"),
        ("start,end", "-0:01,2", "cannot be negative"),
        ("start,end", '0.5,"1,202"', "'1,202' is ambiguous"),
        ("start,end", "1,5,2,5", "more cells than the header"),
        ("start_sample,end_sample", "1,9", "give it in seconds"),
    ],
)
def test_times_that_cannot_be_meant(tmp_path, header, cells, message):
    write(make(tmp_path, "a.wav") / "m.csv", f"file,label,{header}", f"a.wav,calm,{cells}")
    data = audit(read_data(tmp_path))
    assert not data.rows and data.problems[0].startswith("m.csv row 2: ") and message in data.problems[0]


def test_a_recording_that_was_cut_short_is_a_problem(tmp_path):
    cut = make(tmp_path, *FOLDERS) / "calm/a.wav"
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 20])
    data = audit(read_data(tmp_path))
    assert calls(data, tmp_path) == WHOLE[1:] and "calm/a.wav: a.wav is not whole" in data.problems[0]


def test_every_sheet_of_a_workbook_with_times_as_excel_shows_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Recorded by the gate"])
    for title, file, shown, end in (("May", "a.wav", "h:mm", (0, 5)), ("June", "b.wav", "mm:ss", (0, 0, 5))):
        sheet = book.create_sheet(title)
        sheet.append(["file", "label", "start", "end"])
        sheet.append([file, "calm", 1, datetime.time(*end)])
        sheet.append([file, "#N/A", 6, 7])
        sheet["D2"].number_format = shown
    book.save(make(tmp_path, "a.wav", "b.wav") / "m.xlsx")
    data = read_data(tmp_path / "m.xlsx")
    assert calls(data, tmp_path) == [("a.wav", 1, 5, "calm"), ("b.wav", 1, 5, "calm")]
    assert "m.xlsx sheet 'June' row 3: the label is empty." in data.problems and "sheet 'Sheet'" in said(data)


@pytest.mark.parametrize(
    ("typed", "local", "expected"),
    [
        ([r"C:\data\cat\1.wav"], ["dog/1.wav"], []),
        ([r"C:\data\cat\1.wav", r"C:\data\dog\1.wav"], ["dog/1.wav"], ["dog/1.wav"]),
        ([r"C:\north\cat\1.wav", r"C:\south\cat\1.wav"], ["south/cat/1.wav"], ["south/cat/1.wav"]),
        ([r"C:\cat\1.wav", r"C:\dog\1.wav"], ["1.wav"], []),
        (["/mnt/rec/1.wav", "/mnt/rec/2.wav"], ["audio/1.wav", "2.wav"], ["audio/1.wav", "2.wav"]),
        ([r"D:\2024\cat\1.wav"], ["raw/cat/1.wav", "raw/dog/1.wav"], ["raw/cat/1.wav"]),
    ],
)
def test_another_machines_paths(tmp_path, typed, local, expected):
    data = read_data(write(make(tmp_path, *local) / "m.csv", "file,label", *(f"{each},x" for each in typed)))
    assert [row.audio.path for row in data.rows] == [tmp_path / name for name in expected]
    assert len(data.problems) == len(typed) - len(expected)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1251", ["визг", "лай"]),
        ("cp1250", ["głód", "spokój"]),
        ("cp1252", ["calma", "gruñido"]),
        ("gbk", ["平静", "饥饿"]),
        ("shift_jis", ["安心", "空腹"]),
        ("utf-8", ["うなり", "悲鳴"]),
    ],
)
def test_text_that_is_not_unicode_is_read_and_remarked_on(tmp_path, encoding, labels):
    rows = [f"{name},{labels[index % 2]}" for index, name in enumerate(FOLDERS)]
    data = read_data(write(make(tmp_path, *FOLDERS) / "m.csv", "file,label", *rows, encoding=encoding))
    assert data.labels == labels and ("save it as UTF-8" in said(data)) == (encoding != "utf-8")


def test_parquet_in_a_folder_with_brackets(tmp_path):
    import pyarrow
    import pyarrow.parquet

    sound = (make(tmp_path, "a.wav") / "a.wav").read_bytes()
    (folder := tmp_path / "calls [2024]").mkdir()
    table = {"audio": [{"bytes": sound, "path": "a.wav"}], "label": ["calm"], "confidence": [0.5]}
    pyarrow.parquet.write_table(pyarrow.table(table), folder / "part [1].parquet")
    assert [(row.audio.path.read_bytes(), row.label) for row in read_data(folder).rows] == [(sound, "calm")]


def test_one_recording_is_not_blamed_on_the_animals(tmp_path):
    write(make(tmp_path, "a.wav") / "a.txt", "1|2|calm", "3|4|loud")
    with pytest.raises(InputError, match=r"from one recording.*add more recordings"):
        require_trainable(audit(read_data(tmp_path)))


def test_a_shared_photo_stays_in_one_fold_and_one_split(tmp_path):
    for number in range(6):
        write_photo(tmp_path / f"{number}.png", "hungry", np.random.default_rng(number))
    rows = [f"a.wav,{n / 2},{n / 2 + 0.5},{'ab'[n % 2]},g{n},{n % 6}.png" for n in range(30)]
    data = audit(
        read_data(write(make(tmp_path, "a.wav") / "m.csv", "file,start,end,label,group,photo", *rows))
    )
    assert len(data.rows) == 30 and len({row.photo for row in data.rows} - {None}) == 6
    kept = development_rows(data.rows)
    tested = [index for index, row in enumerate(data.rows) if row not in kept]
    for held in [tested, *group_folds(data.rows, 5)]:
        rest = {row.photo for index, row in enumerate(data.rows) if index not in held}
        assert held and {data.rows[index].photo for index in held} & rest <= {None}


FAULTS = ["", "", "", "no label", "point", "words", "past the end", "repeat", "quote", "no file"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from(["manifest", "season", "raven", "audacity"]),
    st.lists(st.lists(st.sampled_from(FAULTS), max_size=4), min_size=1, max_size=3),
    st.sets(st.sampled_from(["extra.wav", "notes.txt", "old.xls", "x.wac", "results.csv", "lost.txt"])),
)
def test_what_goes_in_is_used_or_reported(form, recordings, strays):
    tables, meant, faulty = {}, {}, set()
    sounds = [f"day{number}/rec.wav" for number in range(len(recordings))]
    for number, (sound, faults) in enumerate(zip(sounds, recordings, strict=True)):
        name = {"manifest": "calls.tsv", "season": "season.txt"}.get(form, f"day{number}/rec.txt")
        header = {
            "manifest": "file|start|end|label|note",
            "season": f"{RAVEN}|Annotation|Notes|Begin Path|File Offset (s)",
            "raven": f"{RAVEN}|Annotation|Notes",
        }
        lines = tables.setdefault(name, [header[form]] if form in header else [])
        for index, fault in enumerate(["", *faults]):
            start = 0 if fault == "repeat" else index
            end = {"point": start, "past the end": 800}.get(fault, start + 1)
            label, note = "" if fault == "no label" else "ab"[start % 2], '"far' * (fault == "quote")
            if fault == "no file" and form not in ("manifest", "season"):
                fault = ""
            file, shift = "day9/rec.wav" if fault == "no file" else sound, 20 * number * (form == "season")
            times = "soon|late" if fault == "words" else f"{start + shift}|{end + shift}"
            if form == "audacity" and fault == "words":
                times = f"{start}|late" if index == 1 else f"{start}|{start}"
            box = f"{len(lines)}|Spectrogram 1|1|{times}|{label}|{note}"
            forms = {
                "manifest": f"{file}|{times}|{label}|{note}",
                "season": f"{box}|{file}|{start}",
                "raven": box,
            }
            lines.append(forms.get(form, f"{times}|{label}"))
            if fault in ("", "quote"):
                meant[f"{name} row {len(lines)}"] = (sound, start, end, label)
            else:
                faulty.add(f"{name} row {len(lines)}")
    content = {"results.csv": ["file,label,confidence", f"{sounds[0]},z,0.5"], "lost.txt": ["1|2|z"]}
    with tempfile.TemporaryDirectory() as scratch:
        folder = make(Path(scratch), *sounds, *strays & {"extra.wav"})
        for name, lines in (
            tables | {name: content.get(name, ["a b"]) for name in strays - {"extra.wav"}}
        ).items():
            write(folder / name, *lines)
        data = audit(read_data(folder))
    assert {row.origin for row in data.rows} == set(meant) and calls(data, folder) == sorted(meant.values())
    reported = [*(problem.split(": ")[0] for problem in data.problems), *data.left_out]
    assert sorted(reported) == sorted(faulty | strays) and all(name in said(data) for name in reported)

"""Data as people save it, and the checks before training."""

import shutil

import numpy as np
import openpyxl
import pytest

from tests.helpers import DATA, bleat, needs_data, write_table, write_wav
from uaf import InputError
from uaf.data import Columns, read_data
from uaf.data.audit import audit, require_trainable
from uaf.data.layouts import soundwel_group

CLEAN = "file,label,group,start,end\nday 1/é.wav,Käse,Zoë,0.1,0.2\nday 1/b.wav,calm,Max,,\n"
VARIANTS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("0.", "0,").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").replace("/", "\\").encode("cp1252"),
    "a BOM, a title and blank rows": ("Goat calls, spring\n\n" + CLEAN.replace("\n", "\n,,,,\n\n")).encode(
        "utf-8-sig"
    ),
    "other headers": CLEAN.replace(
        "file,label,group,start,end", " File Name , CLASS,Animal ID,Start (s),End (s)"
    ).encode(),
    "another machine's paths": CLEAN.replace("day 1/", "C:\\Users\\me\\day 1\\").encode(),
    "another letter case": CLEAN.replace("day 1/b.wav", "Day 1/B.WAV").encode(),
    "clock times": CLEAN.replace("0.1,0.2", "0:00.1,00:00:00.2").encode(),
}


def essentials(data):
    assert not data.problems
    return [(row.audio, row.label, row.group) for row in data.rows]


def sounds(folder, *names):
    for name in names:
        write_wav(folder / name, bleat("hungry", np.random.default_rng(list(name.encode()))), 16_000)


@pytest.fixture
def clean(tmp_path):
    sounds(tmp_path, "day 1/é.wav", "day 1/b.wav")
    (tmp_path / "clean.csv").write_text(CLEAN, encoding="utf-8")
    return essentials(read_data(tmp_path / "clean.csv"))


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_manifest_as_people_save_it(tmp_path, clean, variant):
    (tmp_path / "saved.csv").write_bytes(VARIANTS[variant])
    assert essentials(read_data(tmp_path / "saved.csv")) == clean


def test_a_workbook_with_named_columns(tmp_path, clean):
    book = openpyxl.Workbook()
    for row in (
        ["My goats"],
        [],
        ["file", "mood", "ear tag", "start", "end"],
        ["day 1/é.wav", "Käse", "Zoë", 0.1, 0.2],
        ["day 1/b.wav", "calm", "Max"],
    ):
        book.active.append(row)
    book.save(tmp_path / "goats.xlsx")
    assert essentials(read_data(tmp_path / "goats.xlsx", Columns("Mood", "Ear tag"))) == clean
    with pytest.raises(InputError, match="no label column: name one of file, mood"):
        read_data(tmp_path / "goats.xlsx")


def test_every_problem_is_reported_at_once_with_its_row(tmp_path):
    sounds(tmp_path, "a.wav", "b.wav", "c.wav", "dog/1.wav")
    shutil.copy(tmp_path / "a.wav", tmp_path / "copy.wav")
    (tmp_path / "text.wav").write_text("words " * 40)
    (tmp_path / "m.csv").write_text(
        "file,label,group,split\na.wav,calm,g1,train\ncat/1.wav,calm,g2,train\ntext.wav,calm,g2,train\n"
        "copy.wav,calm,g3,test\nb.wav,Calm ,g1,test\nc.wav,,g4,train\n"
    )
    data = audit(read_data(tmp_path / "m.csv"))
    with pytest.raises(InputError) as refusal:
        require_trainable(data)
    for expected in (
        "row 3: cat/1.wav was not found",
        "row 4: text.wav is not an audio",
        "row 5: copy.wav duplicates m.csv row 2",
        "row 6: 'g1' is in the test split",
        "row 7: the label is empty",
        "only one class",
    ):
        assert expected in str(refusal.value)
    assert "'Calm' (m.csv row 6) differs from 'calm'" in data.notes[0]


def test_a_folder_for_each_label_ignores_strays(tmp_path):
    sounds(tmp_path, "calm/a.wav", "loud/b.wav", "stray.wav", ".git/c.wav", "__MACOSX/calm/a.wav")
    (tmp_path / "notes.txt").write_text("recorded in May")
    data = audit(read_data(tmp_path))
    assert data.labels == ["calm", "loud"] and not data.grouped and "will flatter" in data.notes[-1]


def test_annotations_pick_calls_from_long_recordings(tmp_path):
    for name in ("barn.wav", "field.wav"):
        write_wav(tmp_path / name, np.random.default_rng(len(name)).uniform(-1, 1, 80_000), 16_000)
    (tmp_path / "barn.Table.1.selections.txt").write_text(
        "Selection\tView\tBegin Time (s)\tEnd Time (s)\tAnnotation\n"
        "1\tWaveform 1\t1\t2\tcalm\n1\tSpectrogram 1\t1\t2\tcalm\n"
    )
    (tmp_path / "field.txt").write_text("0,5\t1,5\tloud\n\\\t100\t900\n3.0\t4.0\tcalm\n")
    data = audit(read_data(tmp_path))
    assert [(row.name, row.label) for row in data.rows] == [
        ("barn.wav at 1 s", "calm"),
        ("field.wav at 0.5 s", "loud"),
        ("field.wav at 3 s", "calm"),
    ]
    assert len({row.group for row in data.rows}) == 2
    write_table(
        tmp_path / "manifest.csv", [{"file": "field.wav", "annotations": "field.txt", "animal": "Max"}]
    )
    assert [row.group for row in read_data(tmp_path).rows] == ["Max", "Max"]


def test_parquet_on_disk_and_on_the_hub(goats, tmp_path, hub, monkeypatch):
    monkeypatch.chdir(tmp_path)
    import datasets

    files = sorted(goats.glob("*/*/0.wav"))
    columns = {
        "audio": [{"bytes": f.read_bytes(), "path": f.name} for f in files],
        "label": [int(f.parts[-3] == "hungry") for f in files],
    }
    stored = datasets.Dataset.from_dict(columns | {"animal": [f.parts[-2] for f in files]})
    stored = stored.cast_column("audio", datasets.Audio(decode=False)).cast_column(
        "label", datasets.ClassLabel(names=["content", "hungry"])
    )
    stored.to_parquet(tmp_path / "train.parquet")
    hub.add(
        "tests/goats",
        {"data/train-00000-of-00001.parquet": (tmp_path / "train.parquet").read_bytes()},
        "dataset",
    )
    for source in (tmp_path / "train.parquet", "tests/goats"):
        found = [(row.audio.path.read_bytes(), row.label, row.group) for row in read_data(source).rows]
        assert found == [(f.read_bytes(), *f.parts[-3:-1]) for f in files]


def test_dogbark_has_the_papers_split(tmp_path):
    dogs = {"Mac": "test", "Zoe": "test", "Keri": "validation", "Louie": "validation", "Luke": "train"}
    for dog in dogs:
        write_wav(tmp_path / "audio" / f"{dog} odd name.aif", np.ones(99) / 2, format="AIFF")
    write_table(
        tmp_path / "annotations.csv",
        [{"filename": f"{dog} odd name.aif", "name": dog, "context": "play", "breed": "x"} for dog in dogs],
    )
    assert {row.group: row.split for row in read_data(tmp_path).rows} == dogs


def test_catmeows_and_ibc53(tmp_path):
    sounds(tmp_path, "cats/B_ANI01_MC_FN_SIM01_101.wav", "cats/F_BAC01_EU_MN_SIM02_202.wav")
    found = [(row.label, row.group, row.site) for row in read_data(tmp_path / "cats").rows]
    assert found == [("Brushing", "ANI01", "SIM01"), ("WaitingForFood", "BAC01", "SIM02")]
    sounds(tmp_path, "ibc/Alcippe cinerea/1.wav", "ibc/Chloropsis/1.wav", "ibc/Mystery mystery/1.wav")
    assert read_data(tmp_path / "ibc").labels == ["Alcippe cinerea", "Chloropsis"]


def test_soundwel_groups():
    assert soundwel_group("ETHZ", "ETHZETHZPositivePositivepig1510.wav") == ("ETHZ", "ETHZ_15")
    assert soundwel_group("IASPB", "IASPIASPShortPr36Sele9.wav") == ("IASP", "IASP_36")


@needs_data
def test_soundwel_as_published_agrees_with_the_manifest(tmp_path):
    shutil.copy(DATA / "layouts" / "SoundwelDatasetKey.xlsx", tmp_path)
    (folder := tmp_path / "Soundwel Dataset - Audio and Spectrograms").mkdir()
    known = {row.audio.path.stem: row for row in read_data(DATA / "pigs").rows}
    for name in known:
        (folder / f"{name}.wav").touch()
    rows = read_data(tmp_path).rows
    assert len(rows) >= len(known) and all(row.label == known[row.audio.path.stem].label for row in rows)
    pairs = {(row.group, known[row.audio.path.stem].group) for row in rows}
    assert len(pairs) == len({own for own, _ in pairs}) == len({theirs for _, theirs in pairs})

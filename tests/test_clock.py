"""Times follow the recording's own clock, and a note is true."""

import av
import numpy as np
import pytest
import soundfile
from av.stream import Disposition
from hypothesis import given
from hypothesis import strategies as st

from tests.containers import RATE, join, marked, marks_in, packets, write
from tests.helpers import write_wav
from uaf import InputError
from uaf.predict.batch import expand
from uaf.signal.decode import Clip, Recording
from uaf.signal.unread import gaps_note, unread_stretches

SOUND = marked(10, [1, 8])
CODECS = {"mp4": "aac", "mkv": "aac", "ts": "aac", "aac": "aac", "mp3": "libmp3lame", "flac": "flac"}
CODECS |= {"webm": "libopus", "opus": "libopus"}


def check(path, marks=(1, 8), unread=(), seconds=10, within=0.13):
    """The whole file, and a stretch around its last mark. `within` allows for a codec's delay."""
    recording = Recording(Clip(path))
    found = marks_in(recording.read(RATE))
    assert found == pytest.approx(marks, abs=within) and recording.seconds == pytest.approx(seconds, abs=0.3)
    stretches = unread_stretches(recording.notes)
    assert np.ravel(stretches).tolist() == pytest.approx(list(unread), abs=0.3)
    assert bool(recording.notes) == bool(unread)
    start = found[-1] - 0.4
    assert marks_in(Recording(Clip(path, start, start + 1)).read(RATE)) == pytest.approx([0.4], abs=0.02)
    return recording.notes


def spoil(path, filler=bytes):
    content = bytearray(path.read_bytes())
    first, length = len(content) * 3 // 10, len(content) * 3 // 10
    content[first : first + length] = filler(length)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "opus", "ts", "flac"])
def test_a_gap_moves_nothing(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", CODECS[suffix], SOUND, shift=lambda at: None if 3 <= at < 6 else 0)
    assert "damaged" not in check(path, unread=(3, 6))[0]
    inside = Recording(Clip(path, 4, 5))
    assert not inside.read(RATE).any() and unread_stretches(inside.notes) == [(4, 5)]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_sound_that_starts_late_in_a_video_and_ends_early(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", "aac", marked(7, [5]), shift=lambda at: 3, video_s=14)
    check(path, [8], (0, 3))


@pytest.mark.parametrize("filler", [bytes, np.random.default_rng(0).bytes])
@pytest.mark.parametrize("options", [{}, {"write_xing": "0"}])
def test_damage_in_an_mp3_keeps_its_time(tmp_path, filler, options):
    notes = check(spoil(write(tmp_path / "a.mp3", "libmp3lame", SOUND, **options), filler), unread=(3, 6))
    assert "later times are estimates" in notes[0]


def test_damage_in_aac_and_at_a_varying_bit_rate(tmp_path):
    check(spoil(write(tmp_path / "a.aac", "aac", SOUND)), unread=(3, 6))
    quiet_then_busy = np.concatenate([np.zeros(20 * RATE), marked(10, [9], hiss=0.02)])
    recording = Recording(Clip(spoil(write_wav(tmp_path / "a.mp3", quiet_then_busy, RATE))))
    assert marks_in(recording.read(RATE))[-1] == pytest.approx(29, abs=0.1)


def test_a_broken_clock_does_not_make_years_of_silence(tmp_path):
    recording = Recording(Clip(write(tmp_path / "a.mkv", "aac", SOUND, shift=lambda at: 10**8 * (at > 5))))
    assert len(recording.read(RATE)) < 11 * RATE and "later times are estimates" in recording.notes[-1]


def test_amr_silence_frames_take_their_time(tmp_path):
    speech, silence = (b"\x3c" + bytes(range(31))) * 40, (b"\x44" + bytes(5) + b"\x7c" * 7) * 115
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + speech + silence + speech)
    recording = Recording(Clip(tmp_path / "a.amr"))
    samples = recording.read(8_000)
    assert len(samples) == 20 * 8_000 and samples[-6_400:].any() and not recording.notes


@pytest.mark.parametrize("codec", ["adpcm_ima_wav", "adpcm_ms", "pcm_mulaw", "pcm_s64le"])
def test_other_kinds_of_wav(tmp_path, codec):
    path = write(tmp_path / "a.wav", codec, SOUND)
    check(path, within=0.01)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    check(path, unread=(9, 10), seconds=9)


@pytest.mark.parametrize("channels", [1, 2, 5])
@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_plain_wav_is_exact(tmp_path, subtype, endian, channels):
    noise = np.random.default_rng(0).uniform(-1, 1, (50_001, channels))
    path = write_wav(tmp_path / "a.wav", noise, RATE, subtype=subtype, endian=endian)
    expected = soundfile.read(path, dtype="float32", always_2d=True)[0][:, -1]
    for start in (0, 2):
        recording = Recording(Clip(path, start, channel=channels - 1))
        np.testing.assert_array_equal(recording.read(RATE), expected[start * RATE :])
        assert not recording.notes


@pytest.mark.parametrize(("rate", "layout"), [(RATE, "mono"), (RATE, "stereo"), (48_000, "stereo")])
@pytest.mark.parametrize("suffix", ["mp3", "aac", "opus", "ogg"])
def test_joined_files_are_whole_whatever_their_rates(tmp_path, suffix, rate, layout):
    def part(name, mark, rate, layout):
        path, samples = tmp_path / f"{name}.{suffix}", marked(5, [mark], rate)
        if suffix == "ogg":
            return write_wav(path, np.column_stack([samples] * (1 + (layout == "stereo"))), rate)
        return write(path, CODECS[suffix], samples, rate, layout)

    check(join(tmp_path / f"a.{suffix}", part("b", 1, RATE, "mono"), part("c", 3, rate, layout)), within=0.2)


@pytest.mark.parametrize("suffix", ["mp3", "aac"])
def test_tags_with_pictures_are_not_damage(tmp_path, suffix):
    tag, picture = tmp_path / "tag", np.random.default_rng(0).bytes(1 << 14)
    tag.write_bytes(b"ID3\3\0\0\0\1\0\0" + bytes(16) + picture[16:])
    (tmp_path / "old").write_bytes(b"TAG" + bytes(125))
    first, second = (write(tmp_path / f"{at}.{suffix}", CODECS[suffix], marked(5, [at])) for at in (1, 3))
    check(join(tmp_path / "a", tag, first, tmp_path / "old", tag, second, tmp_path / "old"), within=0.2)


def test_the_default_sound_track_is_read(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        first, second = (container.add_stream("aac", RATE, layout="mono") for _ in range(2))
        first.disposition, second.disposition = 0, Disposition.default.value
        container.start_encoding()
        encoded = [*packets(first, marked(10, [4]), RATE), *packets(second, SOUND, RATE)]
        container.mux(sorted(encoded, key=lambda packet: packet.dts * packet.time_base))
    check(tmp_path / "a.mkv")


def test_invalid_samples_cost_only_themselves(tmp_path):
    samples = SOUND.copy()
    samples[7], samples[3 * RATE : 6 * RATE] = np.inf, np.nan
    assert "NaN" in check(write_wav(tmp_path / "a.wav", samples, RATE, subtype="FLOAT"), unread=(3, 6))[0]


def test_a_guessed_length_neither_refuses_nor_blames_a_whole_file(tmp_path):
    samples = np.concatenate([np.zeros(5 * RATE, np.float32), marked(5, [3], hiss=0.03)])
    content = write_wav(tmp_path / "a.mp3", samples, RATE).read_bytes()
    (tmp_path / "a.mp3").write_bytes(content[content.index(content[:2], 100) :])  # without its frame count
    for path in (tmp_path / "a.mp3", write(tmp_path / "a.aac", "aac", samples)):
        check(path, [8])
        assert Recording(Clip(path), 12).probe() == pytest.approx(10, abs=0.2)
        assert len(Recording(Clip(path), 12).read(RATE)) >= 10 * RATE
        with pytest.raises(InputError, match="longer than the limit"):
            Recording(Clip(path), 8).probe()


@pytest.mark.parametrize("size", [0, 1_000, 320_100, 10**7])
def test_a_wrong_riff_size_changes_nothing(tmp_path, size):
    content = bytearray(write_wav(tmp_path / "a.wav", SOUND, RATE).read_bytes())
    content[4:8] = size.to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(content + b"iXML" + (9_000).to_bytes(4, "little") + b"x" * 9_000)
    check(tmp_path / "a.wav", within=0.001)


@pytest.mark.parametrize("suffix", ["mp3", "mkv", "mp4", "aiff", "w64", "rf64"])
def test_a_cut_file_is_still_named(tmp_path, suffix):
    path, options = tmp_path / f"a.{suffix}", {"movflags": "faststart"} if suffix == "mp4" else {}
    write(path, CODECS[suffix], SOUND, **options) if suffix in CODECS else write_wav(path, SOUND, RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "truncated" in check(path, [1], (5, 10), 5)[0]


def test_a_recorders_own_format_is_named_with_advice(tmp_path):
    (tmp_path / "night.WAC").write_bytes(b"WAac" + bytes(500))
    (file,) = expand([str(tmp_path)], True, False)
    with pytest.raises(InputError, match=r"night\.WAC .* convert it to WAV with .*Kaleidoscope"):
        Recording(Clip(tmp_path / file)).read(RATE)


@given(st.lists(st.integers(1, 10**5), min_size=2, max_size=60))
def test_a_note_stays_short_and_covers_every_gap(steps):
    edges = (np.cumsum(steps) / 100).tolist()
    gaps = list(zip(edges[::2], edges[1::2], strict=False))
    listed = unread_stretches([gaps_note(gaps)])
    assert len(listed) == min(len(gaps), 10)
    assert all(any(first <= start and end <= last for first, last in listed) for start, end in gaps)


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    folder, short = tmp_path_factory.mktemp("formats"), marked(1, [0.5])
    made = [write(folder / f"a.{suffix}", codec, short) for suffix, codec in CODECS.items() if suffix != "ts"]
    made += [
        write_wav(folder / f"a.{suffix}", short, RATE) for suffix in ("wav", "wavex", "w64", "rf64", "aiff")
    ]
    return [path.read_bytes() for path in made]


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=4), st.integers(1, 40_000))
def test_a_spoilt_header_gives_sound_or_a_named_error(contents, tmp_path_factory, changes, length):
    path = tmp_path_factory.getbasetemp() / "spoilt"
    for content in map(bytearray, contents):
        for position, value in changes:
            content[position] = value
        path.write_bytes(content[:length])
        try:
            assert np.isfinite(Recording(Clip(path), 60).read(RATE)).all()
        except InputError as error:
            assert str(error).startswith("spoilt ")

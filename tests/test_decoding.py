"""Every ordinary file is read, and every broken one is named."""

import av
import numpy as np
import pillow_heif
import pytest
import soxr
from PIL import Image

from tests.helpers import write_wav
from uaf import InputError
from uaf.signal.decode import Clip, Recording
from uaf.signal.encode import write_audio
from uaf.signal.photo import read_photo

RATE = 16_000
TONE = (0.5 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)).astype(np.float32)


def read(path, **clip):
    return Recording(Clip(path, **clip)).read(RATE)


def assert_is_the_tone(samples):
    assert len(samples) == pytest.approx(RATE, rel=0.1)
    assert np.abs(np.fft.rfft(samples, RATE)).argmax() == 440
    assert samples[2000:-2000].std() == pytest.approx(TONE.std(), rel=0.1)


@pytest.mark.parametrize(
    ("container", "subtype", "rate"),
    [
        ("WAV", "PCM_U8", 8_000),
        ("WAV", "PCM_24", 384_000),
        ("WAVEX", "PCM_32", 44_100),
        ("WAV", "DOUBLE", 96_000),
        ("RF64", "FLOAT", 48_000),
        ("W64", "PCM_16", 22_050),
        ("FLAC", "PCM_24", 192_000),
        ("AIFF", "PCM_16", 44_100),
        ("OGG", "VORBIS", 44_100),
    ],
)
def test_lossless_and_odd_names(tmp_path, container, subtype, rate):
    path = write_wav(
        tmp_path / "свинья 豚: 100%.MP3",
        soxr.resample(TONE, RATE, rate),
        rate,
        format=container,
        subtype=subtype,
    )
    recording = Recording(Clip(path))
    assert_is_the_tone(recording.read(RATE))
    assert recording.notes == []


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp3", "libmp3lame"), ("m4a", "aac"), ("opus", "libopus"), ("webm", "libopus")]
)
def test_lossy_without_a_suffix(tmp_path, suffix, codec):
    assert_is_the_tone(read(write_audio(tmp_path / f"a.{suffix}", TONE, RATE, codec).rename(tmp_path / "a")))


def test_a_videos_soundtrack(tmp_path):
    with av.open(tmp_path / "clip.mov", "w") as container:
        video, audio = container.add_stream("mpeg4", 10), container.add_stream("aac", RATE, layout="mono")
        sound = av.AudioFrame.from_ndarray(TONE[None], format="flt", layout="mono")
        sound.sample_rate = RATE
        for stream, frame in ((video, av.VideoFrame(640, 480, "yuv420p")), (audio, sound)):
            container.mux(stream.encode(frame) + stream.encode(None))
    assert_is_the_tone(read(tmp_path / "clip.mov"))


@pytest.mark.parametrize("size", [0, 36, 0xFFFFFFFF])
def test_a_wav_that_was_never_finalised_is_read_whole(tmp_path, size):
    content = bytearray(write_wav(tmp_path / "a.wav", TONE, RATE).read_bytes())
    content[4:8], content[40:44] = size.to_bytes(4, "little"), max(size - 36, 0).to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(content)
    assert len(read(tmp_path / "a.wav")) == RATE


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_truncated_file_says_how_much_was_read(tmp_path, name):
    path = write_wav(tmp_path / name, np.tile(TONE, 4), RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = Recording(Clip(path))
    assert len(recording.read(RATE)) == pytest.approx(2 * RATE, rel=0.2)
    assert f"{recording.seconds:.2f} s of about 4.00 s" in recording.notes[0]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "not found"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.mkdir(), "folder"),
        (lambda path: path.write_text("just some notes " * 50), "not an audio file"),
        (lambda path: path.write_text("#EXTM3U\n#EXTINF:1,\nother.wav\n"), "not an audio file"),
        (lambda path: write_wav(path, np.zeros(0)), "only a header"),
        (lambda path: write_wav(path, np.full(999, np.nan), subtype="FLOAT"), "NaN"),
    ],
)
def test_unusable_files_are_named_errors(tmp_path, make, cause):
    make(tmp_path / "bad.wav")
    with pytest.raises(InputError, match=f"bad.wav.*{cause}"):
        read(tmp_path / "bad.wav")


def test_a_stretch_is_the_same_samples(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 5 * RATE)
    path = write_wav(tmp_path / "a.flac", noise, RATE)
    np.testing.assert_array_equal(read(path, start=3.25, end=4), read(path)[52_000:64_000])


def test_one_channel_is_read_alone(tmp_path):
    path = write_wav(tmp_path / "a.wav", np.column_stack([0 * TONE, TONE]), RATE, subtype="FLOAT")
    assert not read(path, channel=0).any()
    np.testing.assert_array_equal(read(path, channel=1, start=0.75), TONE[12_000:])
    for missing in (2, -1):
        with pytest.raises(InputError, match=f"a.wav has no channel {missing + 1}"):
            read(path, channel=missing)


def test_the_length_limit_is_checked_from_the_header(tmp_path):
    with pytest.raises(InputError, match="longer than the limit"):
        Recording(Clip(write_wav(tmp_path / "a.wav", np.tile(TONE, 3), RATE)), max_seconds=1).probe()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "RGB"),
        ("a.jpg", "L"),
        ("a.jpg", "CMYK"),
        ("a.png", "RGBA"),
        ("a.png", "P"),
        ("a.webp", "RGB"),
        ("a.heic", "RGB"),
    ],
)
def test_photos_as_phones_save_them(tmp_path, name, mode):
    pillow_heif.register_heif_opener()
    Image.new("RGB", (64, 48), (102, 102, 102)).convert(mode).save(tmp_path / name)
    assert read_photo(tmp_path / name).getpixel((30, 20)) == pytest.approx((102, 102, 102), abs=4)


def test_sixteen_bit_photos_keep_their_tones(tmp_path):
    Image.fromarray(np.full((8, 8), 0x6600, np.uint16)).save(tmp_path / "a.png")
    assert read_photo(tmp_path / "a.png").getpixel((0, 0)) == (102, 102, 102)


def test_rotation_is_applied_and_the_location_dropped(tmp_path):
    tags = Image.Exif()
    tags[0x0112], tags[0x8825] = 6, {1: "N", 2: (51.0, 30.0, 0.0)}
    Image.new("RGB", (64, 48)).save(tmp_path / "a.jpg", exif=tags)
    image = read_photo(tmp_path / "a.jpg")
    assert image.size == (48, 64) and not image.getexif() and not image.info


def test_a_huge_photo_is_refused(tmp_path):
    Image.new("1", (12_000, 11_000)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="120 megapixels"):
        read_photo(tmp_path / "a.png")

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from unmix import InputError, files
from unmix.files import Label, Recording, results
from unmix.files.outputs import Outputs

DATA = np.random.default_rng(0).uniform(-0.5, 0.5, size=(20_000, 4))
NAMED = Recording(
    DATA,
    "tables",
    ("Fz", "Cz", "EXG 1", "EXG 2"),
    labels={"time": Label(np.arange(len(DATA)), "time"), "who": Label(["x"] * len(DATA), "label")},
)


def test_the_longer_axis_of_an_array_is_the_samples(tmp_path):
    np.save(tmp_path / "wide.npy", DATA.T)
    recording = files.read(tmp_path / "wide.npy")
    assert_array_equal(recording.data, DATA)
    assert "axis 0" in recording.notes[0]
    assert_array_equal(files.read(tmp_path / "wide.npy", channel_axis=1).data, DATA.T)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((4, 3, 2)), "shape"),
        (np.zeros((4, 2), complex), "real numbers"),
        (np.array([{}, {}]), "not a plain NumPy array"),
        (np.zeros((0, 2)), "no samples"),
    ],
)
def test_unusable_arrays_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(InputError, match=cause):
        files.read(tmp_path / "x.npy")


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "ogg", "rf64", "w64", "au", "npy"])
def test_truncated_files_are_refused(tmp_path, suffix):
    path = tmp_path / f"x.{suffix}"
    np.save(path, DATA) if suffix == "npy" else soundfile.write(path, DATA, 8000)
    assert files.read(path).data.shape == DATA.shape
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=r"cut short|damaged"):
        files.read(path)


def test_every_sample_of_wav_is_read(shared_data):
    for path in (shared_data / "formats/wav").iterdir():
        assert_allclose(files.read(path).data, soundfile.read(path, always_2d=True)[0], atol=1e-7)


def test_a_streamed_wav_of_unknown_length_is_read(tmp_path):
    path = tmp_path / "x.wav"
    soundfile.write(path, DATA[:, :2], 8000)
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    path.write_bytes(content)
    assert len(files.read(path).data) == len(DATA)


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff"])
@pytest.mark.parametrize("gain", [1e-6, 1e6])
def test_sound_is_written_loud_unclipped_and_precise(tmp_path, suffix, gain):
    path = tmp_path / f"x.{suffix}"
    Outputs().write(results.one_file(path, Recording(DATA * gain, "sound", rate=8000)))
    assert_allclose(files.read(path).data, DATA * 0.89 / np.abs(DATA).max(), atol=3e-7)


@pytest.mark.parametrize(("length", "rate", "cause"), [(100, 16000, "Hz"), (99, 8000, "samples")])
def test_microphones_must_have_recorded_together(tmp_path, length, rate, cause):
    soundfile.write(tmp_path / "a.wav", DATA[:100, 0], 8000)
    soundfile.write(tmp_path / "b.wav", DATA[:length, 1], rate)
    with pytest.raises(InputError, match=cause):
        files.read_channels([tmp_path / "a.wav", tmp_path / "b.wav"])


def test_sources_are_levelled_resampled_and_padded(tmp_path):
    def tone(pitch, rate, n):
        return np.sin(2 * np.pi * pitch * np.arange(n) / rate)

    soundfile.write(tmp_path / "a.wav", 0.5 + 0.1 * tone(100, 8000, 8000), 8000)
    soundfile.write(tmp_path / "b.wav", np.outer(tone(200, 4000, 2000), [0.8, 0.2]), 4000)
    a, b = files.read_sources([tmp_path / "a.wav", tmp_path / "b.wav"]).data.T
    assert_allclose(a, np.sqrt(2) * tone(100, 8000, 8000), atol=1e-3)
    assert_allclose(b[50:3950], np.sqrt(2) * tone(200, 8000, 4000)[50:3950], atol=1e-2)
    assert not b[4000:].any()


@pytest.mark.parametrize(
    ("channels", "exclude", "columns"),
    [
        (["Cz,Fz"], [], [1, 0]),
        (["exg*", "0"], [], [2, 3, 0]),
        (["1-3"], ["EXG 1"], [1, 3]),
        ([], ["?z", "time"], [2, 3]),
        (["cz:EXG 2"], ["wh*"], [1, 2, 3]),
        (["Fz-Cz,", "3"], [], [0, 1, 3]),
    ],
)
def test_selection_by_name_pattern_and_position(channels, exclude, columns):
    chosen = files.select(NAMED, channels, exclude)
    assert chosen.channels == tuple(NAMED.channels[i] for i in columns)
    assert_array_equal(chosen.data, DATA[:, columns])


def test_a_label_of_numbers_can_be_chosen_as_a_channel():
    chosen = files.select(NAMED, ["time,Fz"])
    assert_array_equal(chosen.data[:, 0], np.arange(len(DATA)))
    assert list(chosen.labels) == ["who"]


@pytest.mark.parametrize(
    ("channels", "exclude", "cause"),
    [(["Pz"], [], "Fz, Cz"), (["2-4"], [], "0 to 3"), (["who"], [], "text"), ([], ["*"], "left")],
)
def test_bad_selections_are_refused(channels, exclude, cause):
    with pytest.raises(InputError, match=cause):
        files.select(NAMED, channels, exclude)


def test_a_failed_write_leaves_nothing_and_changes_nothing(tmp_path):
    def interrupted(path):
        path.write_text("half")
        raise KeyboardInterrupt

    earlier = tmp_path / "earlier.csv"
    earlier.write_text("earlier")
    writers = {earlier: lambda path: path.write_text("new"), tmp_path / "a/b/c.csv": interrupted}
    with pytest.raises(KeyboardInterrupt):
        Outputs(force=True).write(writers)
    assert list(tmp_path.iterdir()) == [earlier]
    assert earlier.read_text() == "earlier"

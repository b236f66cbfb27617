import datetime
import json
import shlex
import shutil
import signal
import sys
from pathlib import Path

import edfio
import mne
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scalp import NAMES, RATE, SECONDS, channels, scene
from scipy.signal import butter, find_peaks, sosfiltfilt

import unmix
from unmix import files
from unmix.cli import main
from unmix.files import results
from unmix.files.outputs import Outputs

BRAIN, BLINKS, HEART = scene()
X = channels(BRAIN, BLINKS, HEART)
TRIGGERS = np.arange(len(X)) // 100 % 7 * 9.0
START = datetime.datetime(2021, 3, 4, 5, 6, 7, tzinfo=datetime.UTC)
MARKS = (edfio.EdfAnnotation(1.5, None, "Augen zu 仰"), edfio.EdfAnnotation(40, 2, "BAD_move"))


def run(command, *paths, status=0):
    result = CliRunner().invoke(main, [*shlex.split(command), *map(str, paths)], None, None, False)
    assert result.exit_code == status, result.output
    return result


def load(path):
    return mne.io.read_raw(path, preload=True, verbose="error")


def open_edf(path):
    return (edfio.read_bdf if str(path).endswith("bdf") else edfio.read_edf)(path)


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def blink_left(samples):
    """The share of the blinks that is still in the first channel."""
    return abs(np.polyfit(BLINKS, samples[:, 0], 1)[0])


def save_edf(name, samples=X, limits=(-500, 500)):
    bdf = name.endswith("bdf")
    File, Signal = (edfio.Bdf, edfio.BdfSignal) if bdf else (edfio.Edf, edfio.EdfSignal)
    texts = {"physical_dimension": "uV", "transducer_type": "cup", "prefiltering": "LP:60Hz"}
    signals = [
        Signal(x, RATE, label=label, physical_range=limits, **texts)
        for label, x in zip(NAMES, samples.T, strict=True)
    ]
    signals.insert(2, Signal(np.repeat(HEART / 40, 2), 256, label="ECG", physical_dimension="mV"))
    signals.append(Signal(np.linspace(36, 37, SECONDS), 1, label="Core", physical_dimension="degC"))
    signals.append(
        Signal.from_digital(TRIGGERS.astype("i4" if bdf else "i2"), RATE, label="Status")
    )
    File(
        signals,
        patient=edfio.Patient(code="P7"),
        recording=edfio.Recording(startdate=START.date(), equipment_code="amp"),
        starttime=START.time(),
        annotations=MARKS,
    ).write(name)


def save_fif(name):
    info = mne.create_info([*NAMES, "eye", "STI", "Oz"], RATE, [*["eeg"] * 6, "eog", "stim", "eeg"])
    info["bads"] = ["Oz"]
    samples = np.vstack([X.T * 1e-6, BLINKS * 1e-6, TRIGGERS, BRAIN[::-1, 0] * 1e-6])
    raw = mne.io.RawArray(samples, info, first_samp=640, verbose="error").set_meas_date(START)
    raw.set_annotations(
        mne.Annotations([1.5, 40], [0, 2], ["go", "BAD_move"], ch_names=[["Cz"], []])
    )
    raw.set_eeg_reference(projection=True, verbose="error").save(name, verbose="error")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["x.edf", "x.bdf"])
@pytest.mark.parametrize("out", ["y.edf", "y.bdf"])
def test_edf_loses_its_artefacts_and_keeps_all_else(name, out):
    save_edf(name)
    record = json.loads(run(f"clean {name} --like Fp1 ECG -o {out} --json --no-report").stdout)
    assert record == json.loads(Path(f"{out}.unmix.json").read_text())
    assert {m["like"] for m in record["matches"] if m["is_artefact"]} == {"Fp1", "ECG"}
    before, after = open_edf(name), open_edf(out)
    for field in "labels", "annotations", "startdatetime", "local_patient_identification":
        assert getattr(after, field) == getattr(before, field)
    for old, new in zip(before.signals, after.signals, strict=True):
        for field in "sampling_frequency", "physical_dimension", "transducer_type", "prefiltering":
            assert getattr(new, field) == getattr(old, field)
        if old.label not in NAMES:
            assert_allclose(new.data, old.data, atol=0 if name[1:] == out[1:] else 1e-4)
    error = np.column_stack([after.get_signal(label).data for label in NAMES]) - BRAIN
    assert error.std(axis=0).max() < 0.1 * (X - BRAIN).std(axis=0).max()


def test_a_range_is_widened_and_never_clipped():
    save_edf("x.edf")
    run("separate x.edf --method fastica --no-report")
    model = unmix.load("unmixed/model.npz")
    save_edf("y.edf", X + 5000, limits=(4500, 5500))  # The model takes this offset for a blink.
    assert (
        "Widened"
        in run("clean y.edf --model unmixed/model.npz --remove 0 -o z.edf --no-report").stderr
    )
    assert_allclose(
        files.read(Path("z.edf")).data, model.remove(files.read(Path("y.edf")).data, 0), atol=2e-7
    )


def test_a_bad_span_in_any_of_several_files_stays_out():
    save_edf("x.edf")
    Outputs().write(results.one_file(Path("y.edf"), files.Recording(BRAIN, "arrays", rate=RATE)))
    joined = files.read_channels([Path("y.edf"), Path("x.edf")])
    assert_array_equal(joined.valid, files.read(Path("x.edf")).valid)


def test_gaps_survive_and_put_marks_on_the_right_samples():
    save_edf("x.edf")
    content = Path("x.edf").read_bytes().replace(b"EDF+C", b"EDF+D")
    for second in range(59, 29, -1):  # Twenty seconds pass between records 29 and 30.
        content = content.replace(b"+%d\x14\x14" % second, b"+%d\x14\x14" % (second + 20))
    Path("x.edf").write_bytes(content.replace(b"+40\x152", b"+60\x152"))
    recording = files.read(Path("x.edf"))
    assert recording.breaks == (30 * RATE,)
    assert_array_equal(np.flatnonzero(~recording.valid), np.arange(40 * RATE, 42 * RATE))
    run("clean x.edf --like Fp1 -o y.edf")
    assert not open_edf("y.edf").is_continuous
    assert open_edf("y.edf").annotations == open_edf("x.edf").annotations
    run("clean x.edf --like Fp1 -o y.fif")
    assert files.read(Path("y.fif")).breaks == recording.breaks


def test_latin_1_in_a_header_or_an_annotation_is_read_and_kept():
    save_edf("x.edf")
    content = Path("x.edf").read_bytes().replace(b"uV ", b"\xb5V ").replace(b"Augen", b"\xc4ugen")
    Path("y.edf").write_bytes(content)
    assert_array_equal(files.read(Path("y.edf")).data, files.read(Path("x.edf")).data)
    run("clean y.edf --like Fp1 -o z.edf --no-report")
    assert b"\xc4ugen" in Path("z.edf").read_bytes()


@pytest.mark.parametrize("out", ["y.fif", "y.fif.gz", "y.edf", "y.bdf"])
def test_fif_keeps_its_other_channels_and_its_times(out):
    save_fif("x.fif")
    record = json.loads(run(f"clean x.fif --like eye -o {out} --json --no-report").stdout)
    assert record["channels"] == list(NAMES)
    before, after = load("x.fif"), load(out)
    assert after.ch_names == before.ch_names
    assert blink_left(after.get_data().T * 1e6) < 0.03
    assert_allclose(after.get_data()[6:], before.get_data()[6:], atol=1e-8)
    assert list(after.annotations.description) == ["go", "BAD_move"]
    assert_allclose(after.annotations.onset - after.first_time, [1.5, 40])
    first_sample = after.info["meas_date"] + datetime.timedelta(seconds=after.first_time)
    assert first_sample == START + datetime.timedelta(seconds=5)
    if "fif" in out:
        assert after.annotations == before.annotations
        assert after.get_channel_types() == before.get_channel_types()
        assert (after.info["bads"], len(after.info["projs"])) == (["Oz"], 1)


def test_a_bad_span_stays_out_of_the_fit():
    save_edf("x.edf")
    wild = X.copy()
    wild[40 * RATE : 42 * RATE] = np.random.default_rng(0).uniform(-400, 400, (2 * RATE, 6))
    save_edf("y.edf", wild)
    run("separate x.edf -o x --no-report")
    run("separate y.edf -o y --no-report")
    assert_array_equal(unmix.load("x/model.npz").mixing, unmix.load("y/model.npz").mixing)


@pytest.mark.parametrize(("name", "save"), [("x.edf", save_edf), ("x.fif", save_fif)])
def test_sources_have_the_input_s_kind_and_clean_numbers_them_alike(name, save):
    save(name)
    run(f"separate {name} -o out")
    model, sources = unmix.load("out/model.npz"), load(f"out/sources{name[1:]}")
    assert "BAD_move" in sources.annotations.description
    written = files.read(Path(f"out/sources{name[1:]}"))
    assert_array_equal(written.labels["Status" if "edf" in name else "STI"].values, TRIGGERS)
    expected = model.transform(files.read(Path(name)).data)
    assert_allclose(files.select(written, ["source-*"]).data, expected, atol=1e-3)
    run(f"apply out/model.npz {name} -o s.npy")
    assert_allclose(np.load("s.npy"), expected)

    before = snapshot()
    assert "Would remove 1 of 6" in run(f"clean {name} --like Fp1 --dry-run").stdout
    assert snapshot() == before
    (number,) = json.loads(run(f"clean {name} --like Fp1 --json -o a.npy").stdout)["removed"]
    run(f"clean {name} --model out/model.npz --remove {number} -o b.npy")
    assert_allclose(np.load("a.npy"), np.load("b.npy"))
    assert np.load("a.npy").shape[1] == len(load(name).ch_names)

    np.save("other.npy", X)
    run("separate other.npy -o out --force")
    assert [path.name for path in Path("out").glob("sources.*")] == ["sources.npy"]


@pytest.mark.parametrize("rate", ["", "--rate 128"])
def test_a_table_keeps_its_columns_and_its_incomplete_rows(rate):
    table = np.column_stack([X[:, :3], TRIGGERS, X[:, 3:], HEART])
    drift = np.random.default_rng(0).normal(0, 0.5, (len(X), 6)).cumsum(axis=0)
    table[:, [0, 1, 2, 4, 5, 6]] += drift
    table[5, 1] = np.nan
    header = "Fp1,Fp2,Cz,marker,Pz,O1,O2,pulse"
    np.savetxt("x.csv", table, delimiter=",", header=header, comments="")
    run(f"clean x.csv --like Fp1 --exclude pulse -o y.csv {rate}")
    cleaned = np.genfromtxt("y.csv", delimiter=",", skip_header=1)
    assert Path("y.csv").read_text().splitlines()[0] == header
    assert blink_left(cleaned) < 0.05
    assert_array_equal(cleaned[:, [3, 7]], table[:, [3, 7]])
    assert_array_equal(cleaned[5], table[5])


@pytest.mark.parametrize("n", [7680, 7676, 7673])
def test_an_array_becomes_edf_at_its_own_length_where_records_allow(n):
    np.save("x.npy", X[:n])
    result = run("clean x.npy --rate 128 --like 0 -o y.edf --no-report")
    run("clean x.npy --rate 128 --like 0 -o y.npy --no-report")
    written = files.read(Path("y.edf"))
    assert (written.rate, len(written.data)) == (128, n + n % 2)
    assert ("BAD_ACQ_SKIP" in result.stderr) == bool(n % 2)
    assert_allclose(written.data[:n], np.load("y.npy"), atol=0.01)


@given(
    st.floats(-9e5, 9e5),
    st.floats(1e-3, 1e5),
    st.booleans(),
    st.sampled_from([2, 100, 600.5, 4096]),
)
def test_edf_holds_any_offset_and_scale_to_its_precision(offset, scale, whole, rate):
    samples = offset + scale * X[:512] / np.abs(X[:512]).max()
    samples = samples.round() if whole else samples
    recording = files.Recording(samples, "arrays", rate=rate)
    Outputs(force=True).write(results.one_file(Path("x.edf"), recording))
    written = files.read(Path("x.edf"))
    exact = whole and np.ptp(samples) < 2**16 - 1
    step = (np.ptp(samples) + 2e-5 * abs(offset) + 2e-4) / 2**16
    assert_allclose(written.data[:512], samples, rtol=1e-12, atol=1e-9 if exact else step)
    assert written.rate == pytest.approx(rate, rel=1e-6)


def test_sound_keeps_its_level_and_is_never_clipped():
    soundfile.write("x.wav", X / 1000, 8000, "PCM_16")
    run("separate x.wav --method fastica")
    model = unmix.load("unmixed/model.npz")
    run("clean x.wav --model unmixed/model.npz --remove 0 -o y.wav")
    assert soundfile.info("y.wav").subtype == "PCM_16"
    expected = model.remove(soundfile.read("x.wav")[0], 0)
    assert_allclose(soundfile.read("y.wav")[0], expected, atol=2**-14)

    soundfile.write("loud.wav", np.sign(X[::-1]) * 0.99, 8000, "PCM_16")
    loud = "clean loud.wav --model unmixed/model.npz --remove 0"
    assert "floating point" in run(f"{loud} -o z.wav").stderr
    expected = model.remove(soundfile.read("loud.wav")[0], 0)
    assert_allclose(soundfile.read("z.wav")[0], expected, atol=1e-5)
    assert "would clip" in run(f"{loud} -o z.flac", status=2).stderr


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("clean x.edf -o y.edf", "either --like"),
        ("clean x.edf --remove 0 -o y.edf", "needs the --model"),
        ("clean x.edf --like Fp1", "-o"),
        ("clean x.edf --like Fp9 -o y.edf", "Fp1, Fp2"),
        ("clean x.edf --like Fp1 -o x.edf --force", "is an input"),
        ("clean x.edf --like Fp1 -o y.set", ".fif"),
        ("clean x.edf --model m.npz --remove 6 -o y.edf", "0 to 5"),
        ("clean x.edf --model m.npz --remove 1.5 -o y.edf", "'1.5'"),
        ("clean x.edf --model m.npz --remove 1 -n 3 -o y.edf", "for a new fit"),
        ("clean x.npy --like 0 -o y.edf", "--rate"),
        ("separate x.npy --highpass 1", "--rate"),
        ("separate x.edf --highpass 1 --unordered", "--unordered"),
        ("separate x.edf --highpass 64", "half the sampling rate"),
        ("separate x.edf --channel-axis 0", "--channel-axis"),
        ("separate alone.fdt", "alone.set"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(command, cause):
    save_edf("x.edf")
    np.save("x.npy", X)
    unmix.separate(X, method="fastica").save("m.npz")
    Path("alone.fdt").write_text("1234")
    before = snapshot()
    assert cause in run(command, status=2).stderr.split("Error:")[1]
    assert snapshot() == before


@pytest.mark.parametrize("name", ["x.edf", "x.bdf", "x.fif", "x.fif.gz"])
def test_a_truncated_file_is_refused(name):
    (save_fif if "fif" in name else save_edf)(name)
    content = Path(name).read_bytes()
    for length in 5, 250, 700, 2816, len(content) // 2, len(content) - 200:
        Path(name).write_bytes(content[:length])
        assert "cut short" in run(f"separate {name}", status=2).stderr


@pytest.mark.parametrize("failure", ["full disk", "Ctrl-C", "kill"])
def test_a_failed_write_leaves_nothing(monkeypatch, failure):
    def write_half(edf, path):
        path.write_bytes(b"0       half")
        if failure == "full disk":
            raise OSError(28, "No space left on device")
        if failure == "kill":
            signal.raise_signal(signal.SIGTERM)
        raise KeyboardInterrupt

    save_edf("x.edf")
    before = snapshot()
    monkeypatch.setattr(edfio.Edf, "write", write_half)
    run("clean x.edf --like Fp1 -o new/y.edf", status=2 if failure == "full disk" else 1)
    assert snapshot() == before


def test_more_than_one_fif_file_holds_is_refused_and_leaves_nothing(monkeypatch):
    save_fif("x.fif")
    monkeypatch.setattr("unmix.files.eeg.FIF_CAPACITY", X.size)
    before = snapshot()
    assert "2 GB" in run("clean x.fif --like Fp1 -o new/y.fif", status=2).stderr
    assert snapshot() == before


def test_epochs_are_refused_with_their_cause():
    pieces = 1e-6 * X.reshape(SECONDS, RATE, -1).transpose(0, 2, 1)
    info = mne.create_info(list(NAMES), RATE, "eeg")
    mne.EpochsArray(pieces, info, verbose="error").save("x-epo.fif", verbose="error")
    said = run("separate x-epo.fif", status=2).stderr
    assert "cut into epochs" in said
    assert "damaged" not in said


def test_a_rate_too_high_for_edf_is_refused():
    recording = files.Recording(X, "arrays", rate=1e12)
    with pytest.raises(unmix.InputError, match="too high"):
        Outputs().write(results.one_file(Path("x.edf"), recording))


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    save_edf("x.edf")
    for name in [name for name in sys.modules if name.startswith("unmix.files.edf")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "mne", None)
    assert '[eeg]"' in run("separate x.edf", status=2).stderr


# Real recordings

EEG_FILES = [
    "eeg/S088R10.edf",
    "eeg/eeglab_data.set",
    "eeg/meg_sample_raw.fif",
    "formats/edf/MB0400FU.EDF",
    "formats/edf/Newtest17-256.bdf",
    "formats/edf/chtypes_edf.edf",
    "formats/edf/mne_test_uneven_samp.edf",
    "formats/edf/short_psg.edf",
    "formats/edf/test_utf8_annotations.edf",
    "formats/brainvision/bv_export_bv_txt_bin_vector_16bit.vhdr",
    "formats/mat/test_raw_2021.set",
]


@pytest.mark.parametrize("name", EEG_FILES)
@pytest.mark.filterwarnings("ignore::unmix.SeparationWarning")
def test_real_files_read_as_in_mne_and_come_back_whole(shared_data, name):
    path = shared_data / name
    recording, raw = files.read(path), load(path)
    assert recording.rate == raw.info["sfreq"]
    shared = recording.names[:1] if "uneven" in name else recording.names  # MNE resamples by FFT.
    assert_allclose(files.select(recording, shared).data, raw.get_data(list(shared)).T, atol=1e-18)

    unmix.separate(recording.data, 2, method="fastica", channels=recording.names).save("m.npz")
    is_edf = path.suffix.lower() in (".edf", ".bdf")
    out = "y" + (path.suffix if is_edf else ".fif")
    run(f"clean --model m.npz --remove '' -o {out}", path)
    if is_edf:
        assert Path(out).read_bytes() == path.read_bytes()
    else:
        assert_allclose(load(out).get_data(), raw.get_data(), rtol=2e-7)
        assert list(load(out).annotations.description) == list(raw.annotations.description)


def test_sensors_have_their_places(shared_data):
    for name, front, left in [("S088R10.edf", "Fpz.", "T7.."), ("eeglab_data.set", "FPz", "T7")]:
        recording = files.read(shared_data / "eeg" / name)
        assert set(recording.positions) == set(recording.names)
        assert recording.positions[front][1] > 0.07 > -0.07 > recording.positions[left][0]
    assert not files.read(shared_data / "formats/edf/Newtest17-256.bdf").positions


def test_real_files_without_their_samples_are_refused(shared_data):
    hypnogram = shared_data / "formats/edf/SC4001EC-Hypnogram.edf"
    assert "annotations only" in run("separate", hypnogram, status=2).stderr
    for path in [
        *shared_data.glob("eeg/eeglab_data.*"),
        *shared_data.glob("formats/brainvision/*"),
    ]:
        shutil.copyfile(path, path.name)
    for header, data in [("*.set", "*.fdt"), ("*.vhdr", "*.dat")]:
        (header,), (data,) = Path().glob(header), Path().glob(data)
        assert header.name in run("separate", data, header, status=2).stderr.split("Error:")[1]
        data.write_bytes(data.read_bytes()[: data.stat().st_size // 2])
        assert "cut short" in run("separate", header, status=2).stderr
        data.unlink()
        assert "missing" in run("separate", header, status=2).stderr


def band(x, low, high):
    return sosfiltfilt(butter(4, [low, high], "band", fs=128, output="sos"), x)


def blinks_of(raw, frontal):
    """Their samples, and which samples are half a second or more from all of them."""
    peaks = find_peaks(band(raw.get_data(frontal)[0], 1, 10), height=100e-6, distance=64)[0]
    away = np.abs(np.arange(raw.n_times)[:, None] - peaks).min(axis=1) >= 64
    return peaks[(peaks >= 64) & (peaks < raw.n_times - 64)], away


@pytest.mark.parametrize("method", ["auto", "fastica"])
@pytest.mark.parametrize(("name", "frontal"), [("S088R10.edf", "Fp1."), ("eeglab_data.set", "FPz")])
def test_real_blinks_go_and_alpha_stays(shared_data, name, frontal, method):
    run(
        f"clean --like {frontal} --method {method} -o y.edf --no-report", shared_data / "eeg" / name
    )
    before, after = load(shared_data / "eeg" / name), load("y.edf")
    peaks, away = blinks_of(before, frontal)
    back = [name for name in before.ch_names if name.strip(".") in ("O1", "Oz", "O2")]

    def blink(raw):
        return np.ptp(raw.get_data(frontal)[0][peaks[:, None] + np.arange(-64, 64)].mean(axis=0))

    def alpha(raw):
        return np.mean(band(raw.get_data(back), 8, 12)[:, away] ** 2, axis=1)

    assert blink(after) < 0.2 * blink(before)
    assert_allclose(alpha(after), alpha(before), rtol=0.05)


def test_with_its_blinks_cut_out_a_real_recording_loses_nothing(shared_data):
    raw = load(shared_data / "eeg/eeglab_data.set")
    samples = raw.get_data()[:, blinks_of(raw, "FPz")[1]]
    mne.io.RawArray(samples, raw.info, verbose="error").save("x.fif", verbose="error")
    assert "Removed nothing" in run("clean x.fif --like FPz -o y.fif --no-report").stdout
    assert_allclose(load("y.fif").get_data(), samples, rtol=3e-7)

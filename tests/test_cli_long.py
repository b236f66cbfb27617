"""Files too long for the memory give the results that they would if read whole."""

import json
from dataclasses import replace
from pathlib import Path

import edfio
import mne
import numpy as np
import polars as pl
import pytest
import soundfile
from click.testing import CliRunner
from distributed import LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from signals import mixing, sources

import unmix
from unmix import files
from unmix.blocks import memory
from unmix.blocks.disk import Tape
from unmix.blocks.progress import _watcher
from unmix.cli import main
from unmix.files import edf

N, RATE, NAMES = 40_000, 200, ["Fp1", "Cz", "Pz", "Oz"]
LIMIT = "--memory-limit 1MB"


def run(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def save_edf(name, X, blinks, container=edfio.Edf, signal=edfio.EdfSignal):
    rows = [(x, RATE, label) for x, label in zip(X.T, NAMES, strict=True)]
    rows += [(blinks, RATE, "EOG"), (X[::4, 0], RATE / 4, "Resp")]
    signals = [signal(x, rate, label=label, physical_dimension="uV") for x, rate, label in rows]
    marks = [edfio.EdfAnnotation(150, 5, "BAD_move"), edfio.EdfAnnotation(3, None, "go")]
    container(signals, annotations=marks).write(name)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("long"), np.random.default_rng(0)
    S = sources(rng, N, 4)
    S[:, 0] = 0.1 * S[:, 0] + 30 * np.exp(-(((np.arange(N) % 700 - 350) / 20) ** 2))
    X = S @ mixing(rng, 4, 4).T
    np.save(folder / "x.npy", X.astype(np.float32))
    np.save(folder / "across.npy", X.T.copy())
    soundfile.write(folder / "x.wav", X / 200, 8000, "FLOAT")
    table = pl.DataFrame(X, NAMES).with_columns(seconds=np.arange(N) / RATE, note=pl.lit("a"))
    late = pl.when(pl.int_range(N) > 12_000).then(pl.col("Oz")).alias("Oz")
    table.with_columns(late).write_parquet(folder / "x.parquet", row_group_size=7000)
    save_edf(folder / "x.edf", X, S[:, 0])
    save_edf(folder / "x.bdf", X, S[:, 0], edfio.Bdf, edfio.BdfSignal)
    info = mne.create_info([*NAMES, "EOG"], RATE, ["eeg"] * 4 + ["eog"])
    raw = mne.io.RawArray(1e-6 * np.c_[X, S[:, 0]].T, info, first_samp=77, verbose="error")
    raw.save(folder / "x.fif", verbose="error")
    return folder


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same_recording(path, other):
    one, two = files.read(Path(path)), files.read(Path(other))
    assert (one.names, one.rate, list(one.labels)) == (two.names, two.rate, list(two.labels))
    assert_allclose(one.data, two.data, atol=1e-3 * np.nanstd(two.data))
    assert_array_equal(one.valid, two.valid)


@pytest.mark.parametrize(
    "name", ["x.npy", "across.npy", "x.wav", "x.parquet", "x.edf", "x.bdf", "x.fif"]
)
def test_a_long_file_is_read_and_separated_as_a_short_one_is(inputs, name):
    whole = files.read(path := inputs / name)
    with memory.limited("1MB"):
        long = files.read(path)
    assert isinstance(long.data, Tape)
    assert (long.names, long.rate, long.breaks) == (whole.names, whole.rate, whole.breaks)
    assert_array_equal(long.valid, whole.valid)
    assert_allclose(np.asarray(long.data), whole.data)
    assert list(long.labels) == list(whole.labels)
    for label in set(whole.labels) - {"note"}:
        assert_allclose(long.labels[label].values, whole.labels[label].values, atol=1e-15)

    command = f"separate {path} --method fastica --json --no-report"
    here, there = (
        json.loads(run(f"{command} {more}").stdout) for more in ("-o a", f"-o b {LIMIT}")
    )
    assert there["findings"] == here["findings"]
    result = unmix.load("a/model.npz")
    assert_allclose(unmix.load("b/model.npz").unmixing @ result.mixing, np.eye(4), atol=1e-3)
    if name in ("x.bdf", "x.fif"):
        assert_allclose(np.load("b/sources.npy"), result.transform(whole.data), atol=1e-2)
    else:
        assert_same_recording(there["files"][0], here["files"][0])


@pytest.mark.parametrize(
    ("name", "output", "what"),
    [
        ("across.npy", "y.npy", "--like 0 --rate 200"),
        ("x.parquet", "y.parquet", "--like Fp1 --exclude Oz"),
        ("x.parquet", "y.csv.gz", "--like Fp1"),
        ("x.fif", "y.fif", "--like EOG"),
        ("x.edf", "y.edf", "--like EOG"),
        ("x.bdf", "y.bdf", "--like EOG"),
        ("x.bdf", "y.fif", "--like EOG --channels Fp1,Cz,Pz,Oz,Resp"),
    ],
)
def test_a_long_file_is_cleaned_as_a_short_one_is(inputs, name, output, what):
    command = f"clean {inputs / name} {what} --method fastica --json --no-report"
    assert json.loads(run(f"{command} -o b/{output} {LIMIT}").stdout)["removed"]
    run(f"{command} -o a/{output}")
    assert_same_recording(f"b/{output}", f"a/{output}")


def test_a_long_file_gets_a_report_and_can_be_applied_to(inputs):
    run(f"separate {inputs}/x.edf {LIMIT}")
    assert Path("unmixed/report.html").stat().st_size
    run(f"apply unmixed/model.npz {inputs}/x.edf -o s.npy {LIMIT}")
    written = files.select(files.read(Path("unmixed/sources.edf")), ["source-*"])
    assert_allclose(np.load("s.npy"), written.data, atol=1e-3)
    refusal = run(f"apply unmixed/model.npz {inputs}/x.edf -o s.bdf {LIMIT}", 2)
    assert "can only be written whole" in refusal.stderr


def test_a_range_is_widened_alike_in_every_piece(inputs):
    with memory.limited("1MB"):
        long = files.read(inputs / "x.edf")
        louder = replace(long, data=Tape(long.data.blocks.map(lambda x: 3 * x)))
        (note,) = edf.write(Path("y.edf"), louder)
    assert "Widened" in note
    assert_allclose(files.read(Path("y.edf")).data, louder.data, atol=1e-8)


def test_ctrl_c_while_writing_leaves_nothing(inputs, monkeypatch):
    def interrupt(self, rows):
        if rows.start:
            raise KeyboardInterrupt
        return np.zeros((rows.stop or 0, self.shape[1]), self.dtype)

    monkeypatch.setattr(Tape, "__getitem__", interrupt)
    run(f"separate {inputs}/x.npy --no-report {LIMIT}", 1)
    assert not list(Path().iterdir())


def test_the_bar_follows_each_pass(inputs):
    shares = []
    with unmix.progress_bar() as step:
        _watcher.set(shares.append)
        unmix.separate(np.load(inputs / "x.npy", mmap_mode="r"), memory_limit="1MB", progress=step)
    assert 0 < min(shares) < max(shares) == 1


def test_a_fit_on_a_cluster_or_a_device(inputs):
    command = "separate {} --method fastica --no-report --force {}".format
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, processes=True, **local) as cluster:
        there = f"--scheduler {cluster.scheduler_address}"
        for name in ("x.npy", "x.parquet", "x.edf", "x.fif", "x.wav"):
            run(command(inputs / name, "-o here"))
            for more in ["", LIMIT][name != "x.npy" :]:
                run(command(inputs / name, f"-o there {there} {more}"))
                overlap = (
                    unmix.load("there/model.npz").unmixing @ unmix.load("here/model.npz").mixing
                )
                assert_allclose(overlap, np.eye(4), atol=1e-3)
        assert "one place" in run(command(inputs / "x.npy", f"{there} --device cpu"), 2).stderr
    pytest.importorskip("torch")
    run(command(inputs / "x.wav", "-o there --device cpu"))
    assert_same_recording("there/source-0.wav", "here/source-0.wav")


@pytest.mark.parametrize(
    ("option", "message"),
    [("--memory-limit 4", "such as 4GB"), ("--scheduler pigeon://x", "No Dask scheduler")],
)
def test_bad_options_get_a_message(inputs, option, message):
    assert message in run(f"separate {inputs}/x.npy {option}", 2).stderr

"""Compressed tables, Parquet, workbooks, .npz, .mat and pictures; and writing as it was read."""

import json
import shlex
import zipfile
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image
from scipy.io import savemat

import unmix
from unmix import InputError, files
from unmix.cli import main
from unmix.files import results
from unmix.files.outputs import Outputs

SOURCES = np.random.default_rng(0).uniform(size=(1200, 3))
X = SOURCES @ np.array([[1, 0.5, 0.2], [0.3, 1, 0.6], [0.7, 0.1, 1]])
TABLE = "# Fs = 250\na,id,+b,remark,c\nuV,,uV,,mV\n" + "".join(
    f"{a},{i:04},{b if i != 5 else 'NaN'},{'-' if i % 2 else 'rest'},{c}\n"
    for i, (a, b, c) in enumerate(X[:200].tolist())
)
TABLES = ["tsv", "txt", "csv.gz", "csv.bz2", "tsv.xz", "csv.zst", "parquet", "xlsx"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)


def read(name, **options):
    return files.read(Path(name), **options)


def write(name, recording):
    Outputs().write(results.one_file(Path(name), recording))
    return name


def run(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_a_table_is_written_as_it_was_read():
    assert Path(write("u.csv", read("t.csv"))).read_text() == TABLE.replace("+b", "'+b")


@pytest.mark.parametrize(
    "content", ["0.5,1.25\n-2.0,0.1\n3.0,NaN\n", "Fz,0.5,1.5,0.1\nCz,2.0,NaN,0.3\n"]
)
def test_no_header_is_added_and_rows_stay_rows(content):
    Path("t.csv").write_text(content)
    assert Path(write("u.csv", read("t.csv"))).read_text() == content


@pytest.mark.parametrize("suffix", TABLES)
def test_every_kind_of_table_holds_the_same(suffix):
    table = read("t.csv")
    again = read(write(f"u.{suffix}", table))
    assert_allclose(again.data, table.data, rtol=1e-15 * (suffix == "xlsx"))
    assert again.form.columns == ("a", "id", "+b", "remark", "c")
    assert list(again.labels["id"].values) == [f"{i:04}" for i in range(200)]


def test_changed_channels_go_back_among_the_others():
    whole = read("t.csv")
    part = files.select(whole, ["c,a"])
    again = read(write("u.csv", files.put_back(whole, replace(part, data=-part.data))))
    assert_array_equal(again.data, whole.data * [-1, 1, -1])
    assert again.form.columns == whole.form.columns


def test_a_column_with_stray_words_may_be_left_out_and_is_kept():
    Path("t.csv").write_text(TABLE.replace("NaN", "lost"))
    assert "t.csv: line 9, column '+b': 'lost'" in run("separate t.csv", 2).stderr
    assert json.loads(run("separate t.csv --exclude 1 --json").stdout)["channels"] == ["a", "c"]
    run("apply unmixed/model.npz t.csv -o s.csv")
    assert ",lost," in Path(write("u.csv", read("t.csv", keep_faults=True))).read_text()


def test_parquet_may_hold_integers_that_numpy_lacks():
    counts = (1000 * X).astype(int)
    pl.DataFrame(counts).cast(pl.Int128).write_parquet("t.parquet")
    assert_array_equal(read("t.parquet").data, counts)


def test_parquet_keeps_its_types():
    start = datetime(2024, 1, 1)
    times = [start + timedelta(milliseconds=4 * i) for i in range(len(X))]
    frame = pl.DataFrame(X.astype(np.float32), ["a", "b", "c"])
    frame = frame.with_columns(at=pl.Series(times), good=True, tags=[1, 2], id=2**60 + 1)
    frame.write_parquet("t.parquet")
    recording = read("t.parquet")
    assert (recording.channels, recording.rate) == (("a", "b", "c"), 250)
    assert pl.read_parquet(write("u.parquet", recording)).equals(frame)
    assert pl.read_csv(write("u.csv", recording)).shape == frame.shape


def test_text_is_never_a_formula_in_a_workbook():
    Path("t.csv").write_text(TABLE.replace("rest", "=1+1"))
    cell = openpyxl.load_workbook(write("u.xlsx", read("t.csv"))).active["D4"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_sheet_or_a_member_is_named_unless_it_dwarfs_the_rest():
    book = openpyxl.load_workbook(write("t.xlsx", read("t.csv")))
    book.create_sheet("About", 0).append(["Recorded on Monday"])
    book.save("one.xlsx")
    book.copy_worksheet(book["Sheet"]).title = "Second"
    book.save("two.xlsx")
    for name, members in {"one.zip": ["a.csv"], "two.zip": ["a.csv", "Second"]}.items():
        with zipfile.ZipFile(name, "w") as archive:
            for member in members:
                archive.writestr(member, TABLE)
    for suffix in ["xlsx", "zip"]:
        assert read(f"one.{suffix}").data.shape == (200, 3)
        assert read(f"two.{suffix}", variable="Second").data.shape == (200, 3)
        with pytest.raises(InputError, match=r"Second.*--variable"):
            read(f"two.{suffix}")


def save(suffix, **variables):
    savemat("v.mat", variables) if suffix == "mat" else np.savez("v.npz", **variables)
    return f"v.{suffix}"


@pytest.mark.parametrize("suffix", ["npz", "mat"])
class TestVariables:
    def test_rate_and_names_come_from_beside_the_matrix(self, suffix):
        first = read(save(suffix, eeg=X.T, A=np.eye(3), Fs=250, labels=["a", "bb", "c"]))
        for recording in [first, read(write(f"w.{suffix}", first), variable="eeg")]:
            assert_array_equal(recording.data, X)
            assert (recording.channels, recording.rate) == (("a", "bb", "c"), 250)
            assert recording.form.channel_axis == 0
            assert_array_equal(recording.form.beside["A"], np.eye(3))

    def test_one_of_several_must_be_named(self, suffix):
        name = save(suffix, X=X, S=SOURCES)
        assert "--variable" in run(f"separate {name}", 2).stderr
        assert "Choose among" in run(f"separate {name} --variable Y", 2).stderr
        run(f"separate {name} --variable X")
        assert_allclose(unmix.load("unmixed/model.npz").mean, X.mean(axis=0))

    def test_vectors_are_columns(self, suffix):
        recording = read(save(suffix, t=np.arange(len(X)) / 8, a=X[:, 0], b=X[:, 1], fs=8))
        assert_array_equal(recording.data, X[:, :2])
        assert (recording.channels, recording.rate) == (("a", "b"), 8)


def test_any_name_of_a_variable_survives():
    assert read(write("w.npz", read(save("mat", X=X, file="abc")))).form.beside["file"] == "abc"
    assert_array_equal(read(write("w.mat", read(save("npz", **{"_my data": X})))).data, X)


def test_fieldtrip_trials_are_joined_with_breaks():
    trials = np.empty(2, object)
    trials[:] = X[:500].T, X[500:].T
    data = {"trial": trials, "fsample": 100.0, "label": np.array(["a", "b", "c"], object)}
    recording = read(save("mat", data=data | {"elec": {"tra": np.eye(60)}}), variable="data")
    assert_array_equal(recording.data, X)
    assert (recording.channels, recording.rate, recording.breaks) == (("a", "b", "c"), 100, (500,))


@pytest.mark.parametrize("split", [500, 600])
def test_runs_in_a_cell_array_may_have_a_column_for_each_channel(split):
    runs = np.empty(2, object)
    runs[:] = [X[:split], X[split:]]
    recording = read(save("mat", runs=runs))
    assert_array_equal(recording.data, X)
    assert recording.breaks == (split,)


def test_an_array_of_structures_names_the_channels():
    places = np.array([(name, 1.0) for name in "abc"], [("labels", object), ("X", object)])
    recording = read(save("mat", EEG={"data": X.T, "srate": 128, "chanlocs": places}))
    assert (recording.channels, recording.rate) == (("a", "b", "c"), 128)


def test_both_versions_of_a_real_mat_file_agree(shared_data):
    old, new = (read(shared_data / f"formats/mat/fieldtrip_cnt_raw_v{v}.mat") for v in (7, 73))
    assert_array_equal(old.data, new.data)
    assert (new.data.shape, new.rate, new.channels) == ((2001, 125), 400, old.channels)
    assert files.select(new, ["8-11"]).channels == ("8", "9", "11")


@pytest.mark.parametrize("array", [X, X.T, np.asfortranarray(X, ">f4")])
def test_an_array_keeps_its_orientation(array):
    np.save("x.npy", array)
    assert_array_equal(np.load(write("y.npy", read("x.npy"))), array, strict=True)


def save_pictures(data, shape, stem="p"):
    for i, channel in enumerate(data.T):
        Image.fromarray((255 * channel).astype(np.uint8).reshape(shape)).save(f"{stem}{i}.png")


@pytest.mark.parametrize("shape", [(30, 40), (20, 20, 3)])
@pytest.mark.parametrize(
    ("output", "inputs"), [("m.png", "m-0.png m-1.png m-2.png"), ("m.tif",) * 2]
)
def test_pictures_come_back_from_their_mixtures(shape, output, inputs):
    save_pictures(SOURCES, shape)
    run(f"mix p0.png p1.png p2.png -o {output}")
    run(f"separate {inputs} -o out")
    run(f"apply out/model.npz {inputs} -o again")
    found = np.array([Image.open(f"out/source-{i}.png") for i in range(3)])
    assert found.shape == (3, *shape)
    assert np.corrcoef(SOURCES.T, found.reshape(3, -1))[:3, 3:].max(axis=1).min() > 0.99
    assert_array_equal(Image.open("again/source-1.png"), found[1])


def test_one_picture_is_its_colours_and_sizes_must_agree():
    save_pictures(SOURCES.reshape(-1, 1), (30, 40, 3))
    save_pictures(SOURCES, (40, 30), "q")
    recording = read("p0.png")
    assert (recording.channels[0], recording.picture, recording.ordered) == ("red", (30, 40), False)
    assert "40 × 30 pixels, but q0.png is 30 × 40" in run("separate p0.png q0.png", 2).stderr
    assert "only from pictures" in run(f"mix {save('npz', X=X)} -o m.png", 2).stderr


@pytest.mark.parametrize("name", ["turned.png", "turned.webp"])
def test_every_frame_is_turned_upright(name):
    frames, exif = (100 * X.T).astype(np.uint8).reshape(3, 30, 40), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    first, *rest = map(Image.fromarray, frames)
    first.save(name, save_all=True, append_images=rest, exif=exif, lossless=True)
    assert_array_equal(read(name).data.T, np.rot90(frames, -1, (1, 2)).reshape(3, -1))


@pytest.mark.parametrize("name", ["~/u.parquet", "~/u.fif", "U.FIF", "U.CSV.GZ"])
def test_an_output_goes_where_it_is_named(name, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert read(write(name, files.Recording(X, "arrays", rate=250))).data.shape == X.shape


@pytest.mark.parametrize("ending", [".wav", ".npz", ".PNG", ".csv.gz"])
def test_an_output_needs_a_name_before_its_ending(ending):
    with pytest.raises(InputError, match="only an ending"):
        write(ending, read("t.csv"))


@pytest.mark.parametrize("name", ["U.SET", "U.VHDR", "U.FIF.GZ"])
def test_an_ending_that_mne_refuses_is_not_called_damage(name):
    Path(name).write_text("any")
    with pytest.raises(InputError, match="lower case"):
        read(name)


@pytest.mark.parametrize("suffix", [*TABLES[2:], "npz", "mat", "png", "tif", "jpg"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_truncated_files_are_refused(suffix, share):
    path = Path(f"u.{suffix}")
    if suffix in ("png", "tif", "jpg"):
        first, *rest = map(Image.fromarray, (100 * X.T).astype(np.uint8).reshape(3, 30, 40))
        first.save(path, **({"save_all": True, "append_images": rest} if suffix == "tif" else {}))
    else:
        write(path, read("t.csv"))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="cut short"):
        read(path)


@pytest.mark.parametrize("suffix", ["csv", *TABLES[2:], "npy", "npz", "mat", "png", "tif"])
def test_a_full_disk_leaves_no_output(suffix):
    resource = pytest.importorskip("resource")
    recording = replace(files.Recording(X, "arrays"), picture=(30, 40))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(InputError, match="Cannot write"):
            write(f"new/u.{suffix}", recording)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not Path("new").exists()


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "npz", "mat"])
def test_a_file_that_must_be_read_whole_is_refused_if_it_cannot_be(suffix, monkeypatch):
    monkeypatch.setattr("unmix.blocks.memory.available", lambda: 10**8)
    with Path(f"large.{suffix}").open("wb") as file:
        file.truncate(6 * 10**7)
    with pytest.raises(InputError, match=r"60 MB.*100 MB of memory.*\.parquet"):
        read(f"large.{suffix}")


def test_force_clears_our_sources_of_another_kind_and_no_one_elses():
    np.save("x.npy", X)
    write("x.csv", read("x.npy"))
    for name, left in [("x.csv", "csv"), ("x.npy", "npy"), ("x.csv", "csv")]:
        run(f"separate {name} -o out --force")
        assert [path.name for path in Path("out").glob("sources.*")] == [f"sources.{left}"]
    np.save("out/sources.npy", SOURCES)
    run("separate x.csv -o out --force")
    assert_array_equal(np.load("out/sources.npy"), SOURCES)

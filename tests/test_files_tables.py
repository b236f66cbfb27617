import csv
import gzip
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from unmix import InputError, files
from unmix.files import results

VALUES = np.random.default_rng(0).laplace(size=(40, 3)).round(4)
ROWS = [",".join(f"{x:.4f}" for x in row) for row in VALUES]
BODY = "\n".join(ROWS) + "\n"
CLEAN = "a,b,µ\n" + BODY


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return files.read(path, **options)

    return read


def with_column(name, cells):
    return f"{name},a,b,c\n" + "".join(f"{c},{row}\n" for c, row in zip(cells, ROWS, strict=True))


def with_row(index, row):
    return "a,b,c\n" + "\n".join([*ROWS[:index], row, *ROWS[index + 1 :]]) + "\n"


SPELLINGS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "aligned": re.sub("(?m)^|,", "   ", CLEAN),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "aligned decimal commas": CLEAN.replace(",", "  ").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "minus signs": CLEAN.replace("-", "\u2212"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "no final newline": CLEAN.strip(),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n", 9),
    "comments": "# made today\n% at 250 Hz\n" + CLEAN + "# the end\n",
    "commented header": "# " + CLEAN,
    "titles": "Session 3\nSubject,12\n\n" + CLEAN,
    "setting above the header": "Rate,250,Hz\n" + CLEAN,
    "padded title": "Session,,\n" + CLEAN,
    "units": "a,b,µ\nmV,mV,A\n" + BODY,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_table(read, spelling):
    recording = read(SPELLINGS[spelling])
    assert_array_equal(recording.data, VALUES)
    assert recording.channels == ("a", "b", "µ")
    assert not recording.labels


def test_gzip_is_read_unless_cut_short(read):
    packed = gzip.compress(CLEAN.encode())
    assert_array_equal(read(packed, "t.csv.gz").data, VALUES)
    with pytest.raises(InputError, match="cut short"):
        read(packed[:-20], "t.csv.gz")


@pytest.mark.parametrize("title", ["", "Session 3,,\n"])
def test_without_a_header_no_row_is_lost(read, title):
    recording = read(title + BODY)
    assert_array_equal(recording.data, VALUES)
    assert recording.channels is None


def test_a_header_of_whole_numbers_is_not_a_sample(read):
    recording = read("0,1,2\n" + BODY)
    assert_array_equal(recording.data, VALUES)
    assert recording.channels == ("0", "1", "2")


def test_rows_may_be_channels(read):
    wide = "\n".join(",".join(map(str, channel)) for channel in VALUES.T)
    assert_array_equal(read(wide).data, VALUES)
    assert_array_equal(read(wide, channel_axis=1).data, VALUES.T)


@pytest.mark.parametrize("cell", ["", "-", "NA", "nan", "#N/A"])
@pytest.mark.parametrize("row", [0, 20])
@pytest.mark.parametrize("column", [0, 2])
def test_missing_cells_are_nan(read, cell, row, column):
    cells, expected = ROWS[row].split(","), VALUES.copy()
    cells[column], expected[row, column] = cell, np.nan
    assert_array_equal(read(with_row(row, ",".join(cells))).data, expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_row(7, "1.5,oops,2.5"), "line 9, column 'b': 'oops'"),
        ("\n\n" + with_row(7, "\n1.5,oops,2.5"), "line 12, column 'b'"),
        (with_row(0, "#DIV/0!,1.5,2.5"), "line 2, column 'a'"),
        (with_row(7, "1.5,2.5"), "line 9 has 2 cells"),
        (with_row(7, "1.5,2.5,3.5,4.5"), "line 9 has 4 cells"),
        (CLEAN[:-12], "cut short"),
        ("a,b,c\n" + BODY.replace("\n", " mV\n"), "without units"),
        ("a;b\n" + "1,234;0,5\n987;0,25\n" * 9, "fraction or thousands"),
        (with_column("name", ["x"] * 40) + "Total,1,2,3\n", "summary"),
        ("a,b\n" + BODY, "line 1 has 2 cells"),
        ("a,b,c\n", "no rows of numbers"),
        (bytes(range(256)) * 4, "text"),
        (CLEAN + BODY * 20 + "\0" * 99, "line 842 is not text"),
    ],
    ids=range(13),
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Time (s)", [f"{i**2 / 7:.3f}" for i in range(40)]),
        ("x", [f"{i / 128:.3f}" for i in range(40)]),
        ("packet", [i % 16 for i in range(40)]),
        ("class", [i // 20 for i in range(40)]),
        ("gene", [f"b{i:04}" for i in range(40)]),
        ("timestamp", [1_700_000_000_000_000_001 + i for i in range(40)]),
    ],
)
def test_labels_stay_out_and_are_carried_unchanged(read, tmp_path, name, cells):
    recording = read(with_column(name, cells))
    assert_array_equal(recording.data, VALUES)
    out = tmp_path / "out.csv"
    results.one_file(out, recording)[out](out)
    carried = [row[name] for row in csv.DictReader(out.read_text().splitlines())]
    for ours, theirs in zip(carried, cells, strict=True):
        assert ours == str(theirs) or (name == "x" and float(ours) == float(theirs))
    assert_array_equal(files.read(out).data, VALUES)


@pytest.mark.parametrize(
    ("name", "cells"),
    [("sorted", np.sort(VALUES[:, 0])), ("saw", np.arange(40) % 16 / 8), ("T", VALUES[:, 1])],
)
def test_signals_that_resemble_clocks_are_channels(read, name, cells):
    assert read(with_column(name, cells)).channels == (name, "a", "b", "c")


def test_a_column_of_rare_remarks_is_a_label(read):
    recording = read("a,b,c,remark\n" + BODY.replace("\n", ",\n") * 20 + "1.5,2.5,3.5,blink\n")
    assert (recording.data.shape, list(recording.labels)) == ((801, 3), ["remark"])


def test_repeated_and_missing_names_become_distinct(read):
    assert read("a,a,\n" + BODY).channels == ("a", "a (2)", "column-2")


def test_names_are_not_patterns(read):
    assert_array_equal(read("^a.*$,*,c\n" + BODY + ",,\n").data, VALUES)


def test_real_tables(shared_data):
    foetal = files.read(shared_data / "ecg/foetal_ecg.dat")
    assert_array_equal(foetal.data, np.loadtxt(shared_data / "ecg/foetal_ecg.dat")[:, 1:])
    with_units = files.read(shared_data / "ecg/a01.csv")
    assert with_units.channels == ("AECG1", "AECG2", "AECG3", "AECG4")
    assert np.isnan(with_units.data).sum() == 18
    assert files.read(shared_data / "eeg/eeg-eye-state.csv").data.shape == (14980, 14)
    assert files.read(shared_data / "genes/X.csv.gz").data.shape == (3923, 278)
    board = files.read(next(shared_data.glob("eeg/OpenBCI*.txt")))
    assert files.select(board, ["EXG*"]).data.shape == (22490, 8)

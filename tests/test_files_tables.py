import csv
import re
from datetime import datetime, timedelta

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
    "crlf and blank lines": CLEAN.replace("\n", "\r\n") + "\r\n\r\n",
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "crlf, then cr": CLEAN.replace("\n", "\r").replace("\r", "\r\n", 30),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "no final newline": CLEAN.strip(),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n", 9) + ",,\n,,\n",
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


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "\xa0,", "'."])
def test_grouped_digits_are_read_once_the_decimal_mark_is_plain(read, marks):
    rows = "".join(f"{1e4 * a:,.1f};{1e4 * b:,.0f}\n" for a, b, _ in VALUES)
    recording = read("a;b\n" + rows.translate(str.maketrans(",.", marks)))
    assert_array_equal(recording.data, (1e4 * VALUES[:, :2]).round())


@pytest.mark.parametrize("row", [0, 7])
def test_a_row_of_empty_cells_is_a_lost_sample_unless_a_clock_says_otherwise(read, row):
    expected = VALUES.copy()
    expected[row] = np.nan
    assert_array_equal(read(with_row(row, ",,")).data, expected)
    assert_array_equal(read(with_column("time", range(40)).replace("\n", "\n,,,\n")).data, VALUES)


@pytest.mark.parametrize("cell", [" ", '""'])
def test_padded_and_quoted_empty_rows_are_not_samples(read, cell):
    assert_array_equal(read(CLEAN + ",".join([cell] * 3)).data, VALUES)
    timed = with_column("time (s)", range(40)).replace("\n", f"\n{','.join([cell] * 4)}\r\n", 9)
    assert_array_equal(read(timed).data, VALUES)
    assert read(timed).rate == 1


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
        (with_row(0, "1.5,#DIV/0!,#DIV/0!"), "line 2, column 'b'"),
        ("a,b\n1.5,about 2\n" + "0.5,2.5\n" * 9, "line 2, column 'b'"),
        (with_row(7, "1.5,2.5"), "line 9 has 2 cells"),
        (with_column("note", ['"up, down"'] + [""] * 39) + ",1.5,2.5", "line 42 has 3 cells"),
        (with_row(7, "1.5,2.5,3.5,4.5"), "line 9 has 4 cells"),
        (CLEAN[:-12], "cut short"),
        ("a,b,c\n" + BODY.replace("\n", " mV\n"), "without units"),
        ("a;b\n" + "1,234;0,5\n987;0,25\n" * 9, "fraction or thousands"),
        (with_column("name", ["x"] * 40) + "Total,1,2,3\n", "summary"),
        ("a,b\n" + BODY, "line 1 has 2 cells"),
        ("a,b,c\n", "no rows of numbers"),
        ("0,1,2,3\n" + BODY, "line 1 has 4 cells"),
        (with_row(7, "1.5,2.5").replace(ROWS[9], "NA,1.5,"), "line 9 has 2 cells"),
        (bytes(range(256)) * 4, "text"),
        (CLEAN + BODY * 20 + "\0" * 99, "line 842 is not text"),
    ],
    ids=range(18),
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


LONG = np.random.default_rng(1).laplace(size=(400, 3)).round(4)
HELD = np.repeat(LONG[:40, 2], 10)


@pytest.mark.parametrize(
    ("header", "column", "left_out"),
    [
        ("a,b,Accel X", HELD, True),
        ("a,b,Not Used", 0 * HELD, True),
        ("EEG1,EEG2,gyro_x", LONG[:, 2], True),
        ("a,b,eyes", HELD > 0, True),
        ("accel1,accel2,accel3", LONG[:, 2], False),
        ("EEG1,EEG2,EEG other", HELD, False),
        ("a,b,square", np.sign(HELD), False),
        ("a,b,flat", 0 * HELD, False),
    ],
)
def test_some_columns_are_channels_only_in_some_company(read, header, column, left_out):
    rows = np.column_stack([LONG[:, :2], column]).tolist()
    recording = read(header + "".join(f"\n{a},{b},{c}" for a, b, c in rows))
    assert list(recording.labels) == header.split(",")[2:] * left_out
    assert_array_equal(files.select(recording, [header]).data, rows)


@pytest.mark.parametrize(
    ("content", "rate"),
    [
        ("# Sampling rate: 2.5 kHz\n" + CLEAN, 2500),
        ("Rate,250,Hz\n" + CLEAN, 250),
        ("% fs = 128\n" + CLEAN, 128),
        ("# Sample rate = 1,000 Hz\n" + CLEAN, None),
        ("# Heart rate 60\n" + CLEAN, None),
        ("# fs = 100\n# fs = 200\n" + CLEAN, None),
        (with_column("TIME (S)", [f"{i / 128:.3f}" for i in range(40)]), 128),
        (with_column("t_ms", ["", *range(2, 80, 2)]), 500),
        (with_column("when", [f"2024-01-01 10:00:{i / 4:06.3f}" for i in range(40)]), 4),
        (with_column("time", range(40)).replace("\n", "\nms,V,V,V\n", 1), 1000),
        (with_column("when", [f"2024-01-01T10:00:{i / 4:06.3f}+01:00" for i in range(40)]), 4),
        (with_column("time", range(40)), None),
        (with_column("time (s)", [*range(20), *range(21, 41)]), None),
    ],
    ids=range(13),
)
def test_the_rate_is_taken_only_where_it_is_plain(read, content, rate):
    assert read(content).rate == rate


@pytest.mark.parametrize(
    "spelling",
    ["%d/%m/%Y %H:%M:%S.%f", '"%d.%m.%y %H:%M:%S,%f"', '"%b %d, %Y %I:%M:%S.%f %p"', "%H:%M:%S.%f"],
)
@pytest.mark.parametrize("hour", [12, 23])
def test_the_time_of_day_gives_the_rate_beside_any_date(read, spelling, hour):
    start = datetime(2024, 2, 1, hour, 59, 55)
    times = [f"{start + timedelta(seconds=i / 4):{spelling}}" for i in range(41)]
    assert read(with_column("when", times[:40])).rate == 4
    assert read(with_column("when", times[:20] + times[21:])).rate is None


@pytest.mark.parametrize(
    ("cell", "ordered"),
    [
        ("b{:04}", False),
        ("10:00:{:02}", True),
        ("19{:02}-01-01", True),
        ("rest", True),
        ("March 1 19{:02}", True),
        ("Thu Feb  1 10:00:{:02} 2024", True),
        ("plot 1 {}", False),
    ],
)
def test_named_rows_are_not_a_time_series(read, cell, ordered):
    assert read(with_column("x", map(cell.format, range(40)))).ordered == ordered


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
    assert board.channels == tuple(f"EXG Channel {i}" for i in range(8))
    assert (len(board.data), board.rate, with_units.rate) == (22490, 250, 1000)


def test_rs_numbered_rows_need_no_heading(read):
    rows = [f'"{i}" {row.replace(",", " ")}' for i, row in enumerate(ROWS, 1)]
    recording = read("\n".join(['"a" "b" "c"', *rows]), "table.txt")
    assert recording.names == ("a", "b", "c")
    assert_array_equal(recording.data, VALUES)

"""pandas and Polars frames, wherever an array will do."""

import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from signals import finding, mixture

import unmix
from unmix.inputs import as_samples

X = mixture(k=3, n_samples=2000)[0]
NAMES = ("Fz", "Cz", "Pz")
COLUMNS = dict(zip(NAMES, X.T, strict=True))


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def frame(request):
    return request.param


@pytest.fixture(scope="module")
def result():
    return unmix.separate(X, channels=NAMES)


def test_a_frame_gives_the_arrays_result_and_its_names(frame, result):
    fitted = unmix.separate(frame(COLUMNS))
    assert fitted.channels == NAMES
    assert_allclose(fitted.unmixing, result.unmixing, atol=1e-4)
    assert unmix.separate(frame(COLUMNS), channels=["a", "b", "c"]).channels == ("a", "b", "c")


def test_columns_are_matched_by_name_and_others_ignored(frame, result):
    shuffled = frame({"note": ["text"] * len(X)} | dict(reversed(COLUMNS.items())))
    assert_allclose(result.transform(shuffled), result.transform(X))
    whitening = unmix.whiten(frame(COLUMNS), "zca")
    assert whitening.channels == NAMES
    assert_allclose(whitening.transform(shuffled), whitening.transform(X))


def test_remove_gives_back_the_frame_with_all_else_in_it(frame, result):
    given = frame({"Pz": X[:, 2], "note": ["text"] * len(X), "Fz": X[:, 0], "Cz": X[:, 1]})
    cleaned = result.remove(given, [0])
    assert type(cleaned) is frame
    assert list(cleaned.columns) == list(given.columns)
    assert list(cleaned["note"]) == list(given["note"])
    assert_allclose(cleaned[list(NAMES)].to_numpy(), result.remove(X, [0]))
    assert_array_equal(given["Fz"], X[:, 0])


def test_remove_keeps_an_index_and_does_not_round_to_integers(result):
    given = pd.DataFrame((X * 100).astype(int), np.arange(len(X))[::-1] // 2, NAMES)
    cleaned = result.remove(given, 1)
    assert cleaned.index.equals(given.index)
    assert_allclose(cleaned, result.remove(given.to_numpy(), 1))


def test_missing_columns_are_named(frame, result):
    with pytest.raises(unmix.InputError, match=r"needs: Fz, Pz\. It has a, Cz, b"):
        result.transform(frame({"a": X[:, 0], "Cz": X[:, 1], "b": X[:, 2]}))


def test_numbered_columns_go_by_position_unless_they_were_reordered(frame, result):
    assert_allclose(result.transform(frame(X)), result.transform(X))
    numbered = frame(X)
    fitted = unmix.separate(numbered)
    assert_allclose(fitted.transform(frame(COLUMNS)), fitted.transform(X))
    assert_allclose(fitted.transform(numbered[numbered.columns[::-1]]), fitted.transform(X))


def test_a_repeated_name_works_only_in_the_fitted_order():
    given = pd.DataFrame(X, columns=["a", "a", "b"])
    fitted = unmix.separate(given)
    assert_allclose(fitted.remove(given, 0), fitted.remove(X, 0))
    with pytest.raises(unmix.InputError, match="Several columns are called a"):
        fitted.transform(given[["b", "a"]])


@pytest.mark.parametrize("cell", ["text", "1.5", datetime.datetime(2020, 1, 1)])
def test_a_column_of_text_or_dates_is_named(frame, cell):
    with pytest.raises(unmix.InputError, match=r"not real numbers: when \("):
        unmix.separate(frame(COLUMNS | {"when": [cell] * len(X)}))


@pytest.mark.parametrize("kind", ["category", complex, "timedelta64[s]"])
def test_other_columns_that_only_look_like_numbers_are_named(kind):
    with pytest.raises(unmix.InputError, match=r"not real numbers: odd \("):
        as_samples(pd.DataFrame({"a": [1.0, 2.0], "odd": pd.Series([1, 2]).astype(kind)}))


@pytest.mark.parametrize(
    "given",
    [
        *(
            pd.DataFrame({"a": pd.array([1, None], kind), "b": [True, False]})
            for kind in ("Int64", "Float32", "boolean", object)
        ),
        pd.DataFrame({"a": [Decimal(1), pd.NA], "b": [1, 0]}),
        pl.DataFrame({"a": [1, None], "b": [True, False]}),
        pl.DataFrame({"a": [Decimal(1), None], "b": [1.0, 0.0]}),
    ],
)
def test_missing_cells_of_any_numeric_type_become_nan(given):
    assert_array_equal(as_samples(given), [[1, 1], [np.nan, 0]], strict=True)


def test_rows_with_missing_cells_stay_out_of_the_fit(frame):
    fitted = unmix.separate(frame(COLUMNS | {"Cz": [*X[:-1, 1], None]}))
    assert finding(fitted, "missing").samples == (len(X) - 1,)


def test_float32_stays_float32(frame, result):
    assert result.transform(frame(X.astype(np.float32))).dtype == np.float32


def test_a_plain_pandas_frame_is_not_copied():
    assert np.shares_memory(as_samples(pd.DataFrame(X, copy=False)), X)


def test_a_lazy_frame_is_refused_with_the_cure():
    with pytest.raises(unmix.InputError, match="collect"):
        unmix.separate(pl.LazyFrame(COLUMNS))


def test_the_ecosystem_loads_only_when_it_is_used():
    script = """
import sys, numpy
from unmix import *
X = numpy.random.default_rng(0).laplace(size=(2000, 2))
separate(X).remove(X, 0)
assert not {"pandas", "polars", "sklearn", "mne"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)

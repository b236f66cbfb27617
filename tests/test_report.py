import base64
import io
import re
import subprocess
import sys
import tracemalloc
import warnings
from dataclasses import replace
from html import unescape
from pathlib import Path

import array_api_strict
import dask.array as da
import h5py
import matplotlib
import numpy as np
import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import unmix
from unmix import files, report
from unmix.blocks import Blocks
from unmix.cli import main
from unmix.demo import TOY_MATRIX, toy
from unmix.files import Recording
from unmix.report import canvas, panels, press, scalp, sections
from unmix.report.scene import Scene
from unmix.report.traces import Traces

X = np.random.default_rng(0).laplace(size=(4000, 3)) @ [[5, 2, 1], [1, 4, 2], [2, 1, 3]]
RESULT = unmix.separate(X, rate=100)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, status=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def fit(X, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=unmix.SeparationWarning):
        return unmix.separate(X, *arguments, **options)


def page_of(result, X, **options):
    report.write_report("page.html", result, X, **options)
    return Path("page.html").read_text("utf-8")


def embedded(page, kind):
    return [io.BytesIO(base64.b64decode(x)) for x in re.findall(rf'data:{kind}.*?,(.*?)"', page)]


# Decimation


@given(st.integers(1, 300_000), st.floats(0, 1), st.floats(0, 0.9))
def test_an_envelope_keeps_every_peak_in_its_place(n, where, left_out):
    rng = np.random.default_rng(n)
    x, row = rng.uniform(-1, 1, (n, 2)), int(where * (n - 1))
    x[row] = 50, -70
    keep = rng.random(n) >= left_out
    keep[row] = True
    traces = replace(Traces.of(x, "x"), raw=Blocks.of(x[keep]), kept=np.flatnonzero(keep))
    envelope = traces.envelope(range(n))
    assert len(envelope.rows) <= 720
    assert_array_equal(envelope.peaks, [row, row])
    assert_array_equal(np.nanmax(envelope.high, axis=1), x[keep].max(axis=0))
    assert_array_equal(np.nanmin(envelope.low, axis=1), x[keep].min(axis=0))
    assert abs(envelope.rows[np.nanargmax(envelope.high[0])] - row) <= n / 720 + 1
    assert_array_equal(traces.read(range(n)), np.where(keep, x.T, np.nan))


def test_a_long_recording_costs_no_more_page_or_memory_and_shows_its_one_spike():
    long = np.tile(X, (1000, 1))
    long[3_000_000] += 90 * RESULT.mixing[:, 0]
    short = len(page_of(RESULT, long[:100_000]))
    tracemalloc.start()
    page = page_of(RESULT, long)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(page) < 1.1 * short
    assert peak < long.nbytes / 4
    pixels = np.asarray(Image.open(embedded(page, "image")[1]).convert("RGB"), int)
    rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 100)
    assert rows.min() < 0.15 * len(pixels)
    assert (columns[rows.argmin()] - columns.min()) / np.ptp(columns) == pytest.approx(0.75, 0.02)


def test_an_array_on_disk_is_not_read_whole():
    with h5py.File("long.h5", "w") as file:
        long = file.create_dataset("X", data=np.tile(X, (1000, 1)))
        tracemalloc.start()
        peaks = Scene.of(RESULT, long).courses.high.max(axis=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < long.nbytes / 2
    assert_allclose(peaks, RESULT.transform(X).max(axis=0))


def test_arrays_in_other_places_give_the_same_plots():
    chunked = da.from_array(X, (1500, 2))
    for placed in chunked, chunked[chunked[:, 0] < np.inf], array_api_strict.asarray(X):
        scene = Scene.of(RESULT, placed)
        assert_allclose(scene.sources.read(scene.span).T, RESULT.transform(X), atol=1e-12)


def test_sixty_four_cards_with_scalp_maps_fit_in_five_megabytes(shared_data):
    recording = files.read(shared_data / "eeg" / "S088R10.edf")
    result = fit(recording.data, method="fastica", max_iter=20, rate=128, highpass=1)
    page = page_of(result, recording)
    assert page.count('alt="Scalp map') == 64
    assert len(page.encode()) < 5e6


# What the plots say


def test_a_reused_frame_gives_the_image_of_a_new_one():
    scene = Scene.of(RESULT, X)
    plots = [panel for i in (0, 1, 0) for panel in sections.card(scene, i)]
    with canvas.styled():
        used = press.Press()
        reused = [used.image(panel) for panel in plots][-5:]
        assert reused == [press.Press().image(panel) for panel in plots[-5:]]


def test_a_spectrum_peaks_at_the_tone_and_adds_up_to_its_power():
    tone = np.sin(2 * np.pi * 37 * np.arange(500_000) / 250)
    frequencies, (density,) = Traces.of(tone[:, None], "x", 250).spectra
    assert frequencies[density.argmax()] == pytest.approx(37, abs=0.5)
    assert density.sum() * frequencies[0] == pytest.approx(0.5, 0.02)


def test_the_plots_leave_out_what_the_fit_did():
    dirty = X + np.linspace(0, 5000, len(X))[:, None]
    dirty[100], dirty[2000:2100] = np.nan, 1e6
    valid = dirty[:, 0] != 1e6
    result = unmix.separate(dirty, rate=100, highpass=1, valid=valid)
    scene = Scene.of(result, Recording(dirty, "arrays", valid=valid))
    assert_allclose(np.nanstd(scene.sources.read(scene.span), axis=1), 1, 1e-3)
    assert len(scene.courses.outlines(0)) == 2


def test_the_plots_filter_across_short_gaps_as_the_fit_did():
    dirty = X + np.linspace(0, 5000, len(X))[:, None]
    dirty[np.random.default_rng(1).random(len(X)) < 0.2] = np.nan
    scene = Scene.of(fit(dirty, rate=100, highpass=1), Recording(dirty, "arrays"))
    assert_allclose(np.nanstd(scene.sources.read(scene.span), axis=1), 1, 1e-3)


def test_the_plots_leave_out_padding_but_not_the_plain_part_of_a_picture():
    padded = np.vstack([np.zeros((2000, 3)), X])
    result = unmix.separate(padded)
    scene = Scene.of(result, padded)
    assert_allclose(np.nanstd(scene.sources.read(scene.span), axis=1), 1, 1e-3)
    assert "leave out 2,000 samples" in page_of(result, padded)
    picture = Recording(padded, "images", ordered=False, picture=(60, 100))
    assert np.isfinite(Scene.of(result, picture).pictures).all()


def test_before_and_after_are_the_channels_and_their_cleaned_copy():
    scene = Scene.of(RESULT, X)
    assert_allclose(scene.channels.read(scene.span).T + RESULT.mean, X)
    assert_allclose(scene.without([1]).read(scene.span).T + RESULT.mean, RESULT.remove(X, [1]))


@pytest.mark.parametrize("method", ["kurtosis", "auto"])
def test_the_marked_angle_is_at_the_peak_and_the_axes_are_equal(method):
    pair = toy().mixtures * [1, 30]
    result = unmix.separate(pair, method=method)
    dial = sections.dial_of(Scene.of(result, pair))
    assert dial.chosen == pytest.approx(dial.criterion.argmax() / 10, abs=2)
    for ax in report.plot_stages(result, pair).axes[2::3]:
        assert_allclose(*np.diff(ax.transData.transform([(0, 0), (1, 1)]), axis=0)[0])


def test_standard_names_land_near_their_measured_places(shared_data):
    recording = files.read(shared_data / "eeg" / "S088R10.edf")
    names, types = recording.names, ["eeg"] * 64
    (named,), (placed,) = (scalp.scalps(names, types, known) for known in ({}, recording.positions))
    assert named.columns == placed.columns
    assert np.abs(named.places - placed.places).max() < 0.25  # A real head is no sphere.


def test_a_map_is_strongest_at_its_electrode_and_features_get_none():
    names = ["Fp1", "Fp2", "T7", "Cz", "T8", "O1", "O2"]
    (head,) = scalp.scalps(names, [""] * 7, {})
    with canvas.styled():
        image = press.Press().image(panels.scalp_map(head, np.eye(7)[0]))
    pixels = np.asarray(image, int)
    rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 2] > 90)
    assert rows.mean() < image.height / 3
    assert columns.mean() < image.width / 2
    assert not scalp.scalps([f"F{i}" for i in range(1, 7)], [""] * 6, {})


def test_merged_bars_keep_a_lone_weight_in_its_place():
    values = np.zeros(20_000)
    values[15_001], values[15_002] = 1, -0.5
    (ax,) = report.figures.sheet([[panels.weights(values, [""] * len(values), 352)]]).axes
    for bars, weight in zip(ax.patches, [1, -0.5], strict=True):
        x, y = bars.get_xy().T
        assert set(y) == {0, weight}
        assert x[y != 0].min() < 15_001 < x[y != 0].max() < x[y != 0].min() + 30


def test_players_hold_the_mixtures_and_the_sources():
    time = np.arange(16_000) / 8000
    sources = np.column_stack([np.sin(2000 * time) * np.sin(9 * time), np.sin(5000 * time)])
    x = sources @ [[1, 0.5], [0.4, 1]]
    result = unmix.separate_audio(x, 8000)
    heard = [soundfile.read(file)[0] for file in embedded(page_of(result, x), "audio")]
    for played, expected in zip(heard, [*x.T, *result.sources.T], strict=True):
        assert np.corrcoef(played[: len(x)], expected)[0, 1] > 0.99


# Odd inputs


def test_sound_with_a_gap_and_a_dead_microphone_has_every_player():
    x = X / 100 * [0, 1, 1]
    x[100:200] = np.nan
    with warnings.catch_warnings(action="ignore", category=unmix.SeparationWarning):
        result = unmix.separate_audio(x, 8000)
    assert len(embedded(page_of(result, x, removed=0), "audio")) == 3 + 2 + 2


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (X[:5], {"rate": 0.01}),
        (X * 1e-30, {"n_components": 1}),
        (np.column_stack([X[:, :2] * [1e9, 1], np.ones(4000), np.full(4000, np.nan)]), {}),
        (np.random.default_rng(0).random((40, 500)), {"n_components": 2, "method": "jade"}),
    ],
    ids=["tiny", "one source", "flat and missing", "wide"],
)
def test_odd_results_get_a_card_for_each_component(data, options):
    result = fit(data, **options)
    page = page_of(result, data, removed=0)
    assert page.count("<article") == len(result.components)
    assert all(finding.message in unescape(page) for finding in result.findings)


def test_large_colour_pictures_are_thinned():
    data = np.random.default_rng(0).random((40 * 1500 * 3, 2)) @ [[1, 0.5], [0.3, 1]]
    recording = Recording(data, "images", ordered=False, picture=(40, 1500, 3))
    page = page_of(unmix.separate(data, ordered=False), recording, removed=[0])
    assert "2 pictures of 1500 × 40 pixels" in page
    assert page.count('alt="Picture of') == 2 + 2 + 4


# Figures and tables


def test_figures_keep_names_as_text_and_ignore_the_users_style():
    names = [r"$\bad{x_1$", "$x_1$", "脑电"]
    frame = pd.DataFrame(X, columns=names)
    result = unmix.separate(frame, rate=100)
    with matplotlib.rc_context({"text.usetex": True}):
        before = dict(matplotlib.rcParams)
        figures = [
            report.plot_components(result, frame[names[::-1]], [0, 2]),
            report.plot_stages(result, frame),
            report.plot_cleaning(result, frame, 0),
            report.plot_eigenvalues(result),
            report.plot_convergence(result),
            report.plot_kurtosis_curve(unmix.separate(frame, 2), frame),
        ]
        assert dict(matplotlib.rcParams) == before
    with warnings.catch_warnings(action="error"):
        assert all(figure._repr_png_().startswith(b"\x89PNG") for figure in figures)
    texts = [text for figure in figures for text in figure.findobj(Text)]
    assert {*names[:2], "channel 2"} <= {text.get_text() for text in texts}
    assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())
    assert all(ax.get_xlabel() for figure in figures for ax in figure.axes)


def test_figures_refuse_what_they_cannot_show():
    with pytest.raises(unmix.InputError, match="exactly two"):
        report.plot_kurtosis_curve(RESULT, X)
    with pytest.raises(unmix.InputError, match="no component 3"):
        report.plot_components(RESULT, X, 3)
    with pytest.raises(unmix.InputError, match="needs 3"):
        report.plot_stages(RESULT, X[:, :2])


def test_a_result_prints_as_a_table():
    flat = np.column_stack([X, np.ones(len(X))])
    result = unmix.separate(flat, channels=["a", "b", "c", "<script>"])
    headline, header, *rows, finding = repr(result).splitlines()
    assert headline.startswith("3 sources from 4 channels and 4,000 samples")
    assert {len(row) for row in rows} == {len(header)}
    assert rows[1].split()[:2] == ["source-1", f"{result.components[1].variance_share:.1%}"]
    assert "<script>" in finding
    assert "&lt;script&gt;" in result._repr_html_()
    assert result._repr_html_().count("<tr>") == 4


# The commands


def test_the_toy_matrix_comes_back_on_nearly_every_seed():
    errors = [np.abs(toy(seed).estimated_matrix - TOY_MATRIX).max() for seed in range(300)]
    assert np.mean(np.array(errors) < 0.05) >= 0.98


def test_no_report_loads_no_plotting_and_leaves_no_stale_page():
    np.save("x.npy", X)
    run("separate x.npy -o out")
    assert Path("out/report.html").exists()
    script = (
        "import sys; from unmix.cli import main;"
        "main('separate x.npy -o out -n 2 --no-report --force'.split(), standalone_mode=False);"
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert not Path("out/report.html").exists()
    run("clean x.npy --model out/model.npz --remove 0 -o y.npy --no-report")
    assert not list(Path().rglob("*.html"))


def test_a_page_of_the_users_own_is_spared():
    np.save("x.npy", X)
    Path("report.html").write_text("mine")
    assert "--force" in run("separate x.npy -o .", status=2).stderr
    run("separate x.npy -o . --no-report --force")
    assert Path("report.html").read_text() == "mine"

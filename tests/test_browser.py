"""The pages, driven in headless Chromium."""

import os
import shlex
import shutil
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import pytest
import scalp
import soundfile
from click.testing import CliRunner
from numpy.testing import assert_allclose
from playwright.sync_api import expect, sync_playwright

import unmix
from unmix.cli import main
from unmix.demo import toy

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
OFFLINE = "gpu quic background-networking component-update sync".split()  # noqa: SIM905
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH, or in $CHROMIUM")

MIXTURE = np.random.default_rng(0).laplace(size=(8000, 3)) @ [[5, 2, 1], [1, 4, 2], [2, 1, 3]]


def run(*words):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def opened():
    """Opens a page, and then checks that it made no complaint and asked for nothing."""

    @contextmanager
    def open_page(path, width=1280):
        page = browser.new_page(
            viewport={"width": width, "height": 800},
            permissions=["clipboard-read", "clipboard-write"],
        )
        complaints, requests, address = [], [], Path(path).resolve().as_uri()
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        yield page
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not complaints
        assert [url for url in requests if not url.startswith("data:")] == [address]
        page.close()

    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in OFFLINE)]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield open_page
        browser.close()


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("lesson")):
        run("demo")
        return Path("unmix-demo/report.html").resolve()


def durations(page):
    page.wait_for_function("[...document.querySelectorAll('audio')].every(a => a.readyState > 0)")
    return page.evaluate("[...document.querySelectorAll('audio')].map(a => a.duration)")


def ticked_command(page, *numbers):
    for number in numbers:
        page.get_by_label(f"Remove source-{number}").check()
    return page.locator("#command").inner_text()


@pytest.mark.parametrize("width", [1280, 360])
def test_the_lesson_plays_its_sounds(opened, lesson, width):
    with opened(lesson, width) as page:
        assert_allclose(durations(page), [6] * 6, atol=0.2)
        page.locator("h1").click()  # A page may play only once it has been touched.
        page.evaluate("document.querySelector('audio').play()")
        page.wait_for_function("document.querySelector('audio').currentTime > 0")


def test_the_slider_turns_the_cloud_onto_the_sources(opened, lesson):
    example = toy()
    V = unmix.whiten(example.mixtures, "zca").transform(example.mixtures)
    criterion = unmix.kurtosis_curve(V)[1]
    with opened(lesson) as page:
        page.get_by_role("slider").fill("60")
        expect(page.locator(".value")).to_have_text(f"{criterion[600]:.2f}")
        page.get_by_role("button", name="Turn to").click()
        expect(page.locator(".value")).to_have_text(f"{criterion.max():.2f}")
        turn = page.locator(".points").evaluate(
            "p => { const m = p.transform.baseVal[0].matrix; return [[m.a, m.b], [m.c, m.d]] }"
        )
        drawn = page.locator(".points").get_attribute("d").replace("h0", "").replace("M", " ")
    on_screen = np.array(drawn.split(), float).reshape(-1, 2) @ turn
    assert_allclose(on_screen * [1, -1], example.estimates, atol=0.02)


def test_ticks_build_a_command_that_works_whatever_the_names(opened):
    name, header = "-it's <b>&amp; $x_1$.csv", "<script>alert(1)</script>,$x_1$,{{ 7*7 }}"
    np.savetxt(name, MIXTURE, delimiter=",", header=header, comments="")
    run("separate", "-o", "my fit", "--", name)
    with opened("my fit/report.html", 360) as page:
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator("#summary")).to_contain_text(header.replace(",", ", "))
        expect(page.get_by_role("button", name="Copy")).to_be_hidden()
        ticked_command(page, 2, 1)
        page.get_by_label("Remove source-1").uncheck()
        command = ticked_command(page, 0)
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_role("button")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == command
    _, *words = shlex.split(command)
    run(*words)
    expected = unmix.load("my fit/model.npz").remove(MIXTURE, [0, 2])
    assert_allclose(np.loadtxt(words[-1], delimiter=",", skiprows=1), expected, atol=1e-9)


def test_a_cleaning_shows_its_ticks_and_its_command_repeats_it(opened):
    data, header = scalp.channels(*scalp.scene()), ",".join(scalp.NAMES)
    np.savetxt("eeg.csv", data, delimiter=",", header=header, comments="")
    run("clean", "eeg.csv", "--like", "Fp1", "--exclude", "Cz", "--rate", "128", "-o", "first.csv")
    with opened("first.csv.report.html") as page:
        expect(page.locator("#cleaning img")).to_have_count(6)
        command = ticked_command(page)
    for step in command.split(" && "):
        run(*shlex.split(step)[1:])
    assert Path("eeg-clean.csv").read_text() == Path("first.csv").read_text()


def test_a_room_at_an_odd_rate_has_bounded_players(opened):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 100_000)) * rng.random((2, 100)).repeat(1000, axis=1) ** 3
    x = np.column_stack([a + np.roll(b, 5) / 2, np.roll(a, 9) / 2 + b])
    soundfile.write("room.wav", x / 8, 5000)
    run("separate", "room.wav")
    with opened("unmixed/report.html") as page:
        expect(page.locator("#summary")).to_contain_text("a room")
        expect(page.get_by_alt_text("Spectrogram")).to_have_count(4)
        assert_allclose(durations(page), [15] * 4, atol=0.3)

import csv
import json
import shlex
import shutil
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import unmix
from unmix.cli import main
from unmix.metrics import matched_sir

SOURCES = np.random.default_rng(0).laplace(size=(8000, 3))
MIXTURE = SOURCES @ np.array([[1, 0.5, 0.2], [0.3, 1, 0.6], [0.7, 0.1, 1]]).T


def run(command, *paths, status=0):
    result = CliRunner().invoke(
        main, [*shlex.split(command), *map(str, paths)], catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return result


def save_table(name, header, data):
    np.savetxt(name, data, delimiter=",", header=header, comments="")


def load_table(name):
    return np.loadtxt(name, delimiter=",", skiprows=1)


def load_sounds(folder, stem="source"):
    paths = sorted(Path(folder).glob(f"{stem}-*.wav"))
    return np.column_stack([soundfile.read(path)[0] for path in paths])


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(autouse=True)
def _folder_of_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("x.wav", MIXTURE / 20, 8000)
    np.save("x.npy", MIXTURE)
    save_table("x.csv", "time,a,b,c", np.column_stack([np.arange(8000) / 250, MIXTURE]))


def test_demo_separates_its_sounds():
    shown = run("demo -o d").stdout
    assert matched_sir(load_sounds("d"), load_sounds("d", "original")).min() > 40
    true, estimated = (
        np.array([line.split()[1:] for line in block.splitlines()[1:]], float)
        for block in shown.split("\n\n")[:2]
    )
    assert_allclose(estimated, true, atol=0.01)


def test_demo_runs_again_but_spares_other_files():
    run("demo")
    run("demo")
    Path("unmix-demo/mixture.wav").write_text("mine")
    before = snapshot()
    assert "--force" in run("demo", status=2).stderr
    assert snapshot() == before


def test_sound_comes_back_listenable_from_one_file_or_several():
    for i, microphone in enumerate(MIXTURE.T):
        soundfile.write(f"mic{i}.wav", microphone / 20, 8000)
    run("separate x.wav -o one")
    run("separate mic0.wav mic1.wav mic2.wav -o several")
    sources = load_sounds("one")
    assert matched_sir(sources, SOURCES).min() > 25
    assert_allclose(np.abs(sources).max(axis=0), 0.89, atol=1e-3)
    assert_allclose(load_sounds("several"), sources, atol=1e-3)


def test_a_table_keeps_its_time_and_its_files_agree():
    result = run("separate x.csv -o out --json --rate 250")
    summary, model = json.loads(result.stdout), unmix.load("out/model.npz")
    assert (summary["n_samples"], summary["n_components"]) == (8000, 3)
    assert summary["channels"] == list(model.channels) == ["a", "b", "c"]
    assert model.rate == 250
    assert "left out: time" in result.stderr
    sources = load_table("out/sources.csv")
    mixing = np.loadtxt("out/mixing.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
    assert_array_equal(sources[:, 0], np.arange(8000) / 250)
    assert_allclose(sources[:, 1:] @ mixing.T + model.mean, MIXTURE, atol=1e-6)


@pytest.mark.parametrize("suffix", ["npy", "csv", "wav"])
def test_mix_uses_a_row_for_each_channel(suffix):
    run(f"mix x.{suffix} --matrix '1,0,0;2,0,0;0,0,-1;1,0,1' -o m.npy")
    levelled = (MIXTURE - MIXTURE.mean(axis=0)) / MIXTURE.std(axis=0)
    a, _, c = levelled.T
    assert_allclose(np.load("m.npy"), np.column_stack([a, 2 * a, -c, a + c]), atol=2e-3)


def test_the_default_matrix_can_be_undone():
    np.save("s.npy", SOURCES)
    run("mix s.npy -o m.npy")
    assert matched_sir(np.load("m.npy"), SOURCES).max() < 10
    run("separate m.npy --no-report")
    assert matched_sir(np.load("unmixed/sources.npy"), SOURCES).min() > 25


def test_too_many_sources_to_mix_are_refused():
    save_table("wide.csv", ",".join(f"s{i}" for i in range(5001)), np.resize(SOURCES, (4, 5001)))
    assert "limit is 5,000" in run("mix wide.csv -o m.npy", status=2).stderr


def test_apply_matches_channels_by_name_and_else_by_position():
    run("separate x.csv -o out --no-report")
    expected = load_table("out/sources.csv")[:, 1:]
    save_table("y.csv", "c,extra,a,b", np.c_[MIXTURE[:, 2], SOURCES[:, 0], MIXTURE[:, :2]])
    run("apply out/model.npz y.csv -o named.csv")
    run("apply out/model.npz x.npy -o folder")
    assert_allclose(load_table("named.csv"), expected, atol=1e-9)
    assert_allclose(np.load("folder/sources.npy"), expected, atol=1e-9)

    save_table("z.csv", "a,p,q", MIXTURE)
    assert "needs: b, c" in run("apply out/model.npz z.csv -o no.csv", status=2).stderr
    np.save("z.npy", MIXTURE[:, :2])
    assert "needs 3 channels" in run("apply out/model.npz z.npy -o no.csv", status=2).stderr


def test_apply_repeats_a_selection_of_unnamed_channels():
    run("separate x.wav --exclude 1 -o out --no-report")
    run("apply out/model.npz x.wav -o again")
    assert_array_equal(load_sounds("again"), load_sounds("out"))


def test_earlier_results_need_force_which_clears_only_our_stale_sources():
    run("separate x.wav -o out --no-report")
    shutil.copy("x.wav", "out/source-7.wav")
    refusal = run("separate x.wav -o out --method never-reached", status=2)
    assert "--force" in refusal.stderr
    said = run("separate x.wav -o out -n 2 --force --no-report").stderr
    assert f"Removed from an earlier run: {Path('out/source-2.wav')}." in said
    left = sorted(path.name for path in Path("out").glob("*.wav"))
    assert left == ["source-0.wav", "source-1.wav", "source-7.wav"]


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_never_replaced(link):
    Path("out").mkdir()
    link(Path("out/sources.npy"), Path("x.npy").absolute())
    before = snapshot()
    for command in ["separate x.npy -o out", "mix out/sources.npy -o x.npy"]:
        assert "is an input" in run(f"{command} --force", status=2).stderr
    assert snapshot() == before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("separate nowhere.wav", "does not exist"),
        ("separate .", "folder"),
        ("separate empty.csv", "empty"),
        ("separate notes.doc", ".wav"),
        ("separate x.wav x.npy", "different kinds"),
        ("separate x.wav -o x.npy", "not a folder"),
        ("separate x.wav --method magic", "fastica"),
        ("separate x.wav --rate 44100", "8000 Hz"),
        ("separate x.npy --rate nan", "--rate"),
        ("separate x.csv --channels d", "a, b, c"),
        ("separate x.csv --channels a b", "comma"),
        ("separate x.npy --channel-axis 0", "--channel-axis 1"),
        ("separate x.wav --channel-axis 0", "Leave out --channel-axis"),
        ("mix x.wav --matrix '1,2,3;4,5' -o m.wav", "differ in length"),
        ("mix x.wav --matrix '1,2;3,4' -o m.wav", "3 sources"),
        ("mix x.wav --matrix one -o m.wav", "not all numbers"),
        ("mix x.wav --matrix 1,nan,1 -o m.wav", "finite"),
        ("separate x.wav --channels 0", "only one channel"),
        ("mix x.wav -o new/../x.wav --force", "is an input"),
        ("mix x.wav -o new/../x.npy", "already exists"),
        ("mix x.wav -o m.mp3", ".flac"),
        ("mix x.npy -o new/m.wav", "sampling rate"),
        ("apply x.npy x.npy -o s.npy", "x.npy"),
        ("apply nowhere.npz x.npy -o s.npy", "nowhere.npz"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(command, cause):
    Path("empty.csv").touch()
    Path("notes.doc").write_text("words")
    before = snapshot()
    result = run(command, status=2)
    assert result.stderr.count("Error:") == 1
    assert cause in result.stderr.split("Error:")[1]
    assert not result.stdout
    assert snapshot() == before


@pytest.mark.parametrize("rate", [0.2, 1e12])
def test_a_rate_that_sound_cannot_have_is_named(rate):
    run(f"separate x.npy --rate {rate} --no-report")
    refusal = run("apply unmixed/model.npz x.npy -o s.wav", status=2)
    assert f"rate of {rate:g} Hz" in refusal.stderr


@pytest.mark.parametrize("command", ["separate s.wav", "separate s.npy", "clean s.npy --like 0"])
def test_a_few_samples_are_refused_as_too_short(command):
    soundfile.write("s.wav", MIXTURE[:5] / 20, 8000)
    np.save("s.npy", MIXTURE[:5])
    assert "too short" in run(f"{command} -o out.npy", status=2).stderr


def test_users_text_stays_text():
    labels = ["=1+1", "-2.5", "@x", "rest"] * 2000
    with Path("t.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["+[/red]", "=cmd()", "-3", "[bold]c"])
        table.writerows([label, *row] for label, row in zip(labels, MIXTURE.tolist(), strict=True))
    assert "+[/red]" in run("separate t.csv -o out").stderr

    def first_column(name):
        return [row[0] for row in csv.reader(Path(name).read_text().splitlines())]

    assert first_column("out/mixing.csv")[1:] == ["'=cmd()", "-3", "[bold]c"]
    assert first_column("out/sources.csv")[:5] == ["'+[/red]", "'=1+1", "-2.5", "'@x", "rest"]


def test_a_warning_is_shown_once_as_a_finding(monkeypatch):
    doubt = unmix.Finding("not_converged", "Do not trust [this].")
    result = replace(unmix.separate(MIXTURE), findings=(doubt,))

    def doubtful(*args, **kwargs):
        warnings.warn(doubt.message, unmix.SeparationWarning, stacklevel=2)
        return result

    monkeypatch.setattr(unmix, "separate", doubtful)
    assert run("separate x.npy").output.count(doubt.message) == 1


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", {"numpy", "rich"}),
        ("--version", {"numpy", "rich"}),
        ("separate x.wav", {"polars", "scipy"}),
        ("mix x.wav -o m.wav", {"rich", "scipy", "unmix.pipeline"}),
    ],
)
def test_commands_load_only_what_they_need(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "unmix", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "click" in loaded
    assert not loaded & unwanted


@pytest.mark.parametrize(
    "pair", [("speech_198", "speech_3436"), ("trumpet", "speech_5703"), ("humpback", "brahms")]
)
def test_real_sounds_come_back_at_35_db(shared_data, pair):
    clips = [shared_data / "sounds" / f"{name}.ogg" for name in pair]
    run("mix --matrix '0.3,0.7;0.8,0.2' -o m.wav", *clips)
    run("separate m.wav -o out --no-report")
    sources = load_sounds("out")
    truth = np.zeros_like(sources)
    for column, clip in zip(truth.T, clips, strict=True):
        sound = soundfile.read(clip)[0]
        column[: len(sound)] = sound - sound.mean()
    assert matched_sir(sources, truth).min() >= 35


def test_the_foetal_heartbeat_is_found(shared_data):
    from scipy.signal import find_peaks

    summary = json.loads(run("separate --json -o out", shared_data / "ecg/foetal_ecg.dat").stdout)
    assert len(summary["channels"]) == 8
    sources = load_table("out/sources.csv")[:, 1:]
    beats = [find_peaks(np.abs(source), height=2.5, distance=75)[0] for source in sources.T]
    steady = {len(times) for times in beats if np.diff(times).std() < 0.1 * np.diff(times).mean()}
    assert {14, 22} <= steady

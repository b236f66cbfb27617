import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from numpy.testing import assert_allclose
from test_audio import HEARD, PLAIN, RATE, ROOM, recovered, talkers

from unmix.blocks import disk
from unmix.cli import main
from unmix.files import read, sound, tape
from unmix.metrics import matched_sir


def run(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def sources(folder):
    paths = sorted(Path(folder).glob("source-*.wav"))
    return np.column_stack([soundfile.read(path)[0] for path in paths])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("room.wav", ROOM / 10, RATE)


def test_a_room_is_separated_applied_and_cleaned_with_no_options():
    assert "a room, in frames of" in run("separate room.wav -o out").stdout
    assert recovered(sources("out"), HEARD)
    run("apply out/model.npz room.wav -o again")
    assert_allclose(sources("again"), sources("out"))
    run("clean room.wav --model out/model.npz --remove 0 -o rest.wav")
    rest = 10 * soundfile.read("rest.wav")[0]
    assert min(np.var(rest - kept) / np.var(kept) for kept in HEARD) < 0.02

    soundfile.write("fast.wav", ROOM / 10, 2 * RATE)
    assert "8000 Hz" in run("apply out/model.npz fast.wav -o x", status=2).stderr
    assert "8000 Hz" in run("clean fast.wav --model out/model.npz --remove 0 -o x.wav", 2).stderr


def test_the_summary_says_how_sound_was_fitted():
    soundfile.write("plain.wav", PLAIN / 10, RATE)
    summary = json.loads(run("separate plain.wav --json --no-report").stdout)
    assert (summary["method"], summary["frame_length"]) == ("plain", 1)
    named = run("separate plain.wav --json --method fastica --force --no-report")
    assert json.loads(named.stdout)["method"] == "fastica"


def test_a_source_that_the_first_microphone_misses_is_not_lost():
    soundfile.write("panned.wav", talkers() @ [[0.1, 0.05], [0, 0.1]], RATE)
    assert "as channel-1 hears it" in run("separate panned.wav").stderr
    assert matched_sir(sources("unmixed"), talkers()).min() > 40


def test_identical_channels_are_refused():
    soundfile.write("mono.wav", ROOM[:, [0, 0]] / 10, RATE)
    assert "one distinct channel" in run("separate mono.wav", status=2).stderr


def test_more_sources_than_microphones_are_refused():
    assert "2 channels cannot give 3" in run("separate room.wav -n 3", status=2).stderr


def test_long_sound_is_streamed_to_the_same_files(monkeypatch):
    for i, microphone in enumerate(ROOM.T):
        soundfile.write(f"mic{i}.flac", microphone / 10, RATE)
    soundfile.write("three.wav", ROOM[:, [0, 0, 1]] / 10, RATE)
    commands = [
        "separate room.wav -o {0}",
        "separate mic0.flac mic1.flac -o {0}/joined --no-report",
        "separate three.wav --exclude 1 -o {0}/chosen --no-report",
        "separate room.wav --method fastica -o {0}/matrix --no-report",
        "apply {0}/model.npz room.wav -o {0}/both.npy",
        "clean room.wav --model {0}/model.npz --remove 1 -o {0}/rest.wav",
        "clean three.wav --model {0}/chosen/model.npz --remove 1 -o {0}/others.wav --no-report",
        "clean room.wav --model {0}/matrix/model.npz --remove 1 -o {0}/matrix/rest.wav --no-report",
        "mix room.wav -o {0}/mixed.wav",
    ]
    for command in commands:
        run(command.format("held"))
    for module, name in [(sound, "LONG"), (tape, "LONG"), (disk, "PIECE_BYTES")]:
        monkeypatch.setattr(module, name, 7000)
    assert isinstance(read(Path("room.wav")).data, tape.Tape)
    for command in commands:
        run(command.format("streamed"))
    for path in [*Path("held").rglob("*.wav"), Path("held/both.npy")]:
        assert_allclose(read(Path("streamed", *path.parts[1:])).data, read(path).data, atol=1e-4)


def test_responses_make_a_room():
    dry = talkers(seconds=1)
    responses = np.zeros((2, 20, 2))
    responses[0, [0, 4], [0, 1]] = responses[1, [7, 0], [0, 1]] = 0.5
    for i in range(2):
        soundfile.write(f"s{i}.wav", dry[:, i] / 10, RATE, "FLOAT")
        soundfile.write(f"h{i}.wav", responses[i], RATE)
    run("mix s0.wav s1.wav --responses h0.wav h1.wav -o mixed.npy")
    a, b = ((dry - dry.mean(axis=0)) / dry.std(axis=0)).T
    expected = np.column_stack([a + np.roll(b, 7), np.roll(a, 4) + b]) / 2
    assert_allclose(np.load("mixed.npy")[7:], expected[7:], atol=1e-5)

    soundfile.write("narrow.wav", responses[0, :, 0], RATE)
    for options, cause in {
        "--responses h0.wav -o x.wav": "one file for each source",
        "--responses h0.wav narrow.wav -o x.wav": "one channel for each microphone",
        "--responses h0.wav h1.wav --matrix 1,1 -o x.wav": "not both",
        "--responses h0.wav h1.wav -o h1.wav --force": "is an input",
    }.items():
        assert cause in run(f"mix s0.wav s1.wav {options}", status=2).stderr


@pytest.mark.parametrize("name", ["dev1_female3_liverec_130ms_1m_mix", "dev_Sq1_Co_A_mix"])
def test_live_recordings_give_unclipped_sources(shared_data, name):
    assert "a room" in run(f"separate {shared_data}/rooms/{name}.wav --no-report").stdout
    assert_allclose(np.abs(sources("unmixed")).max(axis=0), sound.PEAK, atol=1e-3)

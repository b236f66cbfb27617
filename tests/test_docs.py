"""Every block of Python or shell in the manual runs, in order, in a new folder for each page."""

import re
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import scalp
import soundfile
from click.testing import CliRunner

import unmix
from unmix.cli import main
from unmix.files import Recording, results
from unmix.files.outputs import Outputs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Installing and testing are what .ci/run does, and benchmarks take minutes.
NOT_RUN = re.compile(r"(\S*/)?(python3? -m venv|pip install|pytest|python3? benchmarks/)|\.ci/run")


def blocks(page, language):
    """Each block, after enough empty lines that a traceback gives its line in the page."""
    text = page.read_text("utf-8")
    for block in re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        yield "\n" * text.count("\n", 0, block.start(1)) + block[1]


def pages_with(language):
    chosen = [page for page in PAGES if any(blocks(page, language))]
    return pytest.mark.parametrize("page", chosen, ids=[page.name for page in chosen])


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def supply(name):
    """Make a file of the kind that a reader would bring, or a model fitted on one."""
    path, rng = Path(name), np.random.default_rng(list(name.encode()))
    if path.suffix == ".npz":
        path.parent.mkdir(exist_ok=True)
        unmix.separate(rng.laplace(size=(2000, 2))).save(path)
    elif path.stem in ("near", "far"):
        soundfile.write(path, np.eye(2)[::-1] * rng.uniform(0.2, 0.9, 2) + 0.05, 8000)
    elif path.suffix in (".wav", ".ogg"):
        x = rng.laplace(size=(8000, 2)) @ [[0.05, 0.02], [0.03, 0.05]]
        mono = path.stem in ("voice", "music", "left", "right")
        soundfile.write(path, x[:, 0] if mono else x, 8000)
    else:
        brain, blinks, heart = scalp.scene()
        data = 1e-6 * np.column_stack([scalp.channels(brain, blinks, heart), heart + brain[:, 0]])
        names = (*scalp.NAMES, "ECG")
        if path.suffix == ".csv":
            names = tuple(f"EXG {i}" for i in range(len(names)))
        recording = Recording(data, "arrays", names, scalp.RATE)
        Outputs().write(results.one_file(path, recording))


@pages_with("python")
def test_python_blocks_run(page):
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)


@pages_with("sh")
def test_shell_blocks_run(page):
    for block in blocks(page, "sh"):
        for command in re.split(r"\n|&&", block.replace("\\\n", " ")):
            words = shlex.split(command, comments=True)
            if not words or NOT_RUN.match(command.strip()):
                continue
            if Path(words[0]).name != "unmix":
                program = sys.executable if words[0] == "python" else words[0]
                subprocess.run([program, *words[1:]], check=True)
                continue
            for before, word in pairwise(words):
                if before != "-o" and re.search(r"\.[a-z]{3}$", word) and not Path(word).exists():
                    supply(word)
            result = CliRunner().invoke(main, words[1:], catch_exceptions=False)
            assert result.exit_code == 0, f"{command}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_no_block_escapes_and_no_link_is_broken(page):
    text = page.read_text("utf-8")
    assert set(re.findall(r"^ *```(\w+)", text, re.MULTILINE)) <= {"python", "sh", "json", "text"}
    prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.DOTALL)
    for target in re.findall(r"\]\((?!http)([^)#]+)", prose):
        assert (page.parent / target).exists(), target

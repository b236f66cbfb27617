"""Writing a command's files: all of them or none, and never over something that matters."""

import filecmp
import os
import signal
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unmix.atomic import replacing
from unmix.errors import InputError
from unmix.findings import listing

Writer = Callable[..., object]  # It takes its paths, and may return a list of notes for the user.
Writers = dict[Any, Writer]  # By a path, or by a tuple of those that are written together.


@dataclass(frozen=True)
class Outputs:
    """The rules for one command: the `inputs` are never replaced, other files only if `force`.

    What the user should know of the writing goes to `note`.
    """

    inputs: Sequence[Path] = ()
    force: bool = False
    note: Callable[[str], None] = lambda text: None

    def check(self, paths: Iterable[Path]) -> None:
        """Refuse now, before any long work, what `write` would refuse."""
        for path in paths:
            self._check_place(path)
            if _real(path).exists() and not self.force:
                raise _taken(path)

    def write(self, writers: Writers) -> list[Path]:
        """Call each writer on temporary files, and put the files in place once all are whole.

        A file that already holds the same bytes needs no `force`, as nothing is lost.
        """
        notes: list[str] = []
        for path in paths_of(writers):
            self._check_place(path)
        with ExitStack() as stack:
            _tidy_up_if_killed(stack)
            for key, write in writers.items():
                paths = paths_of([key])
                try:
                    _make_folder(paths[0].parent, stack)
                    temporaries = [stack.enter_context(replacing(path)) for path in paths]
                    said = write(*temporaries)
                except OSError as error:
                    raise InputError(
                        f"Cannot write {paths[0]}: {error.strerror or error}. "
                        "Check the free space, or choose another place with -o."
                    ) from error
                for path, new in zip(paths, temporaries, strict=True):
                    if path.exists() and not self.force and not filecmp.cmp(new, path, False):
                        raise _taken(path)
                notes += said if isinstance(said, list) else []
        for text in notes:
            self.note(text)
        return paths_of(writers)

    def remove(self, stale: Iterable[Path]) -> None:
        """Take away results of an earlier run that this one did not replace, and say so."""
        if paths := sorted(path for path in stale if not self.is_input(path)):
            for path in paths:
                path.unlink()
            self.note(f"Removed from an earlier run: {listing(paths)}.")

    def is_input(self, path: Path) -> bool:
        """Whether this is one of the inputs, under any name or through any link."""
        return (real := _real(path)).exists() and any(map(real.samefile, self.inputs))

    def _check_place(self, path: Path) -> None:
        if self.is_input(path):
            raise InputError(f"{path} is an input, and would be lost. Choose another -o.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} exists and is not a file. Choose another -o.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"{folder} is a file, not a folder. Choose another -o.")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"There is no permission to write in {folder}. Choose another -o.")


def paths_of(keys: Iterable[Any]) -> list[Path]:
    """All the files of some `Writers`."""
    return [path for key in keys for path in (key if isinstance(key, tuple) else [key])]


def _real(path: Path) -> Path:
    """Where a path will lead once its folders are made: ``new/../x`` does not exist until then."""
    return Path(os.path.realpath(path))


def _taken(path: Path) -> InputError:
    return InputError(f"{path} already exists. Add --force to replace it, or choose another -o.")


def _tidy_up_if_killed(stack: ExitStack) -> None:
    """Until `stack` closes, take a kill or a closed terminal as Ctrl-C, which unwinds it."""
    if threading.current_thread() is threading.main_thread():
        for number in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, signal.SIG_DFL)


def _make_folder(folder: Path, stack: ExitStack) -> None:
    """Make a folder and its parents, and have `stack` take away any that stay empty."""
    if not folder.exists():
        _make_folder(folder.parent, stack)
        folder.mkdir(exist_ok=True)
        stack.callback(_remove_if_empty, folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()

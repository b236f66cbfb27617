"""Write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unmix.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a temporary path to write to, and rename it over `path` on success.

    On any failure, Ctrl-C included, the temporary file is removed and `path` is left as it was.

    Yields
    ------
    Path
        A hidden name beside `path` with its ending in lower case, since writers choose their format
        by that. It is absolute, or some would take its start for a home folder or an address.
        The caller creates the file, so it gets the permissions of any new file.

    Raises
    ------
    InputError
        If `path` is a folder, a pipe or a device, which a rename must not replace.
    """
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a plain file. Choose another name.")
    ending = "".join(path.suffixes[-2:]).lower()
    temporary = path.absolute().with_name(f".partial-{os.urandom(6).hex()}{ending}")
    try:
        yield temporary
        temporary.replace(path)
    except BaseException:
        with suppress(OSError):  # It may never have been created; the first error is the news.
            temporary.unlink()
        raise

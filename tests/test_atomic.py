import os

import pytest

from unmix import InputError
from unmix.atomic import replacing


def test_the_file_changes_only_at_the_end(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["model", "a.wav", "a.csv.gz", ".hidden.npy", "n" * 250 + ".npy"])
def test_the_temporary_lies_beside_the_file_with_its_suffixes(tmp_path, name):
    path = tmp_path / name
    with replacing(str(path)) as temporary:
        temporary.touch()
    assert temporary != path
    assert (temporary.parent, temporary.suffixes) == (path.parent, path.suffixes)


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("started", [False, True])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure, started):
    path = tmp_path / "table.csv"
    path.write_text("old")

    def write():
        with replacing(path) as temporary:
            if started:
                temporary.write_text("half")
            raise failure("stopped")

    with pytest.raises(failure, match="stopped"):
        write()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_two_writers_do_not_share_a_temporary(tmp_path):
    path = tmp_path / "table.csv"
    with replacing(path) as outer, replacing(path) as inner:
        outer.write_text("finishes last")
        inner.write_text("finishes first")
    assert path.read_text() == "finishes last"


def test_permissions_are_those_of_any_new_file(tmp_path):
    (tmp_path / "plain").touch()
    with replacing(tmp_path / "atomic") as temporary:
        temporary.touch()
    assert (tmp_path / "atomic").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize("make", ["mkdir", "mkfifo"])
def test_folders_and_pipes_are_not_replaced(tmp_path, make):
    if not hasattr(os, make):
        pytest.skip(f"this system has no {make}")
    getattr(os, make)(tmp_path / "special")
    with pytest.raises(InputError, match="not a plain file"), replacing(tmp_path / "special"):
        pass

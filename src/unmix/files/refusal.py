"""A library's failure on a file, as a message that names the cause and the cure."""

from collections.abc import Iterator
from contextlib import contextmanager

from unmix.errors import InputError


@contextmanager
def refusing(message: str, *kinds: type[BaseException]) -> Iterator[None]:
    """Put the first line of an error in place of the message's ``{}``.

    Parsers fail on damaged files in too many ways to list, so by default this takes every kind.
    """
    kinds = kinds or (Exception,)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except kinds as error:
        cause = str(getattr(error, "error_string", error)).partition("\n")[0].rstrip(".")
        raise InputError(message.replace("{}", cause)) from error

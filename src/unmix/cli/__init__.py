"""The ``unmix`` command: parse, call the library, print.

Commands import the library inside their bodies, so that help and usage errors need only Click.
"""

import atexit
import gc
from typing import Any

import click

from unmix.cli.apply import apply
from unmix.cli.clean import clean
from unmix.cli.demo import demo
from unmix.cli.mix import mix
from unmix.cli.separate import separate
from unmix.errors import InputError

# Libraries make tens of thousands of objects as they load, none of them garbage. Searching those
# for cycles after every 700, and again at exit, is a seventh of a short command's time.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Refusal(click.ClickException):
    """One message, with the exit status of a usage error."""

    exit_code = 2


class Commands(click.Group):
    """Turns bad input into a message, in place of a traceback."""

    def __call__(self, *args: Any, **settings: Any) -> Any:
        if not args:  # The process is ours, and not that of a program that passes its own words.
            gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
            atexit.register(gc.freeze)
        return super().__call__(*args, **settings)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise Refusal(str(error)) from error
        except MemoryError as error:
            raise Refusal("Memory ran out. Use fewer channels or a shorter input.") from error
        except OSError as error:
            if error.filename is None:
                raise
            raise Refusal(
                f"{error.filename}: {error.strerror}. Check its name and permissions."
            ) from error


@click.group(
    cls=Commands,
    commands=[demo, mix, separate, apply, clean],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="unmix", message="unmix %(version)s")
def main() -> None:
    """Recover independent sources from their mixtures, in EEG, sound, tables and arrays.

    To hear it work, run: unmix demo
    """

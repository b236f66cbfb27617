"""What to say when an optional dependency is missing."""

import json
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str, feature: str, error_type: type[Exception] = ImportError) -> Iterator[None]:
    """Turn a failed import into an error that gives the command to install the extra."""
    try:
        yield
    except ImportError as error:
        raise error_type(
            f"{feature} needs the extra unmix[{extra}] ({error}). {_how_to_install(extra)}"
        ) from error


def _how_to_install(extra: str) -> str:
    """unmix is not on PyPI, so the command names the folder that it came from (PEP 610)."""
    from importlib.metadata import distributions  # slow to import, as is urllib.request
    from urllib.request import url2pathname

    for distribution in distributions(name="unmix"):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if "dir_info" in origin:
            folder = url2pathname(origin["url"].removeprefix("file://"))
            editable = "-e " if origin["dir_info"].get("editable") else ""
            return f'Run: pip install {editable}"{folder}[{extra}]"'
    return f'In a clone of unmix, run: pip install ".[{extra}]"'

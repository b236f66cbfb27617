"""From a template, and the panels and sounds that it names, to one page of HTML."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from unmix.atomic import replacing
from unmix.blocks import own_cores
from unmix.report.canvas import UNIT, Panel, styled
from unmix.report.media import image_uri, sound_uri
from unmix.report.press import Press

# Stands in the text for a data URI that is still being made. Escaped text cannot hold it.
PENDING = "<pending>"
# Drawing waits if it gets this many images ahead of their compression.
LEAD = 16


def write(path: str | os.PathLike[str], template: str, **context: Any) -> None:
    """Images and sounds are compressed on other threads, while this one draws the next."""
    press = Press()
    uris: list[Future[str]] = []
    with own_cores(), styled(), ThreadPoolExecutor(2) as pool:

        def later(encode: Callable[..., str], *arguments: Any) -> str:
            uris.append(pool.submit(encode, *arguments))
            if len(uris) > LEAD:
                uris[-LEAD].result()
            return Markup(PENDING)

        def image(panel: Panel) -> str:
            return later(image_uri, press.image(panel), panel.photographic)

        def sound(*arguments: Any) -> str:
            return later(sound_uri, *arguments)

        text = _templates().get_template(template).render(context, image=image, sound=sound)
    first, *rest = text.split(PENDING)
    page = first + "".join(uri.result() + after for uri, after in zip(uris, rest, strict=True))
    with replacing(path) as temporary:  # A file's name need not be valid Unicode.
        temporary.write_text(page, "utf-8", errors="replace")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("unmix.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["UNIT"] = UNIT
    templates.filters["grouped"] = "{:,}".format
    return templates

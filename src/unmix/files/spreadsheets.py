"""Keeping users' text as text when a spreadsheet opens our CSV files.

The patterns suit both Python's and Polars's regular expressions.
"""

import re

FORMULA = r"^\s*[=+\-@]."
PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def inert(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if re.match(FORMULA, text) and not re.match(PLAIN_NUMBER, text) else text

"""A result as a table, in a terminal and in a notebook."""

from html import escape
from typing import Any

from unmix.findings import counted

# Each field of a component that is shown, with its heading and its format.
COLUMNS = {
    "variance_share": ("variance", "{:.1%}"),
    "excess_kurtosis": ("excess kurtosis", "{:.2f}"),
    "leakage_db": ("leakage", "{:.0f} dB"),
    "verdict": ("verdict", "{}"),
}


class Tabular:
    """Makes a result, of either kind, print as its table."""

    def __repr__(self) -> str:
        rows = table(self)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = (
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in rows
        )
        return "\n".join([headline(self), *lines, *finding_lines(self)])

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        header, *rows = table(self)
        body = "".join(f"<tr>{tagged('th', row[:1])}{tagged('td', row[1:])}</tr>" for row in rows)
        # These classes stop Jupyter from typesetting what lies between dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{tagged("p", [headline(self)])}<table>'
            f"<thead><tr>{tagged('th', header)}</tr></thead><tbody>{body}</tbody></table>"
            f"{tagged('p', finding_lines(self))}</div>"
        )


def headline(result: Any) -> str:
    """``3 sources from 4 channels and 10,000 samples (auto, 12 iterations)``"""
    return (
        f"{counted(len(result.components), 'source')} from {len(result.mean):,} channels "
        f"and {result.n_samples:,} samples ({how(result)})"
    )


def how(result: Any) -> str:
    """The method, or what sound was found to be, in a few words."""
    if result.method == "plain":
        return "a plain mix"
    if result.method == "room":
        return f"a room, in frames of {1000 * result.frame_length / result.rate:.0f} ms"
    return f"{result.method}, {counted(result.n_iter, 'iteration')}"


def facts(component: object) -> dict[str, str]:
    """What is known of a component, as text under its headings."""
    return {
        heading: form.format(getattr(component, field))
        for field, (heading, form) in COLUMNS.items()
        if hasattr(component, field)
    }


def table(result: Any) -> list[list[str]]:
    """The headings, and then a row for each component."""
    known = [facts(component) for component in result.components]
    return [["", *known[0]], *([f"source-{i}", *row.values()] for i, row in enumerate(known))]


def finding_lines(result: Any) -> list[str]:
    return [f"{finding.code}: {finding.message}" for finding in result.findings]

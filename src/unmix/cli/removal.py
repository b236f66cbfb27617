"""Which components ``clean`` takes out, and its account of that."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import unmix
from unmix import files
from unmix.cli import display
from unmix.errors import InputError
from unmix.files import Recording, cleaning
from unmix.findings import listing
from unmix.loading import Result
from unmix.mapping import as_numbers
from unmix.summary import finding_lines

if TYPE_CHECKING:
    from unmix.artefacts import Match

# Blinks take up to three components. Past this share of them all, the fit has not set them apart.
ISOLATED = 1 / 3


@dataclass(frozen=True)
class Removal:
    """Components of a result and, if channels chose them, how each follows those."""

    result: Result
    numbers: list[int]
    like: Sequence[str] = ()
    matches: Sequence["Match"] = ()

    @classmethod
    def of(cls, result: Result, numbers: list[int]) -> "Removal":
        return cls(result, as_numbers(numbers, len(result.components)))

    def record(self, path: Path, model: Path | None, fitted: Recording) -> dict[str, Any]:
        components = self.result.components
        return {
            "input": str(path),
            "model": model and str(model),
            "channels": fitted.names,
            "method": self.result.method,
            "highpass": None if model else fitted.highpass,
            "n_components": len(components),
            "like": self.like,
            "removed": self.numbers,
            "components": [display.plain(components[i], component=i) for i in self.numbers],
            "matches": [asdict(match) for match in self.matches],
            "findings": [asdict(finding) for finding in self.result.findings],
        }

    def explain(self, dry_run: bool, knows_rate: bool) -> None:
        if self.matches:
            header = ["", "follows", "correlation", "events", "prominence", "artefact"]
            display.table(header, map(_scores, self.matches))
        for name in self.like:
            own = [match for match in self.matches if match.like == name]
            if not own:
                click.echo(f"No component follows {name}.")
            elif not own[0].events:
                cure = "Name a channel nearer their source" if knows_rate else "Give --rate"
                click.echo(
                    f"{name} shows no clear blinks or heartbeats. {cure}, if there are some."
                )
        for line in finding_lines(self.result):
            click.echo(line)
        verb, components = "Would remove" if dry_run else "Removed", self.result.components
        shares = [
            f"source-{i} ({components[i].variance_share:.1%} of the variance)" for i in self.numbers
        ]
        click.echo(
            f"{verb} {len(shares)} of {len(components)} components: {listing(shares)}."
            if shares
            else f"{verb} nothing: all {len(components)} components stay."
        )


@dataclass(frozen=True)
class References:
    """The channels that ``--like`` names, in the part of a recording that is `judged`."""

    judged: Recording
    signals: dict[str, Any]

    @classmethod
    def of(cls, whole: Recording, like: Sequence[str]) -> "References":
        if not any(entry.strip(", ") for entry in like):
            raise InputError("--like is empty. Name an EOG, ECG or frontal channel.")
        chosen = files.select(judged := cleaning.excerpt(whole), like)
        return cls(judged, dict(zip(chosen.names, np.asarray(chosen.data).T, strict=True)))

    def find(self, result: Result, fitted: Recording) -> Removal:
        if isinstance(result, unmix.AudioSeparation):
            raise InputError("The model is of sound. Name its sources with --remove.")
        found = unmix.find_artefacts(
            result,
            files.match(self.judged, fitted.names, len(result.mean)).data,
            self.signals,
            rate=self.judged.rate,
            valid=self.judged.valid,
            breaks=self.judged.breaks or None,
        )
        numbers, count = list(found.components), len(result.components)
        if len(numbers) > max(len(self.signals), ISOLATED * count):
            display.note(
                f"The artefacts spread over {len(numbers)} of {count} components, "
                "so other activity goes with them. Check the output."
            )
        return Removal(result, numbers, list(self.signals), found.matches)


def _scores(match: "Match") -> list[str]:
    return [
        f"source-{match.component}",
        match.like,
        f"{match.correlation:.2f}",
        str(match.events),
        f"{match.prominence:.1f}" if match.events else "-",
        "yes" if match.is_artefact else "no",
    ]

"""``unmix demo``"""

from pathlib import Path

import click

import unmix
from unmix.cli import options


@click.command(short_help="Mix two sounds and separate them again.")
@click.option(
    "-o",
    "--output",
    "folder",
    type=options.PATH,
    metavar="DIR",
    default="unmix-demo",
    show_default=True,
    help="Folder for the sounds.",
)
@options.force
def demo(folder: Path, force: bool) -> None:
    """Make two sounds, mix them, and separate them again from the mixture alone."""
    import numpy as np

    from unmix.cli import display
    from unmix.demo import MATRIX, NAMES, RATE, line_up, sounds
    from unmix.files import Recording, results
    from unmix.files.outputs import Outputs
    from unmix.mixtures import mix

    originals = sounds()
    mixture = mix(originals, MATRIX)
    result = unmix.separate(mixture, rate=RATE)
    sources = result.transform(mixture)

    writers = results.one_file(folder / "mixture.wav", Recording(mixture, "sound", rate=RATE))
    for stem, data in {"original": originals, "microphone": mixture, "source": sources}.items():
        writers |= results.file_each(folder, stem + "-{}.wav", Recording(data, "sound", rate=RATE))
    Outputs(force=force).write(writers)

    order, correlation = line_up(originals, sources)
    estimate = result.mixing[:, order] * np.sign(correlation)
    for title, matrix in {
        "True mixing matrix": MATRIX,
        "Estimated mixing matrix": estimate,
    }.items():
        rows = ([f"microphone-{i}", *(f"{x:.4f}" for x in row)] for i, row in enumerate(matrix))
        display.table([title.ljust(len("Estimated mixing matrix")), *NAMES], rows)
        click.echo()
    for name, i, r in zip(NAMES, order, correlation, strict=True):
        click.echo(f"The {name} came back as source-{i}.wav (correlation {abs(r):.6f}).")
    click.echo(f"Listen to {folder / 'microphone-0.wav'}, and then to those.")
    display.written(list(writers))

"""``unmix demo``"""

from functools import partial
from pathlib import Path

import click

from unmix.cli import options


@click.command(short_help="Mix two sounds, separate them again, and learn how.")
@options.output("DIR", "Folder for the sounds and the lesson.", default="unmix-demo")
@options.force
def demo(output: Path, force: bool) -> None:
    """Make two sounds, mix them, and separate them again from the mixture alone.

    Also writes report.html, a short lesson on how it works, with pictures and players.
    """
    from unmix.cli import display, reporting
    from unmix.demo import NAMES, RATE, sounds, toy
    from unmix.files import Recording, results
    from unmix.files.outputs import Outputs
    from unmix.report.lesson import write_lesson

    example, lesson = sounds(), output / reporting.NAME
    originals, mixture, sources = example.sources, example.mixtures, example.estimates

    writers = results.one_file(output / "mixture.wav", Recording(mixture, "sound", rate=RATE))
    for stem, data in {"original": originals, "microphone": mixture, "source": sources}.items():
        writers |= results.file_each(output, stem + "-{}.wav", Recording(data, "sound", rate=RATE))
    writers[lesson] = partial(write_lesson, toy=toy(), sounds=example)
    written = Outputs(force=force).write(writers)

    microphones = [f"microphone-{i}" for i in range(mixture.shape[1])]
    for title, matrix in {
        "True mixing matrix": example.matrix,
        "Estimated mixing matrix": example.estimated_matrix,
    }.items():
        rows = ([NAMES[i], *(f"{x:.4f}" for x in row)] for i, row in enumerate(matrix))
        display.table([title.ljust(len("Estimated mixing matrix")), *microphones], rows)
        click.echo()
    for name, i, r in zip(NAMES, example.order, example.correlations, strict=True):
        click.echo(f"The {name} came back as source-{i}.wav (correlation {abs(r):.6f}).")
    click.echo(f"Open {lesson} to hear them, and to see how it works.")
    display.written(written)

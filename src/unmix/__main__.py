"""``python -m unmix`` is the ``unmix`` command."""

from unmix.cli import main

if __name__ == "__main__":
    main(prog_name="unmix")

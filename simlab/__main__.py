"""``python -m simlab`` is the ``simlab`` command."""

from simlab.cli.main import main

if __name__ == "__main__":
    main(prog_name="simlab")

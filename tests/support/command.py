"""The command line, run in this process."""

from click.testing import CliRunner

from simlab.cli.main import main


def simlab(arguments, status=0):
    """The result of a line or a list of words, which must exit with this status, or one of a tuple."""
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code in (status if isinstance(status, tuple) else (status,)), result.output
    return result

"""The `sparse-select` command."""

import io
import sys
import warnings

import click

from .compare import compare
from .demo import demo
from .select import select
from .solve import solve

_USER_ERRORS = (ValueError, TypeError, OSError, MemoryError, RuntimeError, ModuleNotFoundError)


@click.group(commands=[demo, select, solve, compare])
@click.version_option(package_name="sparse-select")
def commands() -> None:
    """Pick the few items that best represent many, with a proof of how good the pick is."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Names may not fit the terminal's code.
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        commands(prog_name="sparse-select", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.Abort:
        sys.exit(130)
    except click.ClickException as error:
        _fail(error.format_message())
    except _USER_ERRORS as error:
        _fail(str(error))


def _fail(message: str) -> None:
    click.echo(f"error: {' '.join(message.split())}", err=True)
    sys.exit(2)

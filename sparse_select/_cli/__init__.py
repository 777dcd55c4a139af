"""The `sparse-select` command."""

import dis
import io
import os
import sys
import warnings
from importlib.metadata import entry_points

import click

from .. import __version__
from .compare import compare
from .compile import compile_kernels
from .demo import demo
from .select import select
from .solve import solve

_PLUGINS = "sparse_select.commands"
_USER_ERRORS = ValueError, OSError, MemoryError, ModuleNotFoundError
_TRACEBACK = "SPARSE_SELECT_TRACEBACK"


class _Commands(click.Group):
    """Our commands, and those that other packages register, which load on use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*super().list_commands(ctx), *sorted(entry_points(group=_PLUGINS).names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name) or next(
            (point.load() for point in entry_points(group=_PLUGINS, name=cmd_name)), None
        )


@click.group(cls=_Commands, commands=[demo, select, solve, compare, compile_kernels])
@click.version_option(__version__)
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
    except Exception as error:
        if os.environ.get(_TRACEBACK):
            raise
        if _is_about_input(error):
            _fail(str(error))
        _fail(
            f"unexpected {type(error).__name__}: {error}. This may be a bug in sparse-select; "
            f"set {_TRACEBACK}=1 to see where it arose",
            status=1,
        )


def _is_about_input(error: Exception) -> bool:
    """A TypeError or RuntimeError is, only if a `raise` statement of ours made it."""
    if not isinstance(error, TypeError | RuntimeError):
        return isinstance(error, _USER_ERRORS)
    place = error.__traceback__
    assert place
    while place.tb_next:
        place = place.tb_next
    is_raised = place.tb_frame.f_code.co_code[place.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    return is_raised and place.tb_frame.f_globals["__name__"].startswith("sparse_select")


def _fail(message: str, status: int = 2) -> None:
    click.echo(f"error: {' '.join(message.split())}", err=True)
    sys.exit(status)

"""The `sparse-select` command."""

import io
import sys
import warnings
from importlib.metadata import entry_points

import click

from .compare import compare
from .demo import demo
from .select import select
from .solve import solve

_PLUGINS = "sparse_select.commands"
_USER_ERRORS = (ValueError, TypeError, OSError, MemoryError, RuntimeError, ModuleNotFoundError)


class _Commands(click.Group):
    """Our commands, and those that other packages register, which load on use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*super().list_commands(ctx), *sorted(entry_points(group=_PLUGINS).names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name) or next(
            (point.load() for point in entry_points(group=_PLUGINS, name=cmd_name)), None
        )


@click.group(cls=_Commands, commands=[demo, select, solve, compare])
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

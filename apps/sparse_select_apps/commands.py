"""The apps' command groups. They import torch only when they are used."""

import importlib

import click


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._loaded())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self._loaded().get(cmd_name)

    def _loaded(self) -> dict[str, click.Command]:
        module = importlib.import_module(f"{__package__}.{self.name}.cli")
        return {command.name: command for command in module.COMMANDS}


as3 = _LazyGroup("as3", help="Few-shot classification over many domains.")
epgn = _LazyGroup("epgn", help="Zero-shot classification from attributes or descriptions.")

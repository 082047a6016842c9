"""A group whose commands are the modules of a package, imported when they are asked for."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

import click


class ModuleGroup(click.Group):
    def __init__(self, package: ModuleType, **settings: Any) -> None:
        super().__init__(**settings)
        self._package = package

    def list_commands(self, context: click.Context) -> list[str]:
        return [module.name for module in iter_modules(self._package.__path__)]

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return self._load(name) if name in self.list_commands(context) else None

    def resolve_command(
        self, context: click.Context, arguments: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # click suggests the nearest name only among the commands that are loaded.
        if arguments[0] not in (names := self.list_commands(context)):
            self.commands = {name: self._load(name) for name in names}
        return super().resolve_command(context, arguments)

    def _load(self, name: str) -> click.Command:
        return import_module(f"{self._package.__name__}.{name}").command

"""Every command with its flags, from click."""

import inspect
import re
from collections.abc import Iterator
from functools import cache

import click

from docs.reference.pages import DOCS, GENERATED, anchor, table
from edge.cli import main

PAGE = DOCS / "commands.md"

_HEAD = f"""\
# Commands

Every command has `--help`. Results go to standard output; logs and progress go to standard error.
The exit status is 0 when done, 1 when it failed, and 2 on wrong input. On an installed device,
[use `sudo`](install.md#commands-and-sudo).

{GENERATED}"""
_METAVARS = {"integer": "N", "integer range": "N", "float": "X", "float range": "X"}


@cache
def subcommands(command: click.Command) -> dict[str, click.Command]:
    if not isinstance(command, click.Group):
        return {}
    context = click.Context(command)
    return {name: command.get_command(context, name) for name in command.list_commands(context)}


def markdown() -> str:
    commands = dict(_leaves("perch", main))
    index = (
        (f"[`{name}`](#{anchor(name)})", _paragraphs(command)[0])
        for name, command in commands.items()
    )
    parts = [_HEAD, table(("Command", "Does"), index)]
    for name, command in commands.items():
        arguments = [_argument(one) for one in command.params if isinstance(one, click.Argument)]
        flags = [_flag(one) for one in command.params if isinstance(one, click.Option)]
        parts += [f"## {name}", *([f"`{' '.join([name, *arguments])}`"] if arguments else [])]
        parts += [*_paragraphs(command)[1:], table(("Flag", "Default", "Meaning"), flags)]
    return "\n\n".join(parts) + "\n"


def _leaves(name: str, command: click.Command) -> Iterator[tuple[str, click.Command]]:
    if not isinstance(command, click.Group):
        yield name, command
    for word, inner in subcommands(command).items():
        yield from _leaves(f"{name} {word}", inner)


def _paragraphs(command: click.Command) -> list[str]:
    return [_prose(text) for text in inspect.cleandoc(command.help).split("\n\n")]


def _prose(text: str) -> str:
    """Help is plain text, in which Markdown would take a star or a bracket for its own."""
    return re.sub(r"([*<])", r"\\\1", " ".join(text.split()))


def _argument(argument: click.Argument) -> str:
    name = argument.name.upper() + ("..." if argument.nargs == -1 else "")
    return argument.metavar or (name if argument.required else f"[{name}]")


def _flag(option: click.Option) -> tuple[str, str, str]:
    if isinstance(option.type, click.Choice):
        value = "|".join(option.type.choices)
    else:
        value = option.metavar or _METAVARS.get(option.type.name, option.type.name.upper())
    usage = ", ".join(option.opts) + ("" if option.is_flag else f" {value}")
    # A default that the command itself applies is written into its help.
    meaning, _, stated = (option.help or "").partition("[default: ")
    default = None if option.is_flag else option.to_info_dict()["default"]
    if isinstance(default, tuple):
        default = ", ".join(default)
    sources = (
        option.envvar and f"`${option.envvar}`",
        "required" if option.required else stated.removesuffix("]"),
        "" if default is None else f"`{default}`",
    )
    return f"`{usage}`", ", else ".join(filter(None, sources)), _prose(meaning)

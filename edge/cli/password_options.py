"""For the commands that set a password."""

import sys

import click

typed = click.option(
    "--type", "is_typed", is_flag=True, help="Type or pipe a password, instead of having one made."
)


def read_password() -> str:
    if sys.stdin.isatty():
        return click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return sys.stdin.readline().rstrip("\r\n")

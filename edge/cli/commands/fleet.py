import click

from edge.cli import fleet
from edge.cli.groups import ModuleGroup


@click.group(cls=ModuleGroup, package=fleet)
def command() -> None:
    """The other end: collect readings, enrol units and push models."""

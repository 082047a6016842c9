"""The perch command. Commands import what they need when they run, so that --help is quick."""

import logging
import os
import sys
from typing import Any

import click

from edge import __version__
from edge.cli import commands
from edge.cli.groups import ModuleGroup
from edge.errors import PerchError


class _Perch(ModuleGroup):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise
        except PerchError as error:
            click.echo(str(error), err=True)
            context.exit(error.exit_status)
        except OSError as error:
            what = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            cure = "; run this with sudo" if isinstance(error, PermissionError) else ""
            click.echo(what + cure, err=True)
            context.exit(1)


@click.group(cls=_Perch, package=commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="perch")
def main() -> None:
    """Turn a fixed camera above a bin or a belt into an industrial sensor."""
    # Perch shares out its own work. OpenBLAS's threads would only spin while the cores are busy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(stream=sys.stderr, format="%(message)s")
    logging.getLogger("edge").setLevel(logging.INFO)

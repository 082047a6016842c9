from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli import fleet_options
from edge.cli.options import PATH
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.fleet.home import Home


@click.command()
@click.argument("requests", metavar="REQUEST...", nargs=-1, required=True, type=PATH)
@fleet_options.required_home
@fleet_options.replace
def command(requests: tuple[Path, ...], home: "Home", replace: bool) -> None:
    """Answer request files from 'perch provision'. Each enrolment is written beside its request."""
    from edge.files import write_atomically
    from edge.fleet.identity.authority import Authority
    from edge.formats.enrolment import Request, read_carried

    authority, problems = Authority(home), []
    for path in requests:
        try:
            request = read_carried(path, Request.parse)
            enrolment = authority.enrol(request, replace=replace)
        except InputError as error:
            problems.append(str(error))
            continue
        answer = path.with_name(f"{request.login.device}.enrolment")
        write_atomically(answer, enrolment.dump())
        click.echo(f"{request.login}: carry {answer} back, and run 'perch provision' again")
        if replace:
            click.echo(f"{request.login}: {fleet_options.REPLACING}", err=True)
    if problems:
        raise InputError("\n".join(problems))

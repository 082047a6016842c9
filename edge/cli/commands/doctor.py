from pathlib import Path

import click

from edge.cli import options
from edge.cli.output import echo_findings, echo_json


@click.command()
@options.config
@options.as_json
def command(config: Path, as_json: bool) -> None:
    """Check cameras, models, disk, clock and broker. Fails unless it is safe to leave."""
    from edge.diagnosis.doctor import consult, report

    result = report(consult(config))
    if as_json:
        echo_json(result)
    else:
        echo_findings(result)
    raise SystemExit(0 if result["safe_to_leave"] else 1)

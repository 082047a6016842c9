"""Results for people, on standard output, and progress, on standard error."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import click

from edge.formats.words import number

Item = TypeVar("Item")


def echo_json(result: Mapping[str, Any]) -> None:
    click.echo(json.dumps(result))


def echo_table(figures: Mapping[str, Any]) -> None:
    width = max(map(len, figures), default=0)
    for name, figure in figures.items():
        click.echo(f"  {name:<{width}}  {number(figure)}")


def echo_rows(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, *([number(row.get(heading)) for heading in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo(f"\n{title}:")
    for line in lines:
        click.echo(f"  {'  '.join(map(str.ljust, line, widths))}".rstrip())


def summary(status: str, reason: str | None, values: Mapping[str, Any]) -> str:
    """A reading on one line. Lists and curves are left to --json."""
    plain = (f"{k}={number(v)}" for k, v in values.items() if not isinstance(v, dict | list))
    return "  ".join([f"{status} ({reason})" if reason else status, *plain])


def record_line(record: Mapping[str, Any]) -> str:
    what = record["event"] if record["kind"] == "event" else record["status"]
    details = summary(what, record.get("reason"), record["values"])
    return f"{record['seq']:>6}  {record['time']}  {record['station']}  {details}"


def progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, console=Console(stderr=True), transient=True)


def echo_findings(report: Mapping[str, Any]) -> None:
    """A report of `perch doctor`."""
    width = max(len(finding["check"]) for finding in report["findings"])
    for finding in report["findings"]:
        colour = {"ok": "green", "warn": "yellow", "bad": "red"}[finding["state"]]
        state = click.style(f"{finding['state']:<4}", fg=colour)
        click.echo(f"{state}  {finding['check']:<{width}}  {finding['text']}")
        if finding["cure"]:
            click.echo(f"{'':{width + 8}}cure: {finding['cure']}")
    click.secho(
        "\nSafe to leave." if report["safe_to_leave"] else "\nNOT safe to leave.", bold=True
    )

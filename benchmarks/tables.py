"""How a benchmark reports: in Markdown, which suits a terminal and the docs alike."""

import sys
import textwrap
from collections.abc import Callable


def paragraph(text: str) -> None:
    lines = textwrap.fill(
        " ".join(text.split()), 100, break_long_words=False, break_on_hyphens=False
    )
    print(f"\n{lines}", flush=True)


def table(method: str, *headings: str) -> None:
    """Say how the figures are taken, and begin their table."""
    paragraph(method)
    print()
    row(*headings)
    print("|---" * len(headings) + "|", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def run_parts(*parts: Callable[[], object]) -> None:
    """Those that the command line names, or else all."""
    by_name = {part.__name__: part for part in parts}
    if strangers := [name for name in sys.argv[1:] if name not in by_name]:
        raise SystemExit(f"there is no part '{strangers[0]}'; name any of: {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()

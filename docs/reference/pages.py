"""Reads and writes the manual's Markdown."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

DOCS = Path(__file__).parents[1]
GENERATED = "`python -m docs.reference` writes this page from the code."


@cache
def blocks(text: str) -> list[Token]:
    return MarkdownIt().enable("table").parse(text)


def anchor(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def sections(page: Path) -> dict[str, str]:
    """The text from each heading to the next, by its anchor."""
    text = page.read_text(encoding="utf-8")
    lines, tokens = text.splitlines(), blocks(text)
    seen: Counter[str] = Counter()
    starts = {}
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            name = anchor(heading.content)
            starts[f"{name}-{seen[name]}" if seen[name] else name] = opening.map[0]
            seen[name] += 1
    ends = [*starts.values(), len(lines)][1:]
    return {
        name: "\n".join(lines[starts[name] : end]) for name, end in zip(starts, ends, strict=True)
    }


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        for row in (header, *rows)
    ]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])

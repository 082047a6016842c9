"""docs/benchmarks.md as text: a section a benchmark, and links to the figures on other pages."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

ELSEWHERE = "Figures on other pages"

_NOT_YET = "Not measured yet."
_OPENING = """\
# Benchmarks

`./dev bench all` makes this page; do not edit it. `./dev bench all SECTION...` remakes the sections
named and keeps the others. Each section ends with its own command and the machine that it ran on.
Photos come from `../shared/data`. CPU time is user and system time together; it changes less than
the time on the clock when the machine is busy.
"""


def hardware() -> str:
    about = Path("/proc/cpuinfo").read_text()
    name = re.search(r"^model name\s*: (.+)", about, re.MULTILINE)
    return (
        f"{len(os.sched_getaffinity(0))} cores of {name[1] if name else platform.machine()}"
        f"{', virtual' if ' hypervisor' in about else ''}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Python {platform.python_version()}"
    )


def read_sections(page: Path) -> dict[str, str]:
    """Each section's text, by its title."""
    _, *pieces = re.split(r"^## (.+)\n", page.read_text() if page.exists() else "", flags=re.M)
    texts = zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True)
    return {title: text for title, text in texts if text != _NOT_YET}


def write_page(page: Path, titles: Sequence[str], texts: Mapping[str, str]) -> None:
    sections = {title: texts.get(title, _NOT_YET) for title in titles}
    sections[ELSEWHERE] = _links(page.parent)
    page.write_text(_OPENING + "".join(f"\n## {k}\n\n{text}\n" for k, text in sections.items()))


def _links(docs: Path) -> str:
    lines = ["| Page | Made by `./dev bench` |", "|---|---|"]
    for path in sorted(docs.glob("*.md")):
        if measured := read_sections(path).get("Measured"):
            title = path.read_text().partition("\n")[0].removeprefix("# ")
            names = dict.fromkeys(re.findall(r"(?:dev\sbench\s|-m\sbenchmarks\.)(\w+)", measured))
            commands = ", ".join(f"`{name}`" for name in names if name != "all")
            if commands:
                lines.append(f"| [{title}]({path.name}#measured) | {commands} |")
    return "Long trials, and figures that belong to one topic.\n\n" + "\n".join(lines)

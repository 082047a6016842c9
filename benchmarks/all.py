"""Remakes docs/benchmarks.md: every section, or those that are named."""

import argparse
import os
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE

import psutil

from benchmarks.page import hardware, read_sections, write_page
from tests.conftest import PUBLIC_PHOTOS

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/benchmarks.md"
# Of one core, taken by other programs.
_BUSY = 0.2


@dataclass(frozen=True)
class Section:
    title: str
    # As it follows `./dev bench`.
    command: str
    # The page that explains it.
    topic: str
    packages: tuple[str, ...] = ()
    needs_photos: bool = True

    def lacks(self) -> list[str]:
        lacking = [package for package in self.packages if not find_spec(package)]
        return lacking + ["../shared/data"] * (self.needs_photos and not PUBLIC_PHOTOS.is_dir())


SECTIONS = {
    "fill": Section("Fill accuracy", "fill_accuracy groups", "fill.md"),
    "finetune": Section(
        "Fill beside fine-tuning", "fill_finetune mobilenetv2 20", "fill.md", ("torch", "timm")
    ),
    "size": Section("Size accuracy", "size_accuracy", "size.md"),
    "defect": Section("Defect accuracy", "defect_accuracy methods few_labels", "defect.md"),
    "sort": Section("Sort accuracy", "sort_accuracy strangers trashnet", "sort.md"),
    "interfaces": Section("Every method's time", "interfaces", "photos.md"),
    "commands": Section("The other commands", "commands", "commands.md"),
    "daemon": Section("The daemon at rest", "daemon", "settings.md"),
    "drain": Section("Draining beside paho", "drain", "mqtt.md", needs_photos=False),
    "watershed": Section("Watershed beside DIPlib", "watershed", "size-methods.md", ("diplib",)),
    "defect_speed": Section(
        "E-LBP beside scikit-image",
        "defect_speed descriptors",
        "defect.md",
        ("skimage",),
        needs_photos=False,
    ),
    "backbones": Section("Backbones beside torch", "backbones", "models.md", ("torch", "timm")),
}


def others_cpu_s() -> float:
    """All that the machine has worked, less the benchmarks that have ended."""
    machine = psutil.cpu_times()
    ours = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return machine.user + machine.nice + machine.system - ours


def measure(section: Section) -> str:
    """Raises CalledProcessError."""
    name, *arguments = section.command.split()
    began, others_s = time.monotonic(), others_cpu_s()
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    # As the perch command sets it.
    variables = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
    tables = ""
    with subprocess.Popen(command, cwd=ROOT, env=variables, stdout=PIPE, text=True) as benchmark:
        for line in benchmark.stdout:
            print(line, end="", flush=True)
            tables += line
    if benchmark.returncode:
        raise subprocess.CalledProcessError(benchmark.returncode, command)
    is_busy = others_cpu_s() - others_s > _BUSY * (time.monotonic() - began)
    return (
        f"{tables.strip()}\n\n`./dev bench {section.command}`; "
        f"explained in [{section.topic}]({section.topic}).\n"
        f"On {hardware()}; {'busy with other work' if is_busy else 'otherwise idle'}."
    )


def remake(page: Path, sections: dict[str, Section], names: list[str]) -> list[str]:
    """A section that fails or cannot run here keeps its figures. Gives those that failed."""
    titles, failed = [section.title for section in sections.values()], []
    for name in names:
        section, began = sections[name], time.monotonic()
        if lacking := " and ".join(section.lacks()):
            print(f"{name}: skipped, as it needs {lacking}", file=sys.stderr)
            note = f"Not measured: `./dev bench {section.command}` needs {lacking}."
            write_page(page, titles, {section.title: note} | read_sections(page))
            continue
        try:
            text = measure(section)
        except subprocess.CalledProcessError:
            failed.append(name)
            continue
        write_page(page, titles, read_sections(page) | {section.title: text})
        print(f"{name}: remade in {time.monotonic() - began:.0f} s", file=sys.stderr)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench all", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    names = parser.parse_args().sections or list(SECTIONS)
    if strangers := [name for name in names if name not in SECTIONS]:
        parser.error(f"there is no section '{strangers[0]}'; name any of: {', '.join(SECTIONS)}")
    if failed := remake(PAGE, SECTIONS, names):
        raise SystemExit(f"failed, and left as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()

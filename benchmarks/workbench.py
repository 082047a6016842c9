"""Data sets and models for every method, made as they are asked for, in a folder of their own."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.collages import write_set
from benchmarks.cost import Cost, copy_converted_backbones, own_cache, run_perch
from edge.inference.backbones.catalogue import DEFAULT
from edge.tasks.registry import TASKS, find_task

SMALL, USUAL, HUGE = (256, 192), (1600, 1200), (5060, 3795)
# The number of photos, and their size.
SETS = {
    "few": (8, SMALL),
    "many": (80, SMALL),
    "large": (8, (810, 607)),
    "one": (1, SMALL),
    "usual": (1, USUAL),
    "huge": (1, HUGE),
}


class Variant(NamedTuple):
    task: str
    method: str
    backbone: str | None

    @property
    def name(self) -> str:
        return "-".join(filter(None, self))

    @property
    def cells(self) -> tuple[str, str]:
        return self.task, f"`{self.backbone or self.method}`"


# `finetune` needs torch and hours, and measures with a network like the backbone's.
VARIANTS = [
    Variant(task, method, backbone)
    for task in TASKS
    for method in find_task(task).methods
    if method != "finetune"
    for backbone in ((DEFAULT, "mobilenetv2") if method == "backbone" else (None,))
]


class Workbench:
    """Its cache starts with no photo's features."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        copy_converted_backbones(folder)

    def photos(self, task: str, name: str) -> Path:
        folder = self.folder / task / name
        if not folder.exists():
            write_set(task, *SETS[name], folder, shift=1 + list(SETS).index(name))
        return folder

    def train(self, variant: Variant, photos: str) -> Cost:
        backbone = ("--backbone", variant.backbone) if variant.backbone else ()
        flags = "--method", variant.method, "--out", f"{variant.name}-{photos}.perch", *backbone
        return self._perch("train", variant.task, self.photos(variant.task, photos), *flags)

    def model(self, variant: Variant) -> Path:
        if not (model := self.folder / f"{variant.name}-few.perch").exists():
            self.train(variant, "few")
        return model

    def use(self, command: str, variant: Variant, photos: str, *flags: str) -> Cost:
        scale = ("--mm-per-px", 1) if variant.task == "size" else ()
        given = self.model(variant), self.photos(variant.task, photos)
        cost = self._perch(command, *given, "--json", *scale, *flags)
        printed = (self.folder / "printed").read_text()
        assert printed.count('"invalid"') <= SETS[photos][0] // 4, "a refused photo costs less"
        return cost

    def _perch(self, *arguments: object) -> Cost:
        return run_perch(self.folder, *arguments, **own_cache(self.folder))

"""One row of a data set, as tasks see it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from edge.errors import InputError
from edge.optics.frame import Frames, Pixels


@dataclass(frozen=True, eq=False)
class Sample:
    """Photos are read at each call and not kept, so that a large set fits in memory."""

    file: str
    # Where a user finds the row, such as "skips/labels.csv, line 7".
    where: str
    bands: tuple[str, ...]
    # The row's filled cells by lower-case heading, without the files, the mask and the group.
    cells: Mapping[str, str]
    group: str | None
    read_frames: Callable[[], Frames]
    read_mask: Callable[[], Pixels] | None = None

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")


def as_first_spelt(labels: Iterable[str]) -> list[str]:
    """Labels that differ only in letter case are one label."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(label.casefold(), label) for label in labels]

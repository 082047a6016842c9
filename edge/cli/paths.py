"""Types of the flags that name what a command writes. They refuse before any work is done."""

from pathlib import Path

import click

from edge.errors import InputError


class OutputFile(click.Path):
    """Its ending is checked, so that a slip cannot write over labels or settings."""

    def __init__(self, *endings: str, in_known_folder: bool = False) -> None:
        super().__init__()
        self.name = "file"
        self._endings = endings
        self._in_known_folder = in_known_folder

    def convert(
        self, value: object, option: click.Parameter | None, context: click.Context | None
    ) -> Path:
        path = Path(str(value))
        if path.is_dir() or path.suffix.lower() not in self._endings:
            endings = " or ".join(self._endings)
            raise _refusal(option, f"{path} must be a file whose name ends in {endings}")
        if self._in_known_folder and not path.parent.is_dir():
            raise _refusal(option, f"there is no folder {path.parent}; make it, or name another")
        return path


class NewFolder(click.Path):
    def __init__(self) -> None:
        super().__init__(file_okay=False)
        self.name = "dir"

    def convert(
        self, value: object, option: click.Parameter | None, context: click.Context | None
    ) -> Path:
        path = Path(str(value))
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise _refusal(option, f"{path} is in use; name a new or empty folder")
        return path


def _refusal(option: click.Parameter | None, problem: str) -> InputError:
    return InputError(f"{option.opts[0]}: {problem}" if option else problem)

"""One run of `perch train` on a station's labels, as a process of its own."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from edge import clock
from edge.errors import InputError
from edge.web.teaching.album import Album
from edge.web.teaching.results import MODELS, Result, keep_result
from edge.web.teaching.shelves import current_view, view_of

_ONE_BAND_TASKS = ("fill", "size")


@dataclass
class Progress:
    stage: str = "Starting"
    done: int = 0
    total: int = 0


@dataclass(frozen=True)
class Failure:
    message: str
    # The photo that it is about.
    photo: str | None = None


@dataclass
class Training:
    album: Album
    title: str
    process: subprocess.Popen[str]
    progress: Progress = field(default_factory=Progress)
    cancelled: bool = False


class Trainer:
    """Runs one training at a time, whatever the station."""

    def __init__(self) -> None:
        self.running: Training | None = None
        # Of each station's last training, by its folder.
        self.failures: dict[Path, Failure] = {}
        self._starting = Lock()

    def start(self, folder: Path, title: str, task: str, flags: Sequence[str] = ()) -> None:
        """Raises InputError."""
        with self._starting:
            if running := self.running:
                raise InputError(f"{running.title} is being trained; wait for that, or cancel it")
            album = Album(folder)
            names = _check_lessons(album)
            (folder / MODELS).mkdir(exist_ok=True)
            table, out = folder / MODELS / "lessons.csv", _new_model_path(folder)
            # A copy, so that labelling can go on meanwhile.
            album.write_lessons(table)
            bands = list(album.sets[names[-1]].files) if names else []
            if task in _ONE_BAND_TASKS and bands[1:]:
                flags = [*flags, "--bands", bands[0]]
            command = ["train", task, str(table), "--out", str(out), "--background", *flags]
            process = subprocess.Popen(
                [sys.executable, "-m", "edge", *command],
                # `python -m` would import what lies in the caller's folder.
                cwd=table.parent,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
            self.failures.pop(folder, None)
            self.running = Training(album, title, process)
            following = self.running, table, out
            Thread(target=self._follow, args=following, name="training", daemon=True).start()

    def cancel(self, folder: Path) -> None:
        if (running := self.running) and running.album.folder == folder:
            running.cancelled = True
            running.process.kill()

    def _follow(self, training: Training, table: Path, out: Path) -> None:
        album, process = training.album, training.process
        try:
            trained, said = _listen(training)
            if training.cancelled:
                out.unlink(missing_ok=True)
            elif process.returncode == 0 and trained:
                keep_result(album.folder, Result.of(trained, said, album))
            else:
                self.failures[album.folder] = _explain(process.returncode, said, table, album)
        except OSError as error:
            self.failures[album.folder] = Failure(f"The model could not be kept: {error}")
        finally:
            self.running = None


def _check_lessons(album: Album) -> list[str]:
    """The names of the station's own photos among them."""
    if not album.lessons:
        raise InputError("Label some photos first")
    names = [name for row in album.lessons if (name := album.name_in(row))]
    view = current_view(album.folder)
    # The model would not know the size of the new region, and doubt each reading.
    if view and names and not {"", view} & set(map(view_of, names)):
        raise InputError("Every label is of an earlier region or camera; label one new photo too")
    return names


def _new_model_path(folder: Path) -> Path:
    # A clock that begins at 1970 after each boot must not name a model that is in use.
    times = map(time.gmtime, count(clock.now().unix_s))
    paths = (folder / MODELS / time.strftime("taught-%y%m%d-%H%M%S.perch", t) for t in times)
    return next(path for path in paths if not path.exists())


def _listen(training: Training) -> tuple[dict[str, Any] | None, list[str]]:
    """The result, if there is one, and the lines that were meant for people."""
    trained, said = None, []
    with training.process as process:
        for line in process.stdout or ():
            with suppress(ValueError):
                if isinstance(message := json.loads(line), dict):
                    if "stage" in message:
                        training.progress = Progress(**message)
                    else:
                        trained = message
                    continue
            said.append(line.strip())
    return trained, list(filter(None, said))


def _explain(status: int, said: list[str], table: Path, album: Album) -> Failure:
    if status < 0:
        return Failure(
            f"Training was ended by signal {-status}, most often for lack of memory; "
            "label fewer photos, or train on a larger computer"
        )
    last = said[-1] if said else f"it ended with status {status}"
    if at_row := re.match(rf"{re.escape(str(table))}, line (\d+): (.*)", last):
        row = album.lessons[int(at_row[1]) - 2]
        if name := album.name_in(row):
            return Failure(f"Training failed at one photo: {at_row[2]}", name)
        return Failure(f"Training failed at {next(iter(row.values()))}: {at_row[2]}")
    return Failure(f"Training failed: {last}")

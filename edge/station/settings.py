"""A station's section of device.yaml: the keys that all have, and those that its task adds."""

from functools import cache
from typing import Annotated

from pydantic import Field, field_validator

from edge.config.section import LocalPath, Name, Seconds, chosen_by, unknown
from edge.station.view import ViewSettings
from edge.tasks.registry import TASKS, find_task

TRIGGER = "trigger"


class StationSettings(ViewSettings):
    title: str | None = Field(None, max_length=200)
    task: str
    method: str | None = None
    camera: Name
    model: LocalPath | None = None
    every: Seconds
    blind_after: int = Field(3, ge=1)
    timeout: Seconds = 120.0

    @property
    def commands(self) -> tuple[str, ...]:
        return TRIGGER, *self.COMMANDS, *find_task(self.task).commands


@cache
def settings_for(task_name: str) -> type[StationSettings]:
    task = find_task(task_name)

    class Settings(task.options, StationSettings):  # type: ignore[name-defined,misc]
        @field_validator("method")
        @classmethod
        def _is_a_method_of_the_task(cls, method: str) -> str:
            if method not in task.methods:
                raise ValueError(unknown("method", method, task.methods))
            return method

    return Settings


AnyStationSettings = Annotated[StationSettings, chosen_by("task", TASKS, settings_for)]

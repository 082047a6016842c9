"""A station's section of device.yaml: the keys that all have, and those that its task adds."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from edge.config.section import LocalPath, Name, Seconds, chosen_by, unknown
from edge.station.view import ViewSettings
from edge.tasks.registry import TASKS, find_task

TRIGGER = "trigger"

_CHECK_EVERY = "10s"
# One late reading does not make the last one stale.
_VALID_FOR_PERIODS = 2.5


class StationSettings(ViewSettings):
    title: str | None = Field(None, max_length=200)
    task: str
    method: str | None = None
    camera: Name
    model: LocalPath | None = None
    trigger: Literal["timer", "command", "arrival"] = "timer"
    # Without a timer: between two checks that the station can still see.
    every: Seconds
    watch_every: Seconds = 0.05
    valid_for: Seconds | None = None
    blind_after: int = Field(3, ge=1)
    timeout: Seconds = 120.0

    @model_validator(mode="before")
    @classmethod
    def _only_a_timer_needs_a_period(cls, given: Any) -> Any:
        if isinstance(given, dict) and str(given.get("trigger") or "timer").lower() != "timer":
            return {**given, "every": given.get("every") or _CHECK_EVERY}
        return given

    @property
    def valid_for_s(self) -> float:
        """How long after its grab a reading counts as current."""
        # `latest` goes out at most once a second.
        return self.valid_for or _VALID_FOR_PERIODS * max(self.every, 1.0)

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
            if method.lower() not in task.methods:
                raise ValueError(unknown("method", method, task.methods))
            return method.lower()

    return Settings


AnyStationSettings = Annotated[StationSettings, chosen_by("task", TASKS, settings_for)]

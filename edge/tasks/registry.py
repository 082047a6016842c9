"""Every task and method by name. Each is imported only when it is used."""

from importlib import import_module
from typing import cast

from edge.config.section import unknown
from edge.errors import InputError
from edge.tasks.protocol import Method, Task

TASKS = {
    "fill": "edge.tasks.fill",
    "size": "edge.tasks.size",
    "defect": "edge.tasks.defect",
    "sort": "edge.tasks.sort",
}


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(unknown("task", name, TASKS))
    return import_module(TASKS[name]).TASK


def default_method(task: Task) -> str:
    return next(iter(task.methods))


def find_method(task: Task, name: str) -> Method:
    if name not in task.methods:
        raise InputError(unknown(f"{task.name} method", name, task.methods))
    return cast(Method, import_module(task.methods[name]))

"""What a push or a rollback would do, worked out before anything is stored or sent."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, select

from edge.errors import InputError
from edge.fleet.backups.succession import is_replaced
from edge.fleet.context import Fleet
from edge.fleet.reports import Report, read_reports
from edge.fleet.rollouts.ledger import find_rollout
from edge.fleet.rollouts.library import Content
from edge.fleet.rollouts.selection import Selection
from edge.fleet.rollouts.tables import CANCELLED, FAILED, SILENT, SKIPPED, rollouts, targets
from edge.fleet.unit import Unit
from edge.formats.backups import Model
from edge.formats.changes import check_changeable
from edge.formats.model_parts import describe_model
from edge.formats.updates import SETTINGS


@dataclass
class Plan:
    kind: str
    title: str
    selection: Selection
    # By unit and slot.
    contents: dict[tuple[Unit, str], Content] = field(default_factory=dict)
    offline: set[Unit] = field(default_factory=set)
    # The units or stations that are selected and yet left out, by the reason.
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # A model that the library may not hold yet, with its parts.
    new: tuple[Model, dict[str, bytes]] | None = None
    undoes: int | None = None

    def add(self, report: Report, slot: str, content: Content) -> None:
        if report.fleet is None:
            self.left_out["no section 'fleet' in device.yaml"].append(str(report.unit))
            return
        self.contents[report.unit, slot] = content
        if not report.online:
            self.offline.add(report.unit)

    def checked(self, lack: str) -> "Plan":
        if not self.contents:
            reasons = [f"{why}: {some(names)}" for why, names in self.left_out.items()]
            raise InputError(f"nothing to do for {self.selection}: {'; '.join(reasons) or lack}")
        return self


def plan_model(fleet: Fleet, path: Path, selection: Selection) -> Plan:
    """For each selected station of the model's task. Raises InputError."""
    model, _ = new = describe_model(path)
    plan = Plan("model", model.label, selection, new=new)
    with fleet.engine.connect() as connection:
        reports = selection.units(connection)
    for report in reports:
        if not report.stations:
            plan.left_out["no station is known"].append(str(report.unit))
        for name, health in report.stations.items():
            if selection.has_station(name) and health.get("task") == model.task:
                plan.add(report, name, Content.of(model))
    return plan.checked(f"it has no {model.task} station")


def plan_settings(fleet: Fleet, settings: dict[str, Any], selection: Selection) -> Plan:
    """A key that names a station goes only to the units that have it. Raises InputError."""
    check_changeable(settings)
    plan = Plan("settings", Content(settings=settings).title, selection)
    with fleet.engine.connect() as connection:
        reports = selection.units(connection)
    for report in reports:
        stations = tuple(filter(selection.has_station, report.stations))
        fitting = {
            dotted: value
            for dotted, value in settings.items()
            if not dotted.startswith("stations.")
            or dotted.split(".")[1] in (*stations, "*" if stations else None)
        }
        if fitting:
            named = stations if selection.stations else ()
            plan.add(report, SETTINGS, Content(settings=fitting, stations=named))
        else:
            plan.left_out["no such station"].append(str(report.unit))
    sent = {dotted for content in plan.contents.values() for dotted in content.settings}
    if plan.contents and (unsent := [dotted for dotted in settings if dotted not in sent]):
        raise InputError(f"{unsent[0]}: no selected unit has that station; check its name")
    return plan.checked("no unit matches")


def plan_rollback(
    fleet: Fleet, rollout: int | None, selection: Selection, kind: str | None = None
) -> Plan:
    """Each unit gets what it had. With no `rollout`, the last push that reached the selection.

    Raises InputError.
    """
    with fleet.engine.connect() as connection:
        chosen = selection.units(connection) if selection else read_reports(connection)
        reports = {report.unit: report for report in chosen}
        if rollout is None:
            query = select(rollouts).filter_by(undoes=None, **({"kind": kind} if kind else {}))
            pushes = connection.execute(query.order_by(rollouts.c.id.desc())).all()
        else:
            pushes = [find_rollout(connection, rollout)]
        for push in pushes:
            plan = Plan(push.kind, f"rollback of {push.title}", selection, undoes=push.id)
            reached = select(targets).filter_by(rollout=push.id).where(*may_be_in_use())
            if selection.devices:
                reached = reached.where(targets.c.device.in_({unit.device for unit in reports}))
            for target in connection.execute(reached):
                report = reports.get(Unit(target.site, target.device))
                if report and (content := _way_back(target, selection)):
                    plan.add(report, target.slot, content)
            if plan.contents:
                return plan
    reason = f"no unit has taken rollout {rollout}" if rollout else "no push has been taken"
    raise InputError(f"nothing to take back for {selection}: {reason}")


def some(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def may_be_in_use() -> list[ColumnElement[bool]]:
    """A unit that refused it or went back has what it had. One that fell silent may not."""
    state, reason = targets.c["state", "reason"]
    failed = (state == FAILED) & (reason != SILENT)
    never_taken = (state == SKIPPED) & (reason != CANCELLED) & targets.c.switched_at.is_(None)
    return [targets.c.before.is_not(None), ~failed, ~never_taken, ~is_replaced(targets)]


def _way_back(target: Any, selection: Selection) -> Content | None:
    before = Content(**target.before)
    if target.slot != SETTINGS:
        return before if selection.has_station(target.slot) else None
    keys = {
        dotted: value
        for dotted, value in before.settings.items()
        if not selection.stations
        or (dotted.startswith("stations.") and dotted.split(".")[1] in selection.stations)
    }
    return before.model_copy(update={"settings": keys}) if keys else None

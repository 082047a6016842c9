"""When the fleet asks a station for photos: hourly while it has new ones, sooner for a person."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread

from edge import clock
from edge.errors import InputError
from edge.fleet.context import Fleet
from edge.fleet.reports import News, Report
from edge.fleet.teaching.depot import Depot
from edge.fleet.unit import Unit
from edge.web.teaching.offers import PHOTOS

_EVERY_S = 3600.0
_WHILE_WATCHED_S = 60.0
_TICK_S = 2.0
_AT_ONCE = 4

_lock = Lock()
_visiting: set[Path] = set()

log = logging.getLogger(__name__)


def duty(fleet: Fleet, stopping: Event) -> None:
    if fleet.home is None:
        return
    news = News(fleet.engine)
    reports: dict[Unit, Report] = {}
    not_before: dict[Unit, float] = {}
    with ThreadPoolExecutor(_AT_ONCE, "photos") as pool:
        while not stopping.wait(_TICK_S):
            reports |= {report.unit: report for report in news.take()}
            now = clock.now().uptime_s
            due = [unit for unit in reports if not_before.get(unit, 0) <= now]
            offering = [report for report in map(reports.pop, due) if _newest_photos(report)]
            pauses = pool.map(lambda report: _go_round(fleet, report, stopping), offering)
            for report, pause_s in zip(offering, pauses, strict=True):
                not_before[report.unit] = now + pause_s


def hurry(depot: Depot, report: Report) -> bool:
    """For somebody who has the page open. Says whether photos are being fetched."""
    is_due = report.online and _since_visit_s(depot) >= _WHILE_WATCHED_S
    if is_due and _claim(depot):
        Thread(target=_visit, args=(depot, report, Event()), name="photos", daemon=True).start()
    return depot.folder in _visiting


def _go_round(fleet: Fleet, report: Report, stopping: Event) -> float:
    """Returns how long the unit can be left alone."""
    pauses = []
    for station, newest in _newest_photos(report).items():
        with suppress(InputError):
            depot = Depot(fleet, report.unit, station)
            is_due = newest != depot.last_visit.newest and _since_visit_s(depot) >= _EVERY_S
            if is_due and not stopping.is_set() and _claim(depot):
                _visit(depot, report, stopping)
            pauses.append(_EVERY_S - _since_visit_s(depot))
    return min(pauses, default=_EVERY_S)


def _newest_photos(report: Report) -> dict[str, str]:
    said = getattr(report.fleet, PHOTOS, None) if report.online else None
    newest = said if isinstance(said, dict) else {}
    return {name: str(newest[name]) for name in report.stations if name in newest}


def _since_visit_s(depot: Depot) -> float:
    # The fleet's clock may have been set back.
    return abs(clock.now().unix_s - depot.last_visit.at)


def _claim(depot: Depot) -> bool:
    with _lock:
        is_free = depot.folder not in _visiting
        _visiting.add(depot.folder)
    return is_free


def _visit(depot: Depot, report: Report, stopping: Event) -> None:
    task = str(report.stations[depot.station].get("task"))
    try:
        depot.visit(task, _newest_photos(report).get(depot.station), stopping)
    except OSError as error:
        log.warning("%s: its photos cannot be kept: %s", depot.unit, error)
    finally:
        _visiting.discard(depot.folder)

"""When the fleet asks a station for photos: hourly while it has new ones, sooner for a person."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread

from edge import clock
from edge.errors import InputError
from edge.fleet.context import Fleet
from edge.fleet.reports import Report, ReportFeed
from edge.fleet.teaching.photos import StationPhotos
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
    feed = ReportFeed(fleet.engine)
    reports: dict[Unit, Report] = {}
    not_before: dict[Unit, float] = {}
    with ThreadPoolExecutor(_AT_ONCE, "photos") as pool:
        while not stopping.wait(_TICK_S):
            reports |= {report.unit: report for report in feed.take()}
            now = clock.now().uptime_s
            due = [unit for unit in reports if not_before.get(unit, 0) <= now]
            offering = [report for report in map(reports.pop, due) if _newest_photos(report)]
            pauses = pool.map(lambda report: _visit_due(fleet, report, stopping), offering)
            for report, pause_s in zip(offering, pauses, strict=True):
                not_before[report.unit] = now + pause_s


def visit_soon(photos: StationPhotos, report: Report) -> bool:
    """For somebody who has the page open. Says whether photos are being fetched."""
    is_due = report.online and _since_visit_s(photos) >= _WHILE_WATCHED_S
    if is_due and _claim(photos):
        Thread(target=_visit, args=(photos, report, Event()), name="photos", daemon=True).start()
    return photos.folder in _visiting


def _visit_due(fleet: Fleet, report: Report, stopping: Event) -> float:
    """Returns how long the unit can be left alone."""
    pauses = []
    for station, newest in _newest_photos(report).items():
        with suppress(InputError):
            photos = StationPhotos(fleet, report.unit, station)
            is_due = newest != photos.last_visit.newest and _since_visit_s(photos) >= _EVERY_S
            if is_due and not stopping.is_set() and _claim(photos):
                _visit(photos, report, stopping)
            pauses.append(_EVERY_S - _since_visit_s(photos))
    return min(pauses, default=_EVERY_S)


def _newest_photos(report: Report) -> dict[str, str]:
    said = getattr(report.fleet, PHOTOS, None) if report.online else None
    newest = said if isinstance(said, dict) else {}
    return {name: str(newest[name]) for name in report.stations if name in newest}


def _since_visit_s(photos: StationPhotos) -> float:
    # The fleet's clock may have been set back.
    return abs(clock.now().unix_s - photos.last_visit.at)


def _claim(photos: StationPhotos) -> bool:
    with _lock:
        is_free = photos.folder not in _visiting
        _visiting.add(photos.folder)
    return is_free


def _visit(photos: StationPhotos, report: Report, stopping: Event) -> None:
    task = str(report.stations[photos.station].get("task"))
    try:
        photos.visit(task, _newest_photos(report).get(photos.station), stopping)
    except OSError as error:
        log.warning("%s: its photos cannot be kept: %s", photos.unit, error)
    finally:
        _visiting.discard(photos.folder)

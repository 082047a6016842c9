"""Backs each unit up when its status shows a hash other than that of its newest backup."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

from sqlalchemy import select

from edge.errors import PerchError
from edge.fleet.backups.keeping import BackupFetcher
from edge.fleet.backups.pace import Pace
from edge.fleet.backups.tables import backups
from edge.fleet.context import Fleet
from edge.fleet.reports import ReportFeed
from edge.fleet.unit import Unit

_AT_ONCE = 8
_TICK_S = 0.5
# The pause doubles while a unit keeps changing or failing, as during an hour of labelling.
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1.0, 1800.0

log = logging.getLogger(__name__)


@dataclass
class _Standing:
    held: str | None = None
    pause_s: float = 0.0
    not_before: float = 0.0


def duty(fleet: Fleet, stopping: Event) -> None:
    if fleet.home is None:
        return
    fetcher, feed, standings = (
        BackupFetcher(fleet, Pace(stopping)),
        ReportFeed(fleet.engine),
        _standings(fleet),
    )
    stale: dict[Unit, _Standing] = {}
    jobs: dict[Unit, Future[str | None]] = {}
    with ThreadPoolExecutor(_AT_ONCE, "backup") as pool:
        while not stopping.wait(_TICK_S):
            for unit in [unit for unit, job in jobs.items() if job.done()]:
                if digest := jobs.pop(unit).result():
                    standings[unit].held = digest
                    stale.pop(unit, None)
            for report in feed.take():
                standing = standings.setdefault(report.unit, _Standing())
                if report.online and report.backup not in (None, standing.held):
                    stale[report.unit] = standing
                else:
                    stale.pop(report.unit, None)
            now = time.monotonic()
            due = [u for u, own in stale.items() if own.not_before <= now and u not in jobs]
            for unit in sorted(due, key=lambda u: stale[u].not_before)[: 2 * _AT_ONCE - len(jobs)]:
                _pause(stale[unit], now)
                jobs[unit] = pool.submit(_back_up, fetcher, unit)


def _standings(fleet: Fleet) -> dict[Unit, _Standing]:
    with fleet.engine.connect() as connection:
        return {
            Unit(row.site, row.device): _Standing(row.sha256 if row.has_pictures else None)
            for row in connection.execute(select(backups).order_by(backups.c.time))
        }


def _pause(standing: _Standing, now: float) -> None:
    rested = now > standing.not_before + 2 * standing.pause_s + 60
    doubled = min(max(2 * standing.pause_s, _FIRST_PAUSE_S), _LONGEST_PAUSE_S)
    standing.pause_s = _FIRST_PAUSE_S if rested else doubled
    standing.not_before = now + standing.pause_s


def _back_up(fetcher: BackupFetcher, unit: Unit) -> str | None:
    try:
        digest, backup = fetcher.back_up(unit)
        fetcher.add_pictures(unit, digest, backup)
    except PerchError as error:
        log.info("%s: its backup is not complete yet: %s", unit, error)
        return None
    return digest

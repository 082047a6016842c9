"""Which units and stations a command is for."""

import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from difflib import get_close_matches

from sqlalchemy import Connection

from edge.errors import InputError
from edge.fleet.backups.succession import is_replaced
from edge.fleet.reports import Report, read_reports
from edge.fleet.tables import devices
from edge.fleet.unit import Unit


@dataclass(frozen=True)
class Selection:
    """A unit must match every list that is not empty, and any one entry of it."""

    sites: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    # Each an id, or SITE/ID.
    devices: tuple[str, ...] = ()
    stations: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any(asdict(self).values())

    def __str__(self) -> str:
        lists = (f"{key[:-1]} {', '.join(names)}" for key, names in asdict(self).items() if names)
        return "; ".join(lists) or "all units"

    def has_station(self, name: str) -> bool:
        return not self.stations or name in self.stations

    def units(self, connection: Connection) -> list[Report]:
        """Those in service. Raises InputError for a name that no unit has."""
        ids = [name.rpartition("/")[2] for name in self.devices]
        alone = ids and not (self.sites or self.tags)
        reports = read_reports(
            connection, ~is_replaced(devices), *([devices.c.device.in_(ids)] if alone else [])
        )
        for kind, names in asdict(self).items():
            if names:
                known = {name for report in reports for name in _names(report, kind)}
                _check_known(kind[:-1], names, known)
        sites_of = Counter(report.unit.device for report in reports)
        if twice := [name for name in self.devices if sites_of[name] > 1 and not self.sites]:
            raise InputError(f"several sites have a '{twice[0]}'; write it as SITE/{twice[0]}")
        wanted = {kind: set(names) for kind, names in asdict(self).items() if names}
        return [r for r in reports if all(names & _names(r, k) for k, names in wanted.items())]


def find_unit(connection: Connection, name: str) -> Report:
    """Raises InputError."""
    return Selection(devices=(name,)).units(connection)[0]


def in_turns(slots: Sequence[tuple[Unit, str]]) -> list[tuple[Unit, str]]:
    """In a random order that goes round the sites, so that an early wave meets many of them."""
    shuffled = secrets.SystemRandom().sample(slots, len(slots))
    so_far: Counter[str] = Counter()
    rounds = {}
    for unit, slot in shuffled:
        so_far[unit.site] += 1
        rounds[unit, slot] = so_far[unit.site]
    return sorted(shuffled, key=rounds.__getitem__)


def _names(report: Report, kind: str) -> set[str]:
    if kind == "tags":
        return set(report.fleet.tags if report.fleet else ())
    if kind == "stations":
        return set(report.stations)
    return {report.unit.site} if kind == "sites" else {report.unit.device, str(report.unit)}


def _check_known(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    if strangers := [name for name in names if name not in known]:
        nearest = get_close_matches(strangers[0], known, n=1)
        cure = f"the nearest is '{nearest[0]}'" if nearest else "see 'perch fleet status --all'"
        raise InputError(f"no unit in service has reported the {kind} '{strangers[0]}'; {cure}")

"""The photos that the fleet may ask for: those worth labelling, evidence, and snapshots."""

import re
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from edge.errors import InputError
from edge.formats.records import Values
from edge.formats.signatures import RefusedError, parse
from edge.host import Host
from edge.station.collection import set_contents
from edge.station.evidence import photograph
from edge.updates.extension import Extension, Source
from edge.updates.serving import check_consent
from edge.web.teaching.album import Album
from edge.web.teaching.offers import EVIDENCE, MOST_OFFERED, PHOTOS, SNAPSHOT, Inquiry
from edge.web.teaching.ordering import worth_sending
from edge.web.teaching.pupil import training_flags
from edge.web.teaching.shelves import COLLECTION, LABELLED, UNCERTAIN, current_view, read_shelf

# The fleet gets what it needs to cover a shelf as well as this many of its photos can.
_BEST = {UNCERTAIN: 20, COLLECTION: 40}
_SNAPSHOTS_KEPT = 3
_EVIDENCE_PATH = re.compile(r"photos/[\w-]+/[\w-]+\.jpg", re.ASCII)


def extend(host: Host) -> Extension:
    photos = _Photos(host)
    return Extension(
        commands={PHOTOS: photos.offer, SNAPSHOT: photos.snapshot},
        sources={
            PHOTOS: Source(photos.read, shows_photos=True),
            EVIDENCE: Source(photos.read_evidence, shows_photos=True),
        },
        status=photos.status,
    )


class _Photos:
    def __init__(self, host: Host) -> None:
        self._host = host
        # By "STATION/FILE". They never touch the disk.
        self._snapshots: deque[dict[str, bytes]] = deque(maxlen=_SNAPSHOTS_KEPT)

    def status(self) -> Values:
        newest = {}
        for station in self._host.settings.stations if self._is_allowed() else ():
            with suppress(OSError, ValueError):
                shelves = (read_shelf(self._folder(station) / shelf) for shelf in _BEST)
                newest[station] = max(name for shelf in shelves for name in shelf)
        return {PHOTOS: newest} if newest else {}

    def offer(self, command: Values) -> Values:
        check_consent(self._host)
        asked = parse(Inquiry, {key: value for key, value in command.items() if key != "command"})
        settings = self._host.station(asked.station).settings
        album = Album(self._folder(asked.station))
        labels = {name: cells for name, cells in album.labels.items() if album.is_current(name)}
        unlabelled = [each for each in album.unlabelled() if album.is_current(each.name)]
        chosen = []
        for shelf, count in _BEST.items():
            pool = [each for each in unlabelled if each.shelf.name == shelf]
            chosen += worth_sending(pool, asked.held, count)
        # Without what was labelled here, a model from the fleet would unlearn it.
        if chosen or asked.held:
            chosen += [album.sets[name] for name in labels if name not in asked.held]
        return {
            "view": current_view(album.folder),
            "flags": training_flags(settings),
            "sieves_mm": list(getattr(settings, "sieves_mm", ())),
            "sets": [
                _offered(each.name, each.shelf.name, each.files.values())
                | {"label": labels.get(each.name, {})}
                for each in chosen[:MOST_OFFERED]
            ],
        }

    def snapshot(self, command: Values) -> Values:
        check_consent(self._host)
        station = self._host.station(str(command.get("station")))
        name, frames = photograph(station.feed, station.settings.geometry)
        files = set_contents(name, frames)
        self._snapshots.append({f"{station.name}/{file}": files[file] for file in files})
        return _offered(name, LABELLED, (file for file in files if file.startswith(name)))

    def read(self, path: str) -> bytes:
        for snapshot in self._snapshots:
            if path in snapshot:
                return snapshot[path]
        station, _, file = path.partition("/")
        album = Album(self._folder(self._host.station(station).name))
        kept = album.sets.get(file.lstrip(".").partition(".")[0])
        with suppress(OSError):
            if kept and file in (*kept.files.values(), kept.thumbnail):
                return (kept.shelf / file).read_bytes()
        raise RefusedError("gone", "that photo has made room for a newer one")

    def read_evidence(self, path: str) -> bytes:
        if not _EVIDENCE_PATH.fullmatch(path):
            raise InputError("evidence is named by the `photo` of its reading")
        try:
            return (self._host.settings.device.data_dir / path).read_bytes()
        except OSError:
            raise RefusedError("gone", "the device no longer has that photo") from None

    def _folder(self, station: str) -> Path:
        return self._host.settings.device.data_dir / "stations" / station

    def _is_allowed(self) -> bool:
        return bool(self._host.settings.fleet and self._host.settings.fleet.upload_photos)


def _offered(name: str, shelf: str, files: Iterable[str]) -> dict[str, object]:
    suffixes = {file.split(".")[1]: Path(file).suffix for file in files}
    return {"name": name, "shelf": shelf, "suffixes": suffixes}

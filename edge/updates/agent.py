"""The fleet's agent on the device. It lists the signed commands, and checks who gives them."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from threading import Event

from edge.config.section import unknown
from edge.errors import PerchError
from edge.formats.commands import Handler
from edge.formats.orders import CHALLENGE, FETCH, HELLO, ORDER, Order
from edge.formats.records import DEVICE_STATION, Values
from edge.formats.signatures import RefusedError
from edge.formats.updates import CHUNK, OFFER, PROGRESS, FleetStatus
from edge.host import Host
from edge.station.view_settings import CONFIRM
from edge.updates import backups, photos
from edge.updates.challenges import Challenges
from edge.updates.course import Resources
from edge.updates.intake import Intake
from edge.updates.ledger import Ledger
from edge.updates.recovery import mark_clean_stop
from edge.updates.serving import Serving
from edge.updates.shelf import Shelf

EXTENSIONS = (photos.extend, backups.extend)

_STARTS_WITHIN_S = 20


class Agent:
    """`handlers` answer the broker and the local socket alike: they trust only signatures."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._ledger = ledger = Ledger(host.settings.device.data_dir, host.store)
        self._extensions = [extend(host) for extend in EXTENSIONS]
        self._resources = Resources(host, ledger, Shelf(host, ledger), Event())
        self._intake = Intake(self._resources)
        self._challenges = Challenges()
        self._started = Event()
        sources = {name: s for one in self._extensions for name, s in one.sources.items()}
        # These only look. Every other order is recorded as an event.
        self._questions: dict[str, Handler] = {
            HELLO: lambda _: {"epoch": self.status()["epoch"]},
            FETCH: Serving(host, sources, ledger.folder).fetch,
            "doctor": self._doctor,
            **{name: obey for one in self._extensions for name, obey in one.commands.items()},
        }
        handlers: dict[str, Handler] = {
            OFFER: self._intake.offer,
            CHUNK: self._intake.chunk,
            PROGRESS: lambda _: self.status(),
            CHALLENGE: lambda _: {"challenge": self._challenges.issue()},
            ORDER: self._order,
        }
        self.handlers: Mapping[str, Handler] = {
            name: partial(self._answer, handler) for name, handler in handlers.items()
        }

    def start(self) -> None:
        self._intake.resume()
        self._started.set()

    def stop(self) -> None:
        self._resources.stopping.set()
        # Settings that keep the daemon from starting count as a crash.
        if self._started.is_set():
            mark_clean_stop(self._ledger)

    def status(self) -> Values:
        fleet = self._host.settings.fleet
        grant = self._ledger.grant(self._root_key)
        status = FleetStatus(
            epoch=grant.epoch if grant else 0,
            tags=fleet.tags if fleet else (),
            upload_photos=bool(fleet and fleet.upload_photos),
            updates={slot: update.progress for slot, update in self._ledger.updates.items()},
            turned_away=self._intake.turned_away,
        ).model_dump()
        for extension in self._extensions:
            status |= extension.status()
        return status

    @property
    def _root_key(self) -> str | None:
        return self._host.settings.fleet.root_key if self._host.settings.fleet else None

    def _answer(self, handler: Handler, command: Values) -> Values:
        try:
            if not self._started.wait(_STARTS_WITHIN_S):
                raise RefusedError("busy", "the daemon is still starting; try again")
            return handler(command)
        except RefusedError as why:
            return {"ok": False, "reason": why.reason, "error": str(why)[:500]}
        except OSError as error:
            return {"ok": False, "reason": "no_room", "error": f"the disk failed: {error.strerror}"}

    def _order(self, command: Values) -> Values:
        order = self._ledger.trust(command.get("order"), Order, self._root_key)
        device = self._host.settings.device
        if (order.site, order.device) != (device.site, device.id):
            raise RefusedError("other_device", f"the order is not for {device.site}/{device.id}")
        self._challenges.spend(order.challenge)
        name, given = order.command, {**order.arguments, "command": order.command}
        if name in self._questions:
            return {"answer": self._questions[name](given)}
        actions: dict[str, Handler] = {
            **dict.fromkeys(sorted(self._host.settings.commands), self._host.obey),
            "rereference": lambda given: self._host.obey({**given, "command": CONFIRM}),
            "restart": self._restart,
        }
        if name not in actions:
            raise RefusedError("malformed", unknown("order", name, [*actions, *self._questions]))
        # A restart is most needed when the store is in trouble.
        with suppress(PerchError):
            self._ledger.record(DEVICE_STATION, ORDER, given)
        return {"answer": actions[name](given)}

    def _restart(self, _: Values) -> Values:
        self._host.restart()
        return {}

    def _doctor(self, _: Values) -> Values:
        from edge.diagnosis.doctor import examine, report

        return report(examine(self._host))

"""The demo from start to end: open the console, measure, lose the broker, catch up, count."""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from edge.appliance import start_appliance
from edge.daemon import Daemon
from edge.demo.broker import Broker
from edge.demo.counts import HallCount
from edge.demo.hall_device import set_up
from edge.demo.subscriber import Subscriber, gaps
from edge.demo.tour import PATIENCE_S, Tour, logging_to
from edge.errors import PerchError
from edge.formats.records import Values
from edge.formats.topics import Topics
from edge.provision.console import ConsoleFiles
from edge.settings import Settings, read_settings
from edge.store.reader import read_records

_LONGEST_OUTAGE_S = 5.0


class HallTour(Tour):
    def run(self, folder: Path) -> HallCount:
        with ExitStack() as stack:
            stack.enter_context(logging_to(folder / "perch.log"))
            self._view.note("Teaching bins, panels and parts from simulated photos")
            broker = stack.enter_context(closing(Broker()))
            config = set_up(folder, broker.url)
            settings = read_settings(config)
            assert settings.mqtt is not None
            broker.start()
            topics = Topics(settings.device.site, settings.device.id)
            self._subscriber = Subscriber(settings.mqtt, topics)
            stack.callback(self._subscriber.disconnect)
            self._subscriber.connect()
            password = str(ConsoleFiles(settings.device.data_dir).set_password(None))
            daemon = start_appliance(config)
            stack.callback(daemon.stop)
            if (console := daemon.console) is None:
                raise PerchError(f"the console did not start: {daemon.health()['console_problem']}")
            self._measuring = True
            self._view.invite("console", console.url, password)
            self._measure(daemon, broker)
            self._linger("console", console.was_visited)
            self._measuring = False
            console.stop()
            return self._count(daemon, settings)

    def _measure(self, daemon: Daemon, broker: Broker) -> None:
        end = time.monotonic() + self._seconds
        outage_s = min(self._seconds / 8, _LONGEST_OUTAGE_S)
        self._view.note(f"The daemon is measuring, and publishes to {broker.url}")
        self._pause((self._seconds - outage_s) / 2)
        if self._measuring:
            self._outage(daemon, broker, outage_s)
        self._pause(end - time.monotonic())

    def _outage(self, daemon: Daemon, broker: Broker, seconds: float) -> None:
        broker.kill()
        self._subscriber.disconnect()
        self._view.note("The broker is killed; the daemon goes on measuring into its store")
        self._pause(seconds)
        broker.start()
        backlog = daemon.store.span().last_seq
        # The worst case: a broker that acknowledges the backlog while nobody listens.
        self._view.note("The broker is back, and takes the backlog while the subscriber is away")
        self._pause(PATIENCE_S, until=lambda: daemon.store.span().sent_seq >= backlog)
        self._subscriber.connect()
        self._view.note("The subscriber is back; it asks for a replay of each gap in seq")

    def _count(self, daemon: Daemon, settings: Settings) -> HallCount:
        self._view.note("The stations stop; counting what arrived against the store")
        daemon.apply(settings.model_copy(update={"stations": {}}))
        daemon.finish()
        stored = [json.loads(text) for text in read_records(settings.device.data_dir)]
        subscriber = self._subscriber
        self._watch(PATIENCE_S, until=lambda: not gaps(subscriber.arrived, 1, len(stored)))
        subscriber.disconnect()
        self._show()
        missing = missing_from(subscriber.arrived, stored)
        arrived = len(stored) - len(missing)
        return HallCount(len(stored), arrived, subscriber.replayed, subscriber.duplicates, missing)

    def _show(self) -> None:
        subscriber = self._subscriber
        while not subscriber.news.empty():
            self._view.record(subscriber.news.get())
        self._view.tally(len(subscriber.arrived), subscriber.replayed, subscriber.duplicates)


def missing_from(arrived: Mapping[int, Values], stored: Iterable[Values]) -> list[int]:
    """A record counts only if it arrived as it is stored."""
    return [record["seq"] for record in stored if arrived.get(record["seq"]) != record]

"""What the plant says of its work, such as the order or the material, to stamp on readings."""

import json
import logging
import math
import re
from collections import deque
from threading import Lock

from pydantic import TypeAdapter, ValidationError

from edge import clock
from edge.config.section import Name, unknown
from edge.errors import InputError, PerchError
from edge.formats.records import DEVICE_STATION, Event, Reading, Values
from edge.mqtt.connection import Connection, Message
from edge.mqtt.link import Link
from edge.plant.settings import MAX_CONTEXT_KEYS, ContextSettings
from edge.station.service import Device

# By station, with DEVICE_STATION for all of them.
Scopes = dict[str, dict[str, str]]

# No station can have this name.
_STATE = "device/context"
_ENVELOPE = ("id", "command", "station")
_NAME = TypeAdapter(Name)
_MAX_TEXT = 100
_UNPRINTABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
_CHANGES_KEPT = 64
# Readings go on while one instance makes way for the next, and must not lose their stamp.
_HANDOVER_S = 3.0
_STOP_S = 0.25

log = logging.getLogger(__name__)


class Context:
    """A reading gets the context of the moment of its grab, however long it took to measure."""

    def __init__(self, settings: ContextSettings, device: Device) -> None:
        self._topics = settings.topics
        self._device = device
        self._changing = Lock()
        self._history: deque[tuple[float, Scopes]] = deque(maxlen=_CHANGES_KEPT)
        self._problems: dict[str, str] = {}
        self._link = None
        if self._topics and (broker := settings.mqtt or device.mqtt):
            # That broker names a connection by its certificate, so two would throw each other off.
            if broker.cert_file and broker.cert_file.with_suffix(".enrolment").exists():
                raise InputError(
                    "context.topics: a fleet's broker takes one connection from a unit, and "
                    "carries no plant topics; name the plant's broker in context.mqtt"
                )
            broker.check()
            origin = device.store.origin
            self._link = Link(broker, f"{origin.site}:{origin.device}:context", self._listen)

    def start(self) -> None:
        self._history.append((-math.inf, dict(self._device.store.state(_STATE))))
        self._device.store.context_of = self._stamp
        if self._link:
            self._link.start()

    def stop(self) -> None:
        if self._link:
            self._link.stop(_STOP_S)
        self._history.append((clock.now().uptime_s + _HANDOVER_S, {}))

    def obey(self, command: Values) -> Values:
        scope = command.get("station", DEVICE_STATION)
        if scope not in [DEVICE_STATION, *self._device.stations]:
            raise InputError(unknown("station", scope, self._device.stations))
        changes = {key: _text(key, given) for key, given in command.items() if key not in _ENVELOPE}
        if fed := [key for key in changes if key in self._topics and changes[key]]:
            raise InputError(f"'{fed[0]}' is read from {self._topics[fed[0]]}; publish it there")
        return {"context": _for_station(self._change(scope, changes), scope)}

    def _stamp(self, reading: Reading) -> Values:
        history = list(self._history)
        before = [scopes for since_s, scopes in history if since_s <= reading.moment.uptime_s]
        return _for_station(before[-1] if before else {}, reading.station)

    def _change(self, scope: str, changes: dict[str, str]) -> Scopes:
        """An empty text removes its key. The change is committed before any reading shows it."""
        with self._changing:
            _, scopes = self._history[-1]
            old = scopes.get(scope, {})
            new = {key: text for key, text in (old | changes).items() if text}
            # A topic's key always has room: nobody would hear of its refusal.
            if len(new) > MAX_CONTEXT_KEYS and new.keys() - old.keys() - self._topics.keys():
                raise InputError(f"context holds at most {MAX_CONTEXT_KEYS} keys; clear one: KEY=")
            if new != old:
                now, scopes = clock.now(), scopes | {scope: new}
                event = Event(scope, now, "context_changed", new)
                self._device.store.commit([event], state=(_STATE, scopes))
                self._history.append((now.uptime_s, scopes))
            return scopes

    def _listen(self, connection: Connection) -> None:
        for topic in set(self._topics.values()):
            connection.subscribe(topic)
        while self._link and not self._link.stopping:
            for news in connection.wait(math.inf):
                if isinstance(news, Message):
                    self._hear(news)
        connection.disconnect()

    def _hear(self, message: Message) -> None:
        keys = [key for key, topic in self._topics.items() if topic == message.topic]
        try:
            changes = _parse(message.payload, keys)
            self._problems.pop(message.topic, None)
        except PerchError as error:
            # The plant has moved on, so the old text would be a wrong stamp.
            changes = dict.fromkeys(keys, "")
            if self._problems.get(message.topic) != str(error):
                log.warning("context: %s is cleared by %s: %s", keys, message.topic, error)
            self._problems[message.topic] = str(error)
        self._change(DEVICE_STATION, changes)


def _for_station(scopes: Scopes, station: str) -> dict[str, str]:
    return scopes.get(DEVICE_STATION, {}) | scopes.get(station, {})


def _parse(payload: bytes, keys: list[str]) -> dict[str, str]:
    """A message is the text itself, or a JSON object with a field for each key that changes."""
    try:
        text = payload.decode("utf-8-sig").strip()
        # Numbers stay as they were written.
        said = json.loads(text, parse_int=str, parse_float=str) if text[:1] in ("{", '"') else text
    except (ValueError, RecursionError):
        raise InputError("a message must be UTF-8 text or a JSON object") from None
    fields = said if isinstance(said, dict) else dict.fromkeys(keys, said)
    return {key: _text(key, fields[key]) for key in keys if key in fields}


def _text(key: str, given: object) -> str:
    try:
        _NAME.validate_python(key)
    except ValidationError:
        raise InputError(f"'{key[:64]}' is no key: use 1 to 64 letters, digits, - and _") from None
    text = "" if given is None else given.strip() if isinstance(given, str) else json.dumps(given)
    if isinstance(given, dict | list) or len(text) > _MAX_TEXT or _UNPRINTABLE.search(text):
        raise InputError(f"'{key}' needs a number, or one line of at most {_MAX_TEXT} characters")
    return text

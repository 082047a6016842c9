"""Any number of simulated units on one connection, which take updates as they are told to.

They check no signature and measure nothing: they are for the fleet's side of a rollout.
"""

import base64
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from edge.fleet.unit import Unit
from edge.formats.backups import Backup
from edge.formats.model_zip import sha256
from edge.formats.topics import Topics
from tests.rigs.broker import Subscriber
from tests.rigs.fleet import feed, status


@dataclass
class Puppet:
    unit: Unit
    tags: tuple = ()
    online: bool = True
    # What an update becomes once it has arrived, and why.
    fate: tuple = ("installed", None)
    # How many more commands it answers.
    answers: float = float("inf")
    updates: dict = field(default_factory=dict)
    held: Counter = field(default_factory=Counter)
    releases: list = field(default_factory=list)

    def status(self):
        fleet = {"epoch": 1, "tags": self.tags, "upload_photos": False, "updates": self.updates}
        stations = {"bin": {"task": "fill"}}
        return status(**self.unit._asdict(), online=self.online, fleet=fleet, stations=stations)


class Puppets(Subscriber):
    """Use it in a `with`. Each has the fill station `bin`, with no model."""

    def __init__(self, broker):
        super().__init__(broker, Topics("+", "+").commands)
        self.units = {}
        self.commands = defaultdict(int)
        self._client.on_message = self._obey
        settings = {"stations": {"bin": {"every": "5min"}}}
        self._index = Backup(format=1, settings=settings, stations={"bin": {}}).model_dump_json()

    def __getitem__(self, device):
        return self.units[device]

    def add(self, fleet, devices, site="plant-a", **traits):
        self.units |= {device: Puppet(Unit(site, device), **traits) for device in devices}
        self.report(fleet, *devices)

    def report(self, fleet, *devices):
        """Their statuses go straight to the database."""
        feed(fleet, [self[device].status() for device in devices])

    def offered(self):
        return {device for device, puppet in self.units.items() if puppet.releases}

    def _obey(self, client, _, message):
        puppet, command = self.units.get(message.topic.split("/")[2]), json.loads(message.payload)
        if puppet and puppet.online and puppet.answers > 0:
            puppet.answers -= 1
            self.commands[command["command"]] += 1
            answer = getattr(self, f"_{command['command']}")(puppet, command)
            reply = {"ok": True, "id": command["id"], **answer}
            client.publish(Topics(*puppet.unit).replies, json.dumps(reply), qos=1)

    def _progress(self, puppet, _):
        return puppet.status()["fleet"]

    def _challenge(self, *_):
        return {"challenge": "any"}

    def _order(self, *_):
        index = self._index.encode()
        data = base64.b64encode(index).decode()
        return {
            "answer": {"length": len(index), "sha256": sha256(index), "offset": 0, "data": data}
        }

    def _offer(self, puppet, command):
        release = json.loads(command["release"]["text"])
        if not command["dry_run"]:
            puppet.releases.append(release)
            self._move_on(puppet)
        return {"need": _need(puppet, release)}

    def _chunk(self, puppet, command):
        puppet.held[command["sha256"]] += len(base64.b64decode(command["data"]))
        self._move_on(puppet)
        return {"held": puppet.held[command["sha256"]]}

    def _move_on(self, puppet):
        release = puppet.releases[-1]
        state, reason = ("receiving", None) if _need(puppet, release) else puppet.fate
        progress = {"version": release["version"], "name": release["name"], "state": state}
        slot = "bin" if "task" in release else "device"
        puppet.updates[slot] = {**progress, "reason": reason, "error": reason and f"<b>{reason}"}


def _need(puppet, release):
    held = {part["sha256"]: puppet.held[part["sha256"]] for part in release.get("parts", ())}
    parts = release.get("parts", ())
    return {p["sha256"]: held[p["sha256"]] for p in parts if held[p["sha256"]] < p["length"]}

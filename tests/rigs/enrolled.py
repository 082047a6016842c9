"""A whole fleet on loopback: its home, a real Mosquitto on the generated files, enrolled units.

    with EnrolledFleet(tmp_path) as fleet:
        config = fleet.enrol("press-3")    # device.yaml, with `mqtt` and `fleet.root_key`
        ... perch fleet serve --home fleet.home.folder ...

`enrol` keeps the cameras and stations of a device.yaml that is in the unit's folder already.
"""

import getpass
import signal
from contextlib import closing, contextmanager

from edge.config.writer import edited
from edge.fleet.identity.authority import Authority
from edge.fleet.identity.desk import make_desk
from edge.fleet.identity.founding import found
from edge.formats.enrolment import Login, Request
from edge.mqtt.bell import Bell
from edge.mqtt.connection import Ack, Connection, Message
from edge.provision.plan import Plan
from edge.provision.unit import Unit
from tests.rigs.broker import Broker, free_port, wait_until

PASSWORD = "a console password"


class EnrolledFleet:
    """Use it in a `with`. `Subscriber(fleet.broker)` comes in by an open port, and sees all."""

    def __init__(self, folder, options=()):
        self.folder = folder
        self.root_key_file = folder / "offline" / "root.key"
        ports = set()
        while len(ports) < 3:
            ports.add(free_port())
        given = dict(zip(("unit_port", "fleet_port", "enrolment_port"), ports, strict=True))
        self.home = found(folder / "home", self.root_key_file, {"host": "127.0.0.1", **given})
        self.authority = Authority(self.home)
        self.broker = _GeneratedBroker(folder / "broker", self.home, options)

    def __enter__(self):
        self.broker.start()
        return self

    def __exit__(self, *_):
        self.broker.kill()

    @contextmanager
    def desk(self):
        """The enrolment port alone. `perch fleet serve` opens it by itself."""
        server = make_desk(self.home)
        server.start()
        try:
            yield
        finally:
            server.stop()

    def enrol(self, device, site="plant-a", *, folder=None, tags=(), console=False):
        """By request file. With `console`, it listens on a free port of loopback, with PASSWORD."""
        folder = folder or self.folder / device
        folder.mkdir(parents=True, exist_ok=True)
        config, login = folder / "device.yaml", Login(site, device)
        plan = Plan(
            data_dir=None if config.exists() else folder / "data",
            carry=folder,
            console={"listen": f"127.0.0.1:{free_port()}"},
            fleet={"tags": list(tags)} if tags else {},
        )
        request = Unit(config).provision(login, plan, PASSWORD).request
        enrolment = self.authority.enrol(Request.parse(request.read_bytes()))
        request.with_suffix(".enrolment").write_bytes(enrolment.dump())
        Unit(config).provision(login, plan)
        if not console:
            config.write_bytes(edited(config.read_bytes(), {("console",): None}))
        return config


class Speaker:
    """One login, by Perch's own connection. `heard` has the topics of what it was sent."""

    def __init__(self, connection):
        self.connection = connection
        self.heard = []

    def say(self, topic, text="{}", **how):
        """Gives the broker's refusal, or None. All that it had for this client has come by then."""
        ticket = self.connection.publish(topic, text, **how)
        while True:
            news = self.connection.wait(1)
            self.heard += [item.topic for item in news if isinstance(item, Message)]
            if acks := [item for item in news if isinstance(item, Ack) and item.ticket == ticket]:
                return acks[0].refusal


@contextmanager
def speaking(settings, client_id="perch-fleet-test", will=None):
    with closing(Connection(settings, client_id, Bell(), will)) as connection:
        connection.open()
        yield Speaker(connection)


class _GeneratedBroker(Broker):
    def __init__(self, folder, home, options):
        super().__init__(folder)
        self.port = home.settings.unit_port
        self.url = f"mqtts://127.0.0.1:{self.port}"
        lines = [home.broker_settings.read_text(), f"user {getpass.getuser()}", *options]
        lines += [f"listener {self.open_port} 127.0.0.1", "allow_anonymous true"]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def reload(self):
        """What the generated perch-acl.path has systemd do."""
        before = self.log().count("Reloading config")
        self._process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.log().count("Reloading config") > before)

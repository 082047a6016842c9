"""The bytes a month of an enrolled unit with one fill station, on the wire, with TLS.

Real daemons run for five minutes each, side by side, behind a relay that reads the kernel's counts
for their connections. Both directions count, with the headers of IPv4 and TCP.
"""

import select
import socket
import struct
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from edge.config.writer import edited
from tests.conftest import PERCH, PUBLIC_PHOTOS
from tests.rigs.broker import Subscriber, wait_until
from tests.rigs.device import running_daemon, write_config
from tests.rigs.enrolled import EnrolledFleet

SKIPS = PUBLIC_PHOTOS / "fill/rolloff-skips"
MONTH_S = 30 * 86400
WINDOW_S = 300
# IPv4, and TCP with timestamps.
HEADER_BYTES = 52
UNITS = {
    "defaults": ("5min", {}),
    "heartbeat-5min": ("5min", {"heartbeat": "5min"}),
    "rationed": ("5min", {"heartbeat": "1h", "latest": "false"}),
    "no-readings": ("1d", {}),
}


class Relay:
    """For one connection: were the unit to make another, the run would fail."""

    def __init__(self, port: int) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._relay, args=(port,), daemon=True).start()

    def wire_bytes(self) -> int:
        info = self._unit.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 144)
        sent, received, packets_out, packets_in = struct.unpack_from("QQII", info, 120)
        return sent + received + HEADER_BYTES * (packets_out + packets_in)

    def _relay(self, port: int) -> None:
        self._unit, _ = self._listener.accept()
        with self._listener, self._unit, socket.create_connection(("127.0.0.1", port)) as broker:
            other = {self._unit: broker, broker: self._unit}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(ConnectionError):
                while piece := (end := select.select(other, [], [])[0][0]).recv(65536):
                    other[end].sendall(piece)


def measure(fleet: EnrolledFleet, name: str, config: Path) -> str:
    def has_measured() -> bool:
        assert daemon.poll() is None, config.with_name("daemon.log").read_text()
        return any(record["kind"] == "reading" for record in heard.received("records"))

    relay = Relay(fleet.broker.port)
    keys = {"url": f"mqtts://127.0.0.1:{relay.port}", **UNITS[name][1]}
    config.write_bytes(edited(config.read_bytes(), {("mqtt", k): v for k, v in keys.items()}))
    with Subscriber(fleet.broker, f"perch/+/{name}/#") as heard, running_daemon(config) as daemon:
        wait_until(has_measured, 120)
        time.sleep(15)
        first, before = relay.wire_bytes(), len(heard.messages)
        time.sleep(WINDOW_S)
        spent = relay.wire_bytes() - first
        sizes = [(m.topic.split("/")[3], len(m.payload)) for m in heard.messages[before:]]
        assert all(r.get("values") for r in heard.received("records") if r["kind"] == "reading")
    kinds = ", ".join(
        f"{[k for k, _ in sizes].count(k)} {k} of {n}" for k, n in dict(sizes).items()
    )
    return (
        f"{name:15} {spent * MONTH_S / WINDOW_S / 1e6:6.1f} MB a month; {spent:6,} bytes for "
        f"{kinds}; {first:,} to connect and catch up"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name, EnrolledFleet(Path(name)) as fleet:
        model = Path(name, "skips.perch")
        train = [PERCH, "train", "fill", SKIPS, "--backbone", "demo", "--out", model]
        subprocess.run(train, check=True, capture_output=True)
        configs = {}
        for unit, (every, _) in UNITS.items():
            (folder := Path(name, unit)).mkdir()
            station = f"task: fill, model: {model}, every: {every}"
            camera = f"{{driver: folder, path: {SKIPS}, loop: true}}"
            config = write_config(folder, {"left-bin": station}, camera=camera)
            config.write_text(config.read_text().replace("press-3", unit))
            configs[unit] = fleet.enrol(unit)
        with ThreadPoolExecutor(len(configs)) as pool:
            print(*pool.map(lambda unit: measure(fleet, unit, configs[unit]), configs), sep="\n")


if __name__ == "__main__":
    main()

"""How fast a backlog drains to Mosquitto with the rate limit off, and in how much memory.

The uplink runs in a process of its own. `mosquitto_sub` counts what arrives. Beside it runs paho
alone, publishing the same bytes from memory: a pace that no uplink built on it can much exceed.
"""

import multiprocessing
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.tables import row, table
from edge.mqtt.settings import MqttSettings
from edge.store.reader import read_records
from edge.uplink.uplink import Uplink
from tests.rigs.broker import Broker, wait_until
from tests.rigs.records import open_store, reading

Figures = tuple[float, float, float]


def peak_mb() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def timed(send: Callable[[], object]) -> Figures:
    wall, cpu = time.perf_counter(), time.process_time()
    send()
    return time.perf_counter() - wall, time.process_time() - cpu, peak_mb()


def perch(folder: Path, url: str, count: int) -> Figures:
    with open_store(folder) as store:
        uplink = Uplink(MqttSettings(url=url, max_rate=0), store, dict, lambda _: 60, {})

        def send() -> None:
            uplink.start()
            assert uplink.drain(600)
            uplink.stop()

        figures = timed(send)
        assert store.span().sent_seq == count
    return figures


def paho_alone(folder: Path, url: str, count: int) -> Figures:
    texts = list(read_records(folder))
    client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
    client.connect("127.0.0.1", MqttSettings(url=url).port)
    client.loop_start()

    def send() -> None:
        # In lots, because paho's queue holds only 65,535 and slows down as it grows.
        for start in range(0, count, 500):
            lot = texts[start : start + 500]
            sent = [client.publish("perch/plant/press/records/bin", text, 1) for text in lot]
            sent[-1].wait_for_publish(60)

    return timed(send)


def measure(sender: Callable[[Path, str, int], Figures], folder: Path, count: int) -> None:
    # With its default queue of 1,000 the broker would drop what the subscriber is late for.
    with Broker(folder / sender.__name__, options=["max_queued_messages 0"]) as broker:
        received = folder / "received"
        command = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.open_port), "-i", "counter"]
        command += ["-q", "1", "-t", "perch/+/+/records/#", "-C", str(count), "-W", "600"]
        with received.open("w") as output, subprocess.Popen(command, stdout=output):
            wait_until(lambda: " as counter " in broker.log())
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                wall_s, cpu_s, memory_mb = pool.apply(sender, (folder / "data", broker.url, count))
    assert received.read_text().splitlines() == list(read_records(folder / "data"))
    name = {perch: "Perch", paho_alone: "paho alone"}[sender]
    pace, each_us = count / wall_s, cpu_s / count * 1e6
    row(name, f"{count:,}", f"{pace:,.0f}", f"{each_us:.0f} µs", f"{memory_mb:.1f} MB")


def main() -> None:
    table(
        """A backlog is sent to Mosquitto on loopback, with `max_rate: 0` and the broker's queue
        limit off. What `mosquitto_sub` receives must equal the store, line for line. For scale,
        paho alone publishes the same bytes from memory.""",
        *("Sender", "Backlog", "Records a second", "CPU a record", "Peak resident"),
    )
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as name:
            with open_store(Path(name, "data")) as store:
                for _ in range(count // 1000):
                    store.commit([reading()] * 1000)
            for sender in (perch, paho_alone):
                measure(sender, Path(name), count)


if __name__ == "__main__":
    main()

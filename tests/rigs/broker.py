"""A real Mosquitto on loopback, and a subscriber that collects what it delivers."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

DEADLINE_S = 30


def wait_until(condition, timeout_s=DEADLINE_S, every_s=0.01):
    """Return the first true result of `condition`."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(every_s)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Broker:
    """Use it in a `with`. It keeps nothing over a restart, as Mosquitto does by default.

    `tls` is a tests.rigs.certificates.Certificates, `users` maps names to passwords, and `acl` is
    the text of an ACL file. They apply to `url`. Subscribers come in by a second, open port.
    """

    def __init__(self, folder, *, tls=None, users=None, acl=None, options=()):
        self.port, self.open_port = free_port(), free_port()
        self.url = f"{'mqtts' if tls else 'mqtt'}://127.0.0.1:{self.port}"
        self._folder = folder
        self._process = None
        folder.mkdir(parents=True, exist_ok=True)
        lines = ["per_listener_settings true", f"user {getpass.getuser()}", "set_tcp_nodelay true"]
        lines += [*options, f"listener {self.port} 127.0.0.1"]
        lines.append(f"allow_anonymous {'false' if users else 'true'}")
        if tls:
            lines += [
                f"cafile {tls.ca}",
                f"certfile {tls.server_cert}",
                f"keyfile {tls.server_key}",
            ]
            lines.append("require_certificate true")
        if users:
            passwords = folder / "passwords"
            passwords.write_text("".join(f"{name}:{word}\n" for name, word in users.items()))
            subprocess.run(["mosquitto_passwd", "-U", passwords], check=True, capture_output=True)
            lines.append(f"password_file {passwords}")
        if acl is not None:
            (folder / "acl").write_text(acl)
            lines.append(f"acl_file {folder / 'acl'}")
        lines += [f"listener {self.open_port} 127.0.0.1", "allow_anonymous true"]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "the tests need Mosquitto: apt-get install mosquitto"
        with (self._folder / "mosquitto.log").open("ab") as log:
            command = [program, "-c", self._folder / "mosquitto.conf"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self._listens)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        """Keep the connections open, and answer nothing."""
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def set_acl(self, acl):
        (self._folder / "acl").write_text(acl)
        self._process.send_signal(signal.SIGHUP)

    def log(self):
        return (self._folder / "mosquitto.log").read_text()

    def _listens(self):
        assert self._process.poll() is None, self.log()
        return is_listening(self.open_port)


class Subscriber:
    """Use it in a `with`. It is subscribed on entry, and comes back after the broker does."""

    def __init__(self, broker, topic="perch/#"):
        self.messages = []
        self._port = broker.open_port
        self._subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        self._client.reconnect_delay_set(0.05, 0.2)
        self._client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self._client.on_subscribe = lambda *_: self._subscribed.set()
        self._client.on_message = lambda _, __, message: self.messages.append(message)

    def __enter__(self):
        self._client.connect("127.0.0.1", self._port)
        self._client.loop_start()
        assert self._subscribed.wait(DEADLINE_S)
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
        # Breaks the cycle, so that paho closes its sockets now and not in a later test.
        del self._client

    def received(self, kind):
        """The JSON messages so far on `records`, `latest`, `status` or `replies`."""
        return [json.loads(m.payload) for m in self.messages[:] if m.topic.split("/")[3] == kind]

    def wait_for(self, kind, count=1):
        wait_until(lambda: len(self.received(kind)) >= count)
        return self.received(kind)

    def publish(self, topic, payload, *, retain=False):
        text = json.dumps(payload) if isinstance(payload, dict) else payload
        return self._client.publish(topic, text, qos=1, retain=retain)

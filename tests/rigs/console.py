"""A device with a console, and a client that is logged in to it."""

from contextlib import contextmanager
from html.parser import HTMLParser

import httpx

from edge.appliance import start_appliance
from edge.provision.console import ConsoleFiles
from tests.rigs.broker import free_port, is_listening, wait_until

PASSWORD = "a long enough password"
FOLDER_CAMERA = "cameras:\n  hall: {driver: folder, path: data/frames, loop: true}\n"
BIN = "stations:\n  bin: {task: fill, camera: hall, trigger: command}\n"


def write_device(folder, sections="", host="127.0.0.1"):
    """Gives device.yaml and the console's port."""
    port = free_port()
    ConsoleFiles(folder / "data").set_password(PASSWORD)
    config = folder / "device.yaml"
    config.write_text(
        "# The press line.\n"
        "device: {id: press-3, site: plant-a, data_dir: data}\n"
        f"console: {{listen: '{host}:{port}'}}\n{sections}"
    )
    return config, port


def wait_for_console(port):
    wait_until(lambda: is_listening(port), 120)


@contextmanager
def appliance(config):
    device = start_appliance(config)
    try:
        yield device
    finally:
        device.stop()


@contextmanager
def logged_in(url):
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        assert client.post("/login", data={"password": PASSWORD}).status_code == 303
        yield client


class _Form(HTMLParser):
    def __init__(self):
        super().__init__()
        self.fields = {}

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        is_sent = given.get("type") not in ("checkbox", "radio") or "checked" in given
        if tag == "select":
            self._select = given["name"]
        elif tag == "option" and ("selected" in given or self._select not in self.fields):
            self.fields[self._select] = given["value"]
        elif tag == "input" and "name" in given and is_sent:
            self.fields[given["name"]] = given.get("value", "")


def form_of(client, path):
    form = _Form()
    form.feed(client.get(path).raise_for_status().text)
    return form.fields


def submit(client, path, /, **typed):
    """Send a page's form as it was shown, but for what is typed. Gives the refusal, if any."""
    answer = client.post(path, data=form_of(client, path) | typed)
    assert answer.status_code in (303, 400), answer.text
    return answer.json()["error"] if answer.status_code == 400 else None

import csv
import io
import re
import ssl

import httpx
import pytest

from edge.config.console import CERTIFICATE
from edge.console.service import PARTS, Console
from edge.errors import InputError
from edge.provision.console import ConsoleFiles
from tests.rigs.broker import free_port
from tests.rigs.console import (
    BIN,
    FOLDER_CAMERA,
    PASSWORD,
    appliance,
    logged_in,
    submit,
    write_device,
)

NAMES = {"seq": "1", "driver": "folder", "task": "fill", "command": "trigger"}
TITLE = "=1+1<b>"


def routes_of(device):
    """Every method and path, filled in with things that exist."""
    for route in (route for part in PARTS for route in part.router(device).routes):
        pattern = route.path
        names = NAMES | {"name": "hall" if pattern.startswith("/cameras") else "bin"}
        path = re.sub(r"{(\w+)}", lambda match, names=names: names.get(match[1], "x"), pattern)
        yield from ((method, path) for method in route.methods)


def stranger(device):
    return httpx.Client(base_url=device.console.url, trust_env=False)


def test_no_route_answers_without_a_login(start):
    device, client = start(FOLDER_CAMERA + BIN)
    client.post("/stations/bin/tell/trigger")
    routes = [*routes_of(device), ("GET", "/static/console.css")]
    for path in ("/records/1/photo", "/cameras/hall/frame", "/records.csv", "/stations/bin/teach"):
        assert ("GET", path) in routes
        assert client.get(path).status_code == 200
    with stranger(device) as nobody:
        for method, path in routes:
            assert nobody.request(method, path).status_code == 401, path
            page = nobody.request(method, path, headers={"accept": "text/html"})
            assert page.headers["location"].startswith("/login"), path
        assert "press-3" not in nobody.get("/login").text


def test_a_request_from_another_origin_changes_nothing(start):
    device, client = start(FOLDER_CAMERA + BIN)
    before = device.config.read_bytes()
    for header in ({"origin": "http://127.0.0.1:1"}, {"sec-fetch-site": "same-site"}):
        for method, path in routes_of(device):
            if method != "GET":
                assert client.request(method, path, headers=header).status_code == 403, path
    # A link from another site is a GET, which carries the cookie.
    for method, path in routes_of(device):
        if method == "GET":
            assert client.get(path).status_code < 500, path
    assert (device.config.read_bytes(), device.store.span().last_seq) == (before, 0)
    client.post("/stations/bin/remove", headers={"origin": device.console.url})
    assert device.settings.stations == {}


def test_guessing_is_slowed(start):
    device, _ = start()
    with stranger(device) as nobody:
        guesses = (nobody.post("/login", data={"password": f"guess {n}"}) for n in range(12))
        refused = next(answer for answer in guesses if answer.status_code != 401)
        assert (refused.status_code, nobody.get("/").status_code) == (429, 401)


def test_a_new_password_ends_the_sessions_and_none_lets_nobody_in(start, tmp_path):
    _, client = start()
    ConsoleFiles(tmp_path / "data").set_password("another long password")
    assert client.get("/").status_code == 401
    (tmp_path / "data/console/password").unlink()
    for password in (PASSWORD, ""):
        assert client.post("/login", data={"password": password}).status_code == 401


def test_beyond_loopback_it_needs_tls(start, tmp_path, monkeypatch):
    device, _ = start()
    device.console.stop()
    # It is told that the address is an outer one, so that the test opens no port to the network.
    monkeypatch.setattr("edge.config.address.Address.is_loopback", False)
    with pytest.raises(InputError, match=r"needs TLS.*perch provision"):
        Console(device)
    ConsoleFiles(tmp_path / "data").fingerprint("press-3")
    device.change_settings({("console", "listen"): f"127.0.0.1:{free_port()}"})
    trusting = ssl.create_default_context(cafile=tmp_path / "data" / CERTIFICATE)
    with httpx.Client(base_url=device.console.url, verify=trusting, trust_env=False) as client:
        assert "Secure" in client.post("/login", data={"password": PASSWORD}).headers["set-cookie"]
        with pytest.raises(httpx.TransportError):
            client.get(device.console.url.replace("https", "http"))


def test_a_title_stays_text_in_pages_and_csv(start):
    device, client = start(FOLDER_CAMERA)
    assert submit(client, "/new/station/fill", title=TITLE, name="bin", trigger="command") is None
    client.post("/stations/bin/tell/trigger")
    pages = {path: client.get(path) for method, path in routes_of(device) if method == "GET"}
    texts = {p: page.text for p, page in pages.items() if "html" in page.headers["content-type"]}
    assert not [path for path, text in texts.items() if TITLE in text]
    showing = {path for path, text in texts.items() if "=1+1&lt;b&gt;" in text}
    assert showing >= {"/", "/stations/bin", "/stations/bin/settings", "/records/1", "/health"}
    table = csv.DictReader(io.StringIO(pages["/records.csv"].content.decode("utf-8-sig")))
    assert {row["title"] for row in table if row["station"] == "bin"} == {f"'{TITLE}"}


def test_the_last_good_settings_are_announced_until_they_are_kept(tmp_path):
    config, _ = write_device(tmp_path, FOLDER_CAMERA)
    with appliance(config):
        broken = config.read_text() + "mqtt: {url: mqtt://127.0.0.1, pasword: hunter2-hunter2}\n"
    config.write_text(broken)
    with appliance(config) as device, logged_in(device.console.url) as client:
        for path in ("/", "/cameras", "/health"):
            page = client.get(path).text
            assert re.search(r'class="banner"[^>]*>device.yaml is broken[^<]*line 6', page)
            assert "hunter2" not in page
        client.post("/health/keep-settings")
        assert "is broken" not in client.get("/").text
    assert config.with_name("device.yaml.broken").read_text() == broken

import json
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from edge.errors import InputError
from edge.fleet import dashboard, tables
from edge.fleet.webhook import news, sender
from edge.fleet.webhook.queue import outbox
from edge.fleet.webhook.receiver import Receiver
from edge.mqtt.connection import Message
from tests.rigs.broker import free_port, wait_until
from tests.rigs.dashboard import Sender, site_of
from tests.rigs.fleet import count, feed, running_fleet, total


@contextmanager
def receiving(*answers):
    """Gives these statuses in turn, and then 200. The server has `url`, `heard` and `logins`."""
    answers = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.logins.append(self.headers["authorization"])
            server.heard.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response_only(answers.pop(0) if answers else 200)
            self.send_header("location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.heard, server.logins = (
            f"http://127.0.0.1:{server.server_port}/s3cret",
            [],
            [],
        )
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(sender, "_FIRST_PAUSE_S", 0)
    monkeypatch.setattr(sender, "_LOOK_EVERY_S", 0)


def steps(fleet, number):
    sending = sender.Sender(fleet, Receiver(fleet.webhook))
    for _ in range(number):
        sending.step()


def texts(server):
    return [message["text"] for message in server.heard]


def test_alarms_wait_in_order_through_failures_and_a_restart(fleet, caplog):
    down = replace(fleet, webhook=f"http://127.0.0.1:{free_port()}/s3cret")
    sent = Sender(down).read().alarm("full").alarm("full", False).send()
    feed(down, sent)
    steps(down, 2)
    with site_of(down) as http:
        assert "its messages wait: Connection refused" in http.get("/").text

    with receiving(503, 302, 404, 404) as server:
        steps(replace(fleet, webhook=server.url.replace("//", "//ann:p%40ss@")), 9)

    raised, cleared = (f"plant-a/press-3/left-bin: full {what}" for what in ("raised", "cleared"))
    assert texts(server) == [raised] * 5 + [cleared]
    assert len({message["id"] for message in server.heard}) == 2
    assert (server.heard[0]["type"], server.heard[0]["record"]) == ("alarm_raised", sent[1])
    assert set(server.logins) == {"Basic YW5uOnBAc3M="}
    assert "s3cret" not in caplog.text


def test_a_message_that_is_refused_for_itself_does_not_block_the_rest(fleet):
    with receiving(400, 400, 400) as server:
        fleet = replace(fleet, webhook=server.url)
        Sender(fleet).alarm("full").alarm("blind").send()
        steps(fleet, 6)

    assert [message["alarm"] for message in server.heard] == ["full"] * 3 + ["blind"]
    assert (total(fleet, "webhooks_given_up"), count(fleet, outbox)) == (1, 0)


def test_a_failure_is_followed_by_a_pause(fleet, monkeypatch):
    monkeypatch.setattr(sender, "_FIRST_PAUSE_S", 100)
    with receiving(500) as server:
        fleet = replace(fleet, webhook=server.url)
        Sender(fleet).alarm("full").send()
        steps(fleet, 5)
    assert len(server.heard) == 1


def test_a_unit_is_told_offline_once_and_then_online(fleet, monkeypatch):
    with receiving() as server:
        fleet = replace(fleet, webhook=server.url)
        press = Sender(fleet)
        press.send()
        feed(fleet, [Message("perch/plant-a/press-3/status", b'{"online": false}', False)])
        steps(fleet, 2)
        assert server.heard == []
        monkeypatch.setattr(news, "GRACE_S", 0)
        steps(fleet, 2)
        steps(fleet, 2)
        press.send()
        steps(fleet, 2)
    assert texts(server) == ["plant-a/press-3 is offline", "plant-a/press-3 is online"]


def test_silence_counts_only_while_the_fleet_listens(fleet):
    press = Sender(fleet)
    press.send()
    with fleet.engine.begin() as connection:
        connection.execute(tables.devices.update().values(seen_at=press.now - 9000))
        assert news.presence(connection, press.now, listening_s=60) == []
        assert [m["type"] for m in news.presence(connection, press.now, 120)] == ["offline"]


def test_two_collectors_send_each_alarm_once(postgres, broker):
    db = postgres.new_database()
    with (
        receiving() as server,
        running_fleet(db, broker, webhook=server.url) as (first, _),
        running_fleet(db, broker, webhook=server.url) as (second, _),
    ):
        press = Sender(first)
        for number in range(30):
            press.alarm(f"alarm_{number}")
        feed(second, press.send())
        wait_until(lambda: count(first, outbox) == 0)
    assert [message["alarm"] for message in server.heard] == [f"alarm_{n}" for n in range(30)]


def test_a_wrong_url_stops_the_start(fleet):
    for url in ("example.com/hook", "file:///hook", "http://", "http://a:port/", "http://a/b c"):
        with pytest.raises(InputError, match="--webhook needs a URL"):
            dashboard.site(replace(fleet, webhook=url))

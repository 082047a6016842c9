"""The fleet's site with no collector behind it, and devices to show on it."""

import os
from contextlib import contextmanager
from itertools import count

import httpx

from edge import clock
from edge.config.address import Address
from edge.fleet.service import whole_site
from edge.web.server import WebServer
from tests.rigs.fleet import TOKEN, feed, record, status

# Markup, a formula, and what would end a label of Prometheus.
AWKWARD = '=1+1 <img src=x onerror="alert(1)"> \\ "é"'


def client(url, token=TOKEN):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    # Loading the system's authorities takes long, and plain HTTP needs none.
    return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)


@contextmanager
def site_of(fleet):
    """A client that holds the token."""
    os.environ["PERCH_FLEET_TOKEN"] = TOKEN
    try:
        server = WebServer(whole_site(fleet), Address("127.0.0.1", 0))
    finally:
        del os.environ["PERCH_FLEET_TOKEN"]
    server.start()
    try:
        with client(server.url) as http:
            yield http
    finally:
        server.stop()


def every_item(http, path, **parameters):
    items, cursor = [], ""
    while cursor is not None:
        page = http.get(path, params={**parameters, "cursor": cursor}).raise_for_status().json()
        items, cursor = items + page["items"], page["next"]
    return items


class Sender:
    """One device, which numbers its own records. `ago` is in seconds before it was made."""

    def __init__(self, fleet, device="press-3", site="plant-a"):
        self.now = clock.now().unix_s
        self._fleet = fleet
        self._names = {"device": device, "site": site}
        self._seqs = count(1)
        self._waiting = []
        self._stations = {}

    def read(self, ago=0, **fields):
        made = record(next(self._seqs), at=self.now - ago, **self._names, **fields)
        self._waiting.append(made)
        if made["kind"] == "reading":
            self._stations.setdefault(made["station"], {"every_s": 300})
        return self

    def level(self, percent, ago=0, hours=None, **fields):
        return self.read(ago, values={"level_pct": percent, "time_to_full_h": hours}, **fields)

    def alarm(self, name, active=True, ago=0, **fields):
        event = name if active else f"{name}_cleared"
        return self.read(ago, event=event, values={"alarm": name, "active": active}, **fields)

    def send(self, title=None, **fields):
        """Store its records and then a status. Gives the records."""
        sent, self._waiting = self._waiting, []
        feed(self._fleet, sent)
        stations = {name: {**own, "title": title} for name, own in self._stations.items()}
        feed(self._fleet, [status(**self._names, **{"stations": stations, **fields})])
        return sent

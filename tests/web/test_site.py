from types import SimpleNamespace

import httpx
import pytest
from fastapi import Request

from edge.config.address import Address
from edge.errors import InputError, PerchError
from edge.web.charts import line_chart
from edge.web.passwords import hash_password, new_password
from edge.web.server import WebServer
from edge.web.site import Site, make_site

PASSWORD = new_password()
PAGE = {"accept": "text/html"}


@pytest.fixture
def served():
    hashes, changes = {"ada": hash_password(PASSWORD)}, []
    app = make_site(Site("Test", [], hashes.get, asks_name=True, token="t0ken"))

    @app.get("/who")
    def who(request: Request):
        return request.state.user

    @app.post("/change")
    def change(to: str):
        if "<" in to:
            raise InputError(f"'{to}' is wrong")
        changes.append(to)

    server = WebServer(app, Address("127.0.0.1", 0))
    server.start()
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        yield SimpleNamespace(client=client, hashes=hashes, changes=changes, server=server)
    server.stop()


def log_in(client, password=PASSWORD, user="ada", **query):
    return client.post("/login", data={"user": user, "password": password}, params=query)


def test_nothing_is_served_without_a_login(served):
    for path in ("/who", "/api/openapi.json", "/missing", "/static/%2e%2e/site.py"):
        assert served.client.get(path).status_code == 401
    assert served.client.get("/who", headers=PAGE).headers["location"] == "/login?next=%2Fwho"
    assert served.client.get("/who", headers={"authorization": "Bearer no"}).status_code == 401
    assert served.client.get("/who", headers={"authorization": "Bearer t0ken"}).json() == "token"


def test_a_session_ends_with_its_password_or_a_log_out(served):
    log_in(served.client)
    assert served.client.get("/who").json() == "ada"
    served.hashes["ada"] = hash_password(PASSWORD)
    assert served.client.get("/who").status_code == 401
    log_in(served.client)
    served.client.post("/logout")
    assert served.client.get("/who").status_code == 401


def test_a_user_without_a_password_cannot_log_in(served):
    served.hashes.clear()
    assert log_in(served.client, "").status_code == 401


def test_guessing_is_slowed_whatever_address_the_client_claims(served):
    statuses = []
    for n in range(20):
        served.client.headers["x-forwarded-for"] = f"192.0.2.{n}"
        statuses.append(log_in(served.client, f"guess {n}").status_code)
    assert statuses[:5] == [401] * 5
    assert statuses.count(429) >= 10


@pytest.mark.parametrize(("target", "is_slowed"), [("ada", False), ("bob", True)])
def test_a_login_forgives_only_the_guesses_at_its_own_name(served, target, is_slowed):
    statuses = set()
    for _ in range(4):
        statuses |= {log_in(served.client, "guess", target).status_code for _ in range(3)}
        log_in(served.client)
    assert (429 in statuses) == is_slowed


@pytest.mark.parametrize("onward", ["//other.example", "/\\other.example", "https://other.example"])
def test_a_login_leads_to_no_other_site(served, onward):
    assert log_in(served.client, next=onward).headers["location"] == "/"


@pytest.mark.parametrize(
    "headers",
    [{"origin": "http://127.0.0.1:1"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}],
)
def test_a_request_from_another_origin_changes_nothing(served, headers):
    log_in(served.client)
    assert served.client.post("/change?to=theirs", headers=headers).status_code == 403
    served.client.post("/change?to=ours", headers={"origin": served.server.url})
    assert served.changes == ["ours"]


def test_a_refusal_names_its_cause_as_text(served):
    log_in(served.client)
    assert served.client.post("/change?to=<b>").json() == {"error": "'<b>' is wrong"}
    assert "&lt;b&gt;" in served.client.post("/change?to=<b>", headers=PAGE).text
    assert served.client.post("/change").json() == {"error": "to: Field required"}
    assert served.client.post("/login", content=bytes(1_000_001)).status_code == 413


def test_a_taken_port_is_named(served):
    with pytest.raises(PerchError, match=f"cannot listen on {served.server.address}"):
        WebServer(make_site(Site("Test", [], {}.get)), served.server.address).start()


def test_a_chart_leaves_a_gap_for_a_missing_value():
    chart = line_chart("<b>", {"level": [(0, 0), (10, 50), (20, None), (40, 100)]}, y_top=100)
    assert 'd="M0.0 100.0L25.0 50.0h0M100.0 0.0h0"' in chart
    assert "&lt;b&gt;" in chart
    assert "Nothing to show" in line_chart("Level", {"level": []})

import re
import subprocess
from dataclasses import replace

import pytest

from edge.errors import InputError
from edge.fleet.users import add_user
from tests.conftest import PERCH
from tests.rigs.dashboard import client, site_of
from tests.rigs.fleet import TOKEN, sqlite_url


@pytest.fixture
def db(tmp_path):
    return sqlite_url(tmp_path)


def logs_in(browser, user, password):
    return browser.post("/login", data={"user": user, "password": password}).status_code == 303


def test_nothing_is_served_without_a_login(http):
    paths = [*http.get("/api/openapi.json").json()["paths"], "/api/openapi.json", "/", "/units/a/b"]
    assert "/metrics" in paths
    with client(http.base_url, None) as stranger:
        for path in paths:
            assert stranger.get(re.sub(r"{\w+}", "1", path)).status_code == 401, path
        assert stranger.post("/units/a/b/order", data={"command": "restart"}).status_code == 401
        assert not logs_in(stranger, "admin", "admin")
        assert not logs_in(stranger, "a\0b", "")
        assert logs_in(stranger, "", TOKEN)
        assert stranger.get("/").status_code == 200


def test_a_user_is_added_changed_and_removed_while_the_service_runs(http, db, perch):
    password = perch("fleet", "user", "add", "ann", "--db", db).stdout.strip()
    again = perch("fleet", "user", "add", "ann", "--db", db)
    assert (again.returncode, again.stdout, "'ann' exists" in again.stderr) == (2, "", True)
    with client(http.base_url, None) as browser:
        assert logs_in(browser, "ann", password)
        assert browser.get("/api/devices").status_code == 200

        typed = [PERCH, "fleet", "user", "password", "ann", "--type", "--db", db]
        subprocess.run(typed, input=b"a longer secret\r\n", check=True, capture_output=True)
        assert browser.get("/api/devices").status_code == 401
        assert logs_in(browser, "ann", "a longer secret")

        assert perch("fleet", "user", "list", "--db", db).stdout == "ann\n"
        perch("fleet", "user", "remove", "ann", "--db", db)
        assert browser.get("/api/devices").status_code == 401


@pytest.mark.parametrize(
    ("name", "password", "said"),
    [
        ("Token", "long enough", "take another"),
        ("a b", "long enough", "not a user"),
        ("a", "", "10"),
    ],
)
def test_a_wrong_name_or_password_is_refused(fleet, name, password, said):
    with pytest.raises(InputError, match=said):
        add_user(fleet.engine, name, password)


def test_behind_a_proxy_the_cookie_is_secure(fleet):
    with site_of(replace(fleet, https=True)) as http:
        assert "Secure" in http.post("/login", data={"password": TOKEN}).headers["set-cookie"]

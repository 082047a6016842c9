import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from edge import clock
from edge.errors import InputError, PerchError
from edge.fleet.identity import register
from edge.formats.certificates import signing_request
from edge.formats.enrolment import Enrolment, Login, Request, make_request
from tests.rigs.enrolled import EnrolledFleet

DAY_S = 86400
PRESS = Login("plant-a", "press-3")


@pytest.fixture
def fleet(tmp_path):
    return EnrolledFleet(tmp_path)


@pytest.fixture
def days_pass(monkeypatch):
    def advance(days):
        moment = clock.now()
        later = replace(moment, unix_s=moment.unix_s + days * DAY_S)
        monkeypatch.setattr(clock, "now", lambda: later)

    return advance


def new_request(login=PRESS):
    return Request(login, ec.generate_private_key(ec.SECP256R1()).public_key())


def secret_for(fleet, login=PRESS, **how):
    return fleet.authority.tokens([login], DAY_S, **how)[0].secret


def denied(fleet):
    return re.findall(r"user (.*)\ntopic deny #", fleet.home.acl.read_text())


def test_a_token_works_once_even_in_a_race(fleet):
    secret = secret_for(fleet, replace=True)

    def attempt(request):
        try:
            return fleet.authority.answer(request, secret)
        except InputError as error:
            return str(error)

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(attempt, [new_request() for _ in range(6)]))
    assert sum(isinstance(answer, Enrolment) for answer in answers) == 1
    assert sum("used up" in str(answer) for answer in answers) == 5
    assert secret.encode() not in fleet.home.register.read_bytes()


def test_a_unit_whose_answer_was_lost_can_ask_again(fleet):
    secret, request = secret_for(fleet), new_request()
    assert fleet.authority.answer(request, secret) == fleet.authority.answer(request, secret)


def test_a_token_is_for_one_name_and_survives_a_wrong_one(fleet):
    secret = secret_for(fleet)
    enrolled = new_request(Login("plant-a", "press-5"))
    fleet.authority.enrol(enrolled)
    strangers = Login("plant-b", "press-3"), Login("plant-a", "press-4")
    for request in (*map(new_request, strangers), enrolled):
        with pytest.raises(InputError, match="is for plant-a/press-3"):
            fleet.authority.answer(request, secret)
    assert fleet.authority.answer(new_request(), secret).login == PRESS


def test_a_token_ends_with_time_or_with_the_next(fleet, days_pass):
    first, second = secret_for(fleet), secret_for(fleet)
    with pytest.raises(InputError, match="used up"):
        fleet.authority.answer(new_request(), first)
    days_pass(2)
    with pytest.raises(InputError, match="run out"):
        fleet.authority.answer(new_request(), second)


@pytest.mark.parametrize(("days", "is_new"), [(200, False), (250, True), (900, True), (-3, True)])
def test_renewal_is_by_the_key_and_only_when_due(fleet, days_pass, days, is_new):
    request = new_request()
    first = fleet.authority.enrol(request)
    days_pass(days)
    with pytest.raises(InputError, match="not enrolled with this key"):
        fleet.authority.answer(new_request(), None)
    second = fleet.authority.answer(request, None)
    assert (second != first) == is_new
    assert second.issued.not_valid_after_utc.timestamp() > clock.now().unix_s + 100 * DAY_S


def test_a_revoked_unit_has_no_way_back(fleet):
    stolen, spare_name = new_request(), Login("plant-a", "press-9")
    fleet.authority.enrol(stolen)
    unused = secret_for(fleet, replace=True)
    fleet.authority.revoke("press-3")
    for attempt in (
        lambda: fleet.authority.answer(stolen, None),
        lambda: fleet.authority.answer(new_request(), unused),
        lambda: fleet.authority.enrol(stolen, replace=True),
        lambda: secret_for(fleet, Login("plant-b", "press-3"), replace=True),
    ):
        with pytest.raises(InputError, match="revoked"):
            attempt()
    with pytest.raises(InputError, match="has the key of press-3"):
        fleet.authority.answer(stolen._replace(login=spare_name), secret_for(fleet, spare_name))
    with pytest.raises(InputError, match="no unit 'press-4'"):
        fleet.authority.revoke("press-4")


def test_a_new_disk_needs_replace_and_ends_the_old_keys_renewals(fleet):
    old, new = new_request(), new_request()
    fleet.authority.enrol(old)
    for attempt in (lambda: fleet.authority.enrol(new), lambda: secret_for(fleet)):
        with pytest.raises(InputError, match="--replace"):
            attempt()
    fleet.authority.answer(new, secret_for(fleet, replace=True))
    with pytest.raises(InputError, match="not enrolled with this key"):
        fleet.authority.answer(old, None)


def test_each_new_key_has_a_name_of_its_own_and_keeps_it(fleet, days_pass):
    first, second = new_request(), new_request()
    enrolments = [fleet.authority.enrol(one, replace=True) for one in (first, second, first)]
    assert [one.name for one in enrolments] == [f"{PRESS}", f"{PRESS}.2", f"{PRESS}.3"]
    assert {Enrolment.parse(one.dump()).login for one in enrolments} == {PRESS}
    assert [json.loads(one.dump())["format"] for one in enrolments] == [1, 2, 2]
    days_pass(300)
    assert fleet.authority.answer(first, None).name == f"{PRESS}.3"
    assert denied(fleet) == [f"{PRESS}", f"{PRESS}.2"]
    assert fleet.authority.revoke("press-3").name == f"{PRESS}.3"
    assert denied(fleet) == [one.name for one in enrolments]
    assert f"perch/{PRESS}/" not in fleet.home.acl.read_text()


def test_a_name_with_no_room_for_a_suffix_is_refused_a_second_key(fleet):
    longest = Login("s" * 32, "d" * 31)
    fleet.authority.enrol(new_request(longest))
    with pytest.raises(InputError, match="another id"):
        fleet.authority.enrol(new_request(longest), replace=True)


def test_a_register_of_version_1_keeps_its_units(fleet, monkeypatch):
    request = new_request()
    enrolment = fleet.authority.enrol(request)
    with register.opened(fleet.home.register) as known:
        member = known.member("press-3")
    fleet.home.register.unlink()
    with monkeypatch.context() as earlier:
        earlier.setattr(register, "_VERSIONS", register._VERSIONS[:1])
        with register.opened(fleet.home.register, create=True) as known:
            known.revoke("stolen")
    rows = [("press-3", "old key", None), ("press-3", *member[2:]), ("stolen", "its key", "its")]
    with closing(sqlite3.connect(fleet.home.register)) as file, file:
        file.executemany("INSERT INTO units VALUES (?, 'plant-a', ?, ?)", rows)

    assert fleet.authority.answer(request, None) == enrolment
    assert fleet.authority.enrol(new_request(), replace=True).name == f"{PRESS}.3"
    assert denied(fleet) == [f"{PRESS}", "plant-a/stolen"]


@pytest.mark.parametrize("name", ["a/b/c", "a/+", "a/#", "a/b\nuser x", "perch-fleet", "a/é"])
def test_a_name_that_could_bend_the_acl_is_refused(name):
    text = signing_request(name, ec.generate_private_key(ec.SECP256R1()))
    with pytest.raises(InputError, match="cannot name a certificate"):
        Request.parse(text.encode())


def test_a_long_name_is_refused_and_never_cut():
    with pytest.raises(InputError, match="at most 64"):
        make_request(Login("s" * 40, "d" * 30), ec.generate_private_key(ec.SECP256R1()))


def test_the_authority_stops_with_a_wrong_clock_or_register(fleet, days_pass):
    days_pass(-20_000)
    with pytest.raises(PerchError, match="clock"):
        fleet.authority.enrol(new_request())
    with closing(sqlite3.connect(fleet.home.register)) as file:
        file.execute("PRAGMA user_version = 99")
    with pytest.raises(PerchError, match="newer Perch"):
        fleet.authority.enrol(new_request())
    fleet.home.register.unlink()
    with pytest.raises(PerchError, match="restore it"):
        fleet.authority.enrol(new_request())

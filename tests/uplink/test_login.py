import logging

import pytest

from tests.rigs.broker import DEADLINE_S, Broker, wait_until
from tests.rigs.certificates import Certificates
from tests.rigs.records import reading


@pytest.fixture
def secure(tmp_path):
    files = Certificates(tmp_path / "tls")
    with Broker(tmp_path / "broker", tls=files) as broker:
        keys = {"ca_file": files.ca, "cert_file": files.client_cert, "key_file": files.client_key}
        yield {"url": broker.url, **keys}


def test_tls_with_a_client_certificate_carries_large_records(secure, store, start_uplink):
    store.commit([reading(values={"wide": "x" * 60_000})] * 50)
    assert start_uplink(**secure).drain(DEADLINE_S)


@pytest.mark.parametrize("fault", ["unknown authority", "other name", "no client certificate"])
def test_nothing_is_sent_unless_both_ends_are_verified(secure, store, start_uplink, caplog, fault):
    change, message = {
        "unknown authority": ({"ca_file": None}, "certificate verify failed"),
        "other name": ({"url": secure["url"].replace("127.0.0.1", "localhost")}, "mismatch"),
        "no client certificate": ({"cert_file": None, "key_file": None}, "No link"),
    }[fault]
    store.commit([reading()])
    uplink = start_uplink(**secure | change)
    wait_until(lambda: message in caplog.text)
    assert not uplink.drain(0)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_password_login(tmp_path, store, start_uplink, caplog, protocol):
    caplog.set_level(logging.DEBUG)
    store.commit([reading()])
    with Broker(tmp_path / "broker", users={"press": "hunter2"}) as broker:
        wrong = start_uplink(broker.url, username="press", password="hunter3", protocol=protocol)
        wait_until(lambda: "Not authorized" in caplog.text)
        wrong.stop()
        assert store.span().sent_seq == 0
        right = start_uplink(broker.url, username="press", password="hunter2", protocol=protocol)
        assert right.drain(DEADLINE_S)
    assert "hunter" not in caplog.text

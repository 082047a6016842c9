import signal

import httpx
import pytest

from tests.rigs.broker import Subscriber, free_port, wait_until
from tests.rigs.fleet import TOKEN, fleet_process, message, record, sqlite_url


def test_it_serves_with_nothing_set_up_and_stops_cleanly(tmp_path, broker, perch):
    flags = ("--broker", broker.url, "--db", sqlite_url(tmp_path))
    with fleet_process(tmp_path, *flags) as service, Subscriber(broker) as device:
        device.publish(*message(record())[:2])
        login = {"authorization": f"Bearer {TOKEN}"}
        with httpx.Client(base_url=service.url, headers=login, trust_env=False) as api:
            (item,) = wait_until(lambda: api.get("/api/records").json()["items"])
        assert item.items() >= record().items()

        second = perch("fleet", "serve", *flags, "--listen", f"127.0.0.1:{free_port()}")
        assert second.returncode == 1
        assert "another 'perch fleet serve' is using it" in second.stderr

        service.send_signal(signal.SIGTERM)
        assert service.wait() == 0
    assert (tmp_path / "fleet.db").stat().st_mode & 0o077 == 0
    assert "Traceback" not in (tmp_path / "fleet.log").read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "no broker is named"),
        ("--broker 127.0.0.1", "--broker: must be mqtts://HOST:PORT"),
        ("--broker {url} --listen 8470x", "--listen: "),
        ("--broker {url} --tls-key key.pem", "go together"),
    ],
)
def test_a_wrong_flag_gets_one_line_and_makes_no_database(tmp_path, broker, perch, flags, words):
    result = perch("fleet", "serve", *flags.format(url=broker.url).split(), cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert words in result.stderr
    assert not (tmp_path / "fleet.db").exists()

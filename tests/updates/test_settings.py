import pytest

from edge.errors import InputError
from edge.formats.changes import CHANGEABLE, check_changeable
from edge.formats.signatures import RefusedError
from edge.station.settings import settings_for
from edge.tasks.instrument import Instrument
from edge.tasks.registry import TASKS
from tests.rigs.broker import wait_until
from tests.rigs.updates import install, reaches, send


def change(unit, changes, **fields):
    return install(unit.publisher.settings(changes, **fields), unit.ask, "device")


def test_a_change_is_applied_saved_and_says_what_it_replaced(unit, broker):
    unit.configure("every: 50ms, model: old.perch, full_pct: 90", broker)
    unit.config.write_text(f"# By the door.\n{unit.config.read_text()}")
    unit.start()
    changes = {"stations.*.full_pct": None, "stations.bin.title": "no", "mqtt.heartbeat": "5min"}
    outcome = change(unit, changes)
    assert outcome["state"] == "installed"
    assert outcome["findings"]["before"]["stations.bin.full_pct"] == 90
    unit.stop()
    settings = unit.start().daemon.settings
    assert (settings.stations["bin"].full_pct, settings.stations["bin"].title) == (95, "no")
    assert settings.mqtt.heartbeat == 300
    assert unit.config.read_text().startswith("# By the door.\n")


@pytest.mark.parametrize(
    "dotted",
    [
        *("fleet.root_key", "fleet.upload_photos", "fleet.photos_per_day", "fleet", "mqtt"),
        *("mqtt.key_file", "mqtt.ca_file", "mqtt.password", "mqtt.allow_plaintext"),
        *("mqtt.url", "mqtt.accept_commands", "device.data_dir", "device.id", "console.listen"),
        *("modbus.listen", "arm.url", "cameras.hall.url", "cameras.hall.path", "cameras.hall"),
        *("stations.bin.model", "stations.bin.region", "stations.bin.camera", "stations.bin"),
        *("stations.bin.lens.every", "stations.every", "every", ""),
    ],
)
def test_keys_paths_addresses_listeners_and_consent_cannot_change(dotted):
    with pytest.raises(RefusedError, match="no update may change this"):
        check_changeable(["mqtt.heartbeat", dotted])


def test_each_changeable_station_key_exists():
    keys = {key for task in TASKS for key in settings_for(task).model_fields}
    assert keys >= set(CHANGEABLE["stations", 3])


def test_wrong_settings_change_nothing(unit):
    before = unit.configure().config.read_text()
    unit.start()
    with pytest.raises(InputError, match=r"fleet\.upload_photos: no update may"):
        change(unit, {"fleet.upload_photos": True})
    for changes, reason in (
        ({"stations.bin.every": "soon"}, "unusable"),
        ({"stations.bin.title": {"model": "/etc/passwd"}}, "unusable"),
        ({"stations.other.every": "1s"}, "unusable"),
        ({"stations.*.oversize_mm": 80}, "other_task"),
        ({"mqtt.heartbeat": "1s"}, "forbidden"),
    ):
        outcome = change(unit, changes)
        assert (outcome["state"], outcome["reason"]) == ("refused", reason)
    assert unit.config.read_text() == before


def test_settings_that_stop_the_measuring_are_undone(unit, monkeypatch):
    measure = Instrument.measure

    def never_in_a_millisecond(instrument, frames):
        wait_until(lambda: unit.daemon.settings.stations["bin"].timeout > 0.001)
        return measure(instrument, frames)

    before = unit.configure().config.read_text()
    assert unit.start().measures_with() == "old"
    monkeypatch.setattr(Instrument, "measure", never_in_a_millisecond)
    outcome = change(unit, {"stations.bin.timeout": "1ms"})
    assert (outcome["state"], outcome["reason"]) == ("reverted", "failed")
    assert unit.config.read_text() == before
    assert unit.measures_with() == "old"


def test_settings_that_lose_the_broker_are_undone_also_after_a_restart(unit, broker):
    before = unit.configure(broker=broker).config.read_text()
    unit.start()
    broker.kill()
    send(unit.publisher.settings({"mqtt.protocol": "3.1.1"}, broker_within_s=2), unit.ask)
    reaches(unit.ask, "device", "probation")
    with pytest.raises(InputError, match="still on probation"):
        change(unit, {"mqtt.heartbeat": "1s"})
    unit.stop()
    assert "3.1.1" in unit.config.read_text()
    unit.start()
    assert reaches(unit.ask, "device")["reason"] == "lost_broker"
    assert unit.config.read_text() == before
    wait_until(lambda: unit.outcomes()[-1] == ("reverted", "lost_broker"))

import json
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import jsonschema
import pytest

from edge import clock
from edge.errors import InputError
from edge.formats.schema import json_schema
from edge.mqtt.settings import MqttSettings
from edge.plant.context import Context
from edge.plant.settings import ContextSettings
from tests.rigs import device as rig
from tests.rigs.broker import Broker, Subscriber, wait_until
from tests.rigs.console import appliance
from tests.rigs.plant import running
from tests.rigs.records import reading, stored


def stamp(store, station="bin", moment=None):
    return store.commit([reading(station, moment)])[0].get("context")


def test_a_command_sets_context_that_outlasts_a_kill(perch, tmp_path):
    rig.save_photos(tmp_path / "frames", [rig.pebbles()])
    config = rig.write_config(tmp_path, {"bin": "task: fill, every: 1h"}, "context: {}\n")
    with rig.running_daemon(config):
        wait_until(lambda: rig.stored(tmp_path))
        told = perch("tell", "context", "order=0471", "--config", config, "--json")
    assert json.loads(told.stdout) == {"context": {"order": "0471"}}
    with rig.running_daemon(config):
        [record] = wait_until(lambda: rig.stored(tmp_path, kind="reading")[1:])
    assert record["context"] == {"order": "0471"}
    jsonschema.validate(record, json_schema())


def test_a_reading_gets_its_own_stations_context_as_it_was_at_the_grab(store, device):
    with running(ContextSettings(), device) as context:
        context.obey({"order": 1, "material": "steel"})
        context.obey({"station": "bin", "material": "copper"})
        grabbed = clock.now()
        for _ in range(2):
            context.obey({"order": ""})
        assert stamp(store, moment=grabbed) == {"order": "1", "material": "copper"}
        assert stamp(store, "other") == {"material": "steel"}
    assert sum(r.get("event") == "context_changed" for r in stored(device.data_dir)) == 3


def test_the_stamp_bridges_a_reload_and_ends_with_its_section(store, device):
    with running(ContextSettings(), device) as context:
        context.obey({"order": "1"})
        now = clock.now()
    assert stamp(store, moment=replace(now, uptime_s=now.uptime_s + 1)) == {"order": "1"}
    assert stamp(store, moment=replace(now, uptime_s=now.uptime_s + 600)) is None


def test_a_command_during_a_reload_adds_to_the_context(tmp_path, monkeypatch):
    stop, answers = Context.stop, []

    def stop_and_be_told(context):
        monkeypatch.undo()
        stop(context)
        answers.append(pool.submit(device.obey, {"command": "context", "material": "steel"}))
        # Time in which the stopped service could take the command.
        wait(answers, 0.3)

    config = rig.write_config(tmp_path, {"bin": "task: fill, trigger: command"}, "context: {}\n")
    with appliance(config) as device, ThreadPoolExecutor() as pool:
        device.obey({"command": "context", "order": "1"})
        monkeypatch.setattr(Context, "stop", stop_and_be_told)
        device.change_settings({("stations", "bin", "title"): "New"})
        assert answers[0].result() == {"context": {"order": "1", "material": "steel"}}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ({"a b": "1"}, "is no key"),
        ({"a": "x" * 101}, "at most 100"),
        ({"a": "x\ny"}, "one line"),
        ({"a": "\ud800"}, "one line"),
        ({"a": [1]}, "one line"),
        ({"a": "1", "station": "bim"}, "nearest is 'bin'"),
        ({f"k{n}": "1" for n in range(17)}, "at most 16"),
        ({"order": "1"}, "is read from mes/order"),
    ],
)
def test_a_bad_command_changes_nothing(store, device, command, message):
    with running(ContextSettings(topics={"order": "mes/order"}), device) as context:
        with pytest.raises(InputError, match=message):
            context.obey({"fine": "1", **command})
        assert stamp(store) is None


def test_topics_give_plain_text_or_the_fields_of_an_object(store, device, tmp_path):
    topics = {"state": "line/state", "order": "mes/job", "material": "mes/job"}
    with Broker(tmp_path / "broker") as broker, Subscriber(broker) as plant:
        plant.publish("line/state", "\ufeffrunning\r\n", retain=True).wait_for_publish()
        plant.publish("mes/job", '{"order": 47.10, "material": "Stahl", "x": 1}', retain=True)
        linked = replace(device, mqtt=MqttSettings(url=broker.url))
        with running(ContextSettings(topics=topics), linked):
            wanted = {"state": "running", "order": "47.10", "material": "Stahl"}
            wait_until(lambda: stamp(store) == wanted)
            plant.publish("mes/job", '{"order": null}')
            plant.publish("line/state", b"\xff")
            wait_until(lambda: stamp(store) == {"material": "Stahl"})


def test_an_enrolled_unit_reads_topics_from_the_plants_own_broker(store, device, tmp_path):
    (tmp_path / "unit.enrolment").touch()
    fleets = MqttSettings(url="mqtts://127.0.0.1", cert_file=tmp_path / "unit.crt")
    enrolled, topics = replace(device, mqtt=fleets), {"state": "line/state"}
    with pytest.raises(InputError, match=r"context\.mqtt"):
        ContextSettings(topics=topics).build(enrolled)
    with Broker(tmp_path / "broker") as broker, Subscriber(broker) as plant:
        plant.publish("line/state", "running", retain=True).wait_for_publish()
        with running(ContextSettings(topics=topics, mqtt=MqttSettings(url=broker.url)), enrolled):
            wait_until(lambda: stamp(store) == {"state": "running"})


def test_keys_set_by_command_do_not_shut_a_topic_out(store, device, tmp_path):
    with Broker(tmp_path / "broker") as broker, Subscriber(broker) as plant:
        linked = replace(device, mqtt=MqttSettings(url=broker.url))
        with running(ContextSettings(topics={"order": "mes/order"}), linked) as context:
            context.obey({f"k{n}": "1" for n in range(16)})
            plant.publish("mes/order", "4711", retain=True)
            wait_until(lambda: stamp(store).get("order") == "4711")
            assert context.obey({"k0": "2"})["context"]["k0"] == "2"

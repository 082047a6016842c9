from tests.rigs.broker import wait_until
from tests.rigs.console import appliance
from tests.rigs.device import write_config


def test_a_status_tells_of_new_settings_before_the_next_heartbeat(tmp_path, broker, subscriber):
    stations = dict.fromkeys(("left", "right"), "task: fill, trigger: command")
    config = write_config(tmp_path, stations, f"mqtt: {{url: '{broker.url}', heartbeat: 1h}}")
    with appliance(config) as device:
        subscriber.wait_for("status")
        device.change_settings({("stations", "right"): None})
        wait_until(lambda: list(subscriber.received("status")[-1]["stations"]) == ["left"])

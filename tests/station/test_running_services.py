from dataclasses import replace

import pytest

from edge.errors import PerchError
from edge.station.running_services import RunningServices
from edge.station.service import Device, ServiceSettings

DEVICE = Device(data_dir=None, store=None, stations={}, health=dict)
TAKEN_PORT = 80


@pytest.fixture
def calls():
    return []


@pytest.fixture
def server(calls):
    class Settings(ServiceSettings):
        port: int

        def build(self, device):
            return self

        def start(self):
            if self.port == TAKEN_PORT:
                raise PerchError("taken")
            calls.append(self.port)

        def stop(self):
            calls.append(-self.port)

    return lambda port: Settings(port=port)


def test_only_a_service_whose_section_or_device_changed_starts_anew(server, calls):
    services = RunningServices()
    services.apply({"a": server(1), "b": server(2)}, DEVICE)
    services.apply({"a": server(1), "b": server(3)}, DEVICE)
    services.apply({"a": server(1)}, replace(DEVICE, stations={"new": None}))
    assert calls == [1, 2, -2, 3, -1, -3, 1]


def test_the_old_services_come_back_if_a_new_one_cannot_start(server, calls):
    services = RunningServices()
    services.apply({"a": server(1)}, DEVICE)
    with pytest.raises(PerchError, match="taken"):
        services.apply({"a": server(2), "b": server(TAKEN_PORT)}, DEVICE)
    assert calls == [1, -1, 2, -2, 1]

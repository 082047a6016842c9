from dataclasses import replace

import pytest

from edge.errors import PerchError
from edge.station.running_services import RunningServices
from edge.station.service import Device, ServiceSettings

DEVICE = Device(data_dir=None, store=None, stations={}, health=dict)
TAKEN_PORT, DENIED_PORT = 80, 81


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
            if self.port == DENIED_PORT:
                raise PermissionError(13, "Permission denied", "key.pem")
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


@pytest.mark.parametrize(("port", "cause"), [(TAKEN_PORT, "taken"), (DENIED_PORT, "b: .*key.pem")])
def test_the_old_services_come_back_if_a_new_one_cannot_start(server, calls, port, cause):
    services = RunningServices()
    services.apply({"a": server(1)}, DEVICE)
    with pytest.raises(PerchError, match=cause):
        services.apply({"a": server(2), "b": server(port)}, DEVICE)
    assert calls == [1, -1, 2, -2, 1]


def test_a_file_that_cannot_be_read_costs_only_its_proven_service(server, calls):
    services, sections = RunningServices(), {"a": server(DENIED_PORT), "b": server(2)}
    services.apply(sections, DEVICE, proven=sections)
    services.retry()
    assert calls == [2]
    with pytest.raises(PerchError, match=r"a: cannot start .*Permission denied"):
        services.obey("a", {})

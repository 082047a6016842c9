import pytest

from tests.rigs.broker import free_port
from tests.rigs.plant import device_on


@pytest.fixture
def device(store, tmp_path):
    return device_on(store, tmp_path / "data")


@pytest.fixture
def port():
    return free_port()

import pytest

from tests.rigs.dashboard import site_of


@pytest.fixture
def http(fleet):
    with site_of(fleet) as client:
        yield client

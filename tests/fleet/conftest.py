import pytest

from tests.rigs.fleet import opened_fleet, sqlite_url
from tests.rigs.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    if request.param == "sqlite":
        return sqlite_url(tmp_path)
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def fleet(db):
    with opened_fleet(db) as opened:
        yield opened

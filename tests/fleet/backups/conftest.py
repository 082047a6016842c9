import pytest

from tests.rigs.rollouts import hasty_works


@pytest.fixture
def works(tmp_path, stock):
    with hasty_works(tmp_path, stock) as works:
        yield works

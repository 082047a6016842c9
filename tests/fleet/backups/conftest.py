import pytest

from tests.rigs.rollouts import Works


@pytest.fixture
def works(tmp_path, stock):
    with Works(tmp_path, stock) as works:
        yield works

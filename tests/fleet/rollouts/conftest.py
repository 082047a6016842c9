import pytest

from tests.rigs.puppets import Puppets
from tests.rigs.rollouts import hasty_works


@pytest.fixture
def works(tmp_path, stock):
    with hasty_works(tmp_path, stock) as works:
        yield works


@pytest.fixture
def stage(works):
    """With simulated units."""
    with Puppets(works.enrolled.broker) as works.puppets:
        yield works

import pytest

from edge.fleet.rollouts import standing, steering
from tests.rigs.fleet import TOKEN
from tests.rigs.puppets import Puppets
from tests.rigs.rollouts import Works


@pytest.fixture
def works(tmp_path, stock):
    with Works(tmp_path, stock) as works:
        yield works


@pytest.fixture
def stage(tmp_path, stock, monkeypatch):
    """Simulated units, with all waits made short."""
    monkeypatch.setenv("PERCH_FLEET_TOKEN", TOKEN)
    monkeypatch.setattr(steering, "_STEP_S", 0.02)
    monkeypatch.setattr(standing, "_SHORTEST_PAUSE_S", 0.05)
    monkeypatch.setattr(standing, "_LEAST_SILENCE_S", 0.1)
    with Works(tmp_path, stock) as works, Puppets(works.enrolled.broker) as works.puppets:
        yield works

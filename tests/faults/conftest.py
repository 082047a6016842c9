from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rigs.trial import Trial


@pytest.fixture
def trial(tmp_path):
    with Trial(tmp_path) as trial:
        yield trial


@pytest.fixture(scope="module")
def counts(trials, tmp_path_factory):
    """Runs the module's `trials` side by side, as they mostly wait. Gives each one's future."""
    with ThreadPoolExecutor(4) as pool:
        yield {
            name: pool.submit(run, tmp_path_factory.mktemp(name)) for name, run in trials.items()
        }

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rigs.trial import Trial


@pytest.fixture
def trial(tmp_path):
    with Trial(tmp_path) as trial:
        yield trial


@pytest.fixture(scope="module")
def counts(request, tmp_path_factory):
    """The module's TRIALS, side by side because they mostly wait. Gives each one's future."""
    with ThreadPoolExecutor(3) as pool:
        trials = request.module.TRIALS.items()
        yield {name: pool.submit(run, tmp_path_factory.mktemp(name)) for name, run in trials}

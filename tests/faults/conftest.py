import pytest

from tests.rigs.trial import Trial


@pytest.fixture
def trial(tmp_path):
    with Trial(tmp_path) as trial:
        yield trial

import pytest

from edge.errors import InputError
from edge.tasks.fill import TASK, backbone
from edge.tasks.protocol import FitOptions
from edge.training.fitting import fit_model


def test_a_method_that_learns_nothing_is_refused(monkeypatch):
    monkeypatch.delattr(backbone, "fit")
    with pytest.raises(InputError, match="method backbone of fill learns nothing"):
        fit_model(TASK, None, [], FitOptions(TASK.options()))

from dataclasses import dataclass

import numpy as np
import pytest

from edge.errors import InputError
from edge.inference.model import Model
from edge.tasks.instrument import load_instrument
from edge.tasks.parts import pack, unpack
from edge.tasks.registry import TASKS, find_task

METHODS = [(task, method) for task in TASKS for method in find_task(task).methods]


@dataclass
class Line:
    slope: np.ndarray
    offset: float = 0


def test_a_part_is_stored_under_its_prefix_and_a_later_field_keeps_its_default():
    assert pack(Line(np.array(2), 3), "line.") == {"line.slope": 2, "line.offset": 3}
    assert unpack(Line, {"line.slope": 2, "offset": 3}, "line.") == Line(2, 0)


@pytest.mark.parametrize(("name", "method"), METHODS)
def test_every_method_names_a_model_that_lacks_its_parts(name, method):
    task, model = find_task(name), Model(name, method, ("main",), name="hollow")
    with pytest.raises(InputError, match=f"hollow: lacks parts of a {name} model"):
        load_instrument(task, task.options(), model)

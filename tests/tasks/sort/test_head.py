import numpy as np
import pytest

from edge.tasks.sort.descriptor import REFUSING, weigh
from edge.tasks.sort.head import Head


@pytest.mark.parametrize("count", [20, 400])
def test_the_distance_is_the_textbook_one_with_few_photos_and_with_many(count):
    descriptors = np.random.default_rng(0).normal(0, 0.08, (count + 1, 1, 260)).astype(np.float32)
    kinds = np.arange(count) % 2
    _, distances = Head.fit(descriptors[1:], kinds).assess(descriptors[0])
    new, *taught = weigh(descriptors[:, 0], REFUSING)
    means = np.array([np.mean(taught[kind::2], axis=0) for kind in (0, 1)])
    scatter = (taught - means[kinds]).T @ (taught - means[kinds])
    precision = np.linalg.inv(np.eye(len(new)) + scatter / 0.2)
    expected = [offset @ precision @ offset for offset in new - means]
    assert np.exp(distances) == pytest.approx(expected, rel=1e-3)

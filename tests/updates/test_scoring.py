from edge.updates.scoring import is_clearly_worse


def test_a_gross_miss_neither_excuses_a_model_nor_condemns_it_alone():
    assert is_clearly_worse([3, 0, 1, 1, 3], margin=1)
    assert is_clearly_worse([12, 0, 1, 1, 3], margin=1)
    assert not is_clearly_worse([12, 0, 0, 0, 0], margin=1)
    assert not is_clearly_worse([1] * 50, margin=1)

import numpy as np

from edge.simulation.heaps import BELT, FINES, make_heap


def test_a_heap_depends_only_on_its_seed():
    first = make_heap(3, side=96).pixels

    assert not np.array_equal(make_heap(4, side=96).pixels, first)
    assert np.array_equal(make_heap(3, side=96).pixels, first)


def test_heaps_show_belt_fines_and_particles_of_the_size_asked_for():
    labels = [make_heap(seed, side=128, median_px=(16, 16)).labels for seed in range(12)]
    areas = np.concatenate([np.unique_counts(one[one > 0]).counts for one in labels])

    assert {BELT, FINES} <= set(np.unique(labels))
    assert 12 < np.sqrt(4 / np.pi * np.median(np.repeat(areas, areas))) < 28

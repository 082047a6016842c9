from concurrent.futures import ThreadPoolExecutor

import numpy as np

from edge.tasks.size import network


def test_threads_that_start_together_share_one_set_of_networks():
    network._large_networks.cache_clear()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(network.mark_tile, [np.full((272, 256, 3), 90, np.uint8)] * 6))

    assert network._large_networks.cache_info().misses == 1

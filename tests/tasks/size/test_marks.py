from concurrent.futures import ThreadPoolExecutor

import numpy as np

from edge.tasks.size import marks


def test_threads_that_start_together_share_one_set_of_networks():
    marks._idle_networks.cache_clear()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(marks.mark_scales, [np.full((32, 32, 3), 90, np.uint8)] * 6))

    assert marks._idle_networks.cache_info().misses == 1

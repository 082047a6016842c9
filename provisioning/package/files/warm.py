"""Runs every loop that numba compiles, and prints how many it loaded and how many it compiled."""

import json

import numpy as np
from numba.core.dispatcher import Dispatcher

from edge.tasks.defect import elbp
from edge.tasks.size import flooding

grey = np.random.default_rng(0).integers(0, 256, (32, 32), np.uint8)
flooding.flood_by_depth(grey, 2)
elbp.elbp(grey)

loops = [
    loop.stats
    for module in (elbp, flooding)
    for loop in vars(module).values()
    if isinstance(loop, Dispatcher)
]
loaded = sum(loop.cache_hits.total() for loop in loops)
compiled = sum(loop.cache_misses.total() for loop in loops)
print(json.dumps({"loaded": loaded, "compiled": compiled}))

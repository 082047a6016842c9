"""Runs every loop that numba compiles, and prints how many it loaded and how many it compiled."""

import gc
import json

from numba.core.dispatcher import Dispatcher

from edge.optics.frame import MAIN, Frame
from edge.simulation.belt import MM_PER_PX, Belt
from edge.tasks.defect.elbp import elbp
from edge.tasks.registry import default_method, find_method, find_task
from edge.tasks.size.segmenters import count_merged_regions, flatten_superpixels

rgb = Belt().shoot(0).pixels[200:392, :256].copy()
size = find_task("size")
find_method(size, default_method(size)).load(None, size.options())({MAIN: Frame(rgb, MM_PER_PX)})
count_merged_regions(flatten_superpixels(rgb))
elbp(rgb[..., 0])

loops = [loop.stats for loop in gc.get_objects() if type(loop).__base__ is Dispatcher]
ours = [loop for loop in loops if loop.cache_path]
loaded = sum(loop.cache_hits.total() for loop in ours)
compiled = sum(loop.cache_misses.total() for loop in ours)
print(json.dumps({"loaded": loaded, "compiled": compiled}))

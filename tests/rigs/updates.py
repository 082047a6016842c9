"""A fleet's keys, signed updates, models to send, and the ways to deliver them."""

import itertools
import json
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from edge.control import tell
from edge.demo.models import photograph_bins
from edge.errors import PerchError
from edge.fleet.keys import load_signer, make_keys, rotate_keys
from edge.formats.bundles import Bundle, accepted, deliver, split_model
from edge.formats.orders import Order
from edge.formats.topics import Topics
from edge.formats.updates import ENDED, Release, Target
from edge.inference.model_file import read_model, write_model
from edge.optics.frame import first_frame
from edge.simulation.hall import Hall
from edge.simulation.light import DAY
from edge.tasks.fill import TASK, FillOptions
from edge.tasks.protocol import FitOptions
from edge.training.fitting import fit_model
from tests.rigs.broker import wait_until
from tests.rigs.device import save_photos

SITE, DEVICE = "plant-a", "press-3"


class Publisher:
    """Makes keys in `folder`. Add `section` to device.yaml. Versions rise unless one is given."""

    def __init__(self, folder):
        self.keys, self.root_file = folder / "keys", folder / "root.key"
        self.root_key = make_keys(self.keys, self.root_file)
        self.section = f"fleet: {{root_key: '{self.root_key}', tags: [north]}}\n"
        self._versions = itertools.count(100)

    def rotate(self):
        rotate_keys(self.keys, self.root_file)

    def model(self, path, task="fill", **fields):
        parts, contents = split_model(path)
        return self.bundle(contents, **{"name": path.stem, "task": task, "parts": parts, **fields})

    def settings(self, changes, **fields):
        return self.bundle({}, name="settings", settings=changes, **fields)

    def bundle(self, contents, **fields):
        """It signs whatever it is given, valid or not."""
        fields = {"version": next(self._versions), "target": Target(devices=(DEVICE,)), **fields}
        return Bundle(load_signer(self.keys).sign(Release.model_construct(**fields)), contents)

    def order(self, ask, command, device=DEVICE, **arguments):
        """The message that gives the order, for `ask` to send."""
        challenge = ask({"command": "challenge"})["challenge"]
        order = Order(
            site=SITE, device=device, challenge=challenge, command=command, arguments=arguments
        )
        return {"command": "order", "order": load_signer(self.keys).sign(order).model_dump()}


def over_socket(data_dir):
    """An `ask` through the daemon's own socket, as `perch update` uses it."""
    return partial(tell, data_dir)


def over_broker(subscriber, site=SITE, device=DEVICE):
    """An `ask` through a tests.rigs.broker.Subscriber."""
    topics, ids = Topics(site, device), itertools.count(len(subscriber.messages) * 10**6)

    def ask(command):
        name, seen = next(ids), len(subscriber.messages)
        subscriber.publish(topics.commands, {**command, "id": name})

        def answered():
            news = (m.payload for m in subscriber.messages[seen:] if m.topic == topics.replies)
            return next((r for r in map(json.loads, news) if r["id"] == name), None)

        return wait_until(answered)

    return ask


def send(bundle, ask):
    """Deliver all of it, and give the bytes that were sent. Raises PerchError."""
    return max(deliver(bundle, ask), default=0)


def is_up(ask):
    try:
        return "updates" in ask({"command": "progress"})
    except (PerchError, OSError):
        return False


def progress(ask, slot):
    return accepted(ask({"command": "progress"}))["updates"].get(slot, {})


def reaches(ask, slot, *states):
    """Wait for one of the states, by default for the end, and give the slot's progress."""

    def there():
        now = progress(ask, slot)
        return now.get("state") in (*states, *ENDED) and now

    return wait_until(there, 60)


def install(bundle, ask, slot):
    send(bundle, ask)
    return reaches(ask, slot)


def write_constant_model(honest, path, level_pct=40):
    """A fill model that is as sure as the `honest` one, and always says the same."""
    model = read_model(honest)
    head = np.zeros_like(model.arrays["head"])
    head[-1, 0] = level_pct
    arrays = {name: array for name, array in model.arrays.items() if name != "ladder"}
    write_model(replace(model, arrays={**arrays, "head": head}), path)
    return path


def make_stock(folder):
    """Fill models (old, better, forty, backwards), `labelled` photos, and `frames` near 40%."""
    samples = photograph_bins(Hall(1), np.linspace(0, DAY, 20))
    samples = [sample for sample in samples if sample.cells["label"][0].isdigit()]
    levels = [float(sample.cells["label"].split("-")[0]) for sample in samples]
    backwards = [
        replace(s, cells={"label": str(max(0, 100 - level))})
        for s, level in zip(samples, levels, strict=True)
    ]
    for name, lessons in (("old", samples[::2]), ("better", samples), ("backwards", backwards)):
        model = fit_model(TASK, None, lessons, FitOptions(FillOptions(), backbone="demo"))
        write_model(model, folder / f"{name}.perch")
    write_constant_model(folder / "better.perch", folder / "forty.perch")
    photos = [cv2.cvtColor(first_frame(s.read_frames()).pixels, cv2.COLOR_RGB2BGR) for s in samples]
    save_photos(folder / "labelled", photos[::3])
    rows = "".join(f"{n:03}.png,{s.cells['label']}\n" for n, s in enumerate(samples[::3]))
    (folder / "labelled" / "labels.csv").write_text(f"file,label\n{rows}")
    save_photos(folder / "frames", [photos[2 * np.abs(np.array(levels[::2]) - 40).argmin()]])

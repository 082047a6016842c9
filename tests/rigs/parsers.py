"""Each thing that Perch parses: a strategy of spoilt inputs, and the product's way to read one."""

import io
import json
import warnings
from collections import Counter
from contextlib import contextmanager

import numpy as np
import yaml
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from PIL import Image

from edge.arm.wire import Decoder, encode
from edge.config.plain import plain_values
from edge.config.reader import read_section
from edge.config.writer import edited
from edge.errors import InputError, PerchError
from edge.fleet import tables
from edge.fleet.collector.review import review
from edge.fleet.home import FleetSettings
from edge.formats.commands import Replay, parse_command, refusal, reply
from edge.formats.records import to_json
from edge.mqtt.connection import Message
from edge.optics.calibration import Alignment, Lens, Scale
from edge.optics.photos import read_mask, read_photo
from edge.provision.plan import Plan
from edge.settings import Settings
from edge.tasks.defect import labels as defect_labels
from edge.tasks.fill import levels
from edge.tasks.size.reference import read_references
from edge.tasks.sort import labels as sort_labels
from edge.training.dataset import read_dataset
from tests.rigs import fleet as fleet_rig
from tests.rigs.device import pebbles, save_photos
from tests.rigs.model_parsers import MODEL_PARSERS
from tests.rigs.mutations import saved, spoilt_bytes, spoilt_json, spoilt_values
from tests.rigs.samples import BATCH, DEVICE, FLEET, LENS, SCALE, TABLES


def fuzz(name, folder, examples):
    """The counts of inputs `read` and `refused`. Any error but a PerchError comes out."""
    tally = Counter()
    with PARSERS[name](folder) as (inputs, read):

        @settings(
            max_examples=examples,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(inputs)
        def attempt(spoilt):
            try:
                read(spoilt)
                tally["read"] += 1
            except PerchError:
                tally["refused"] += 1

        attempt()
    return tally


def _spoilt_yaml(text):
    values = spoilt_values(yaml.load(text, yaml.BaseLoader))
    return values.map(lambda v: yaml.safe_dump(v).encode()) | spoilt_bytes(text.encode())


@contextmanager
def _device(folder):
    def read(content):
        first = read_section(saved(folder / "device.yaml", content), Settings)
        # What can be read can be sent to the fleet, and changed by the console.
        to_json(plain_values(content))
        changed = edited(content, {("device", "site"): "other"})
        second = read_section(saved(folder / "device.yaml", changed), Settings)
        assert (second.device.site, list(second.stations)) == ("other", list(first.stations))

    yield _spoilt_yaml(DEVICE), read


@contextmanager
def _other_yaml(folder):
    bands = "kind: bands\nformat: 1\nsize: [9, 9]\nbase_size: [9, 9]\npoints:\n"
    bands += "".join(f"- [{x}, {y}, {x}, {y}]\n" for x in (0, 8) for y in (0, 8))
    files = {Lens: LENS, Scale: SCALE, Alignment: bands, FleetSettings: FLEET, Plan: BATCH}
    inputs = st.one_of(st.tuples(st.just(kind), _spoilt_yaml(text)) for kind, text in files.items())
    yield inputs, lambda given: read_section(saved(folder / "a.yaml", given[1]), given[0])


LABEL_READERS = {
    "fill": levels.read_labels,
    "size": lambda samples: read_references(samples, "area"),
    "defect": lambda samples: list(map(defect_labels.read_label, samples)),
    "sort": lambda samples: list(map(sort_labels.read_label, samples)),
}


@contextmanager
def _labels(folder):
    def read(given):
        samples = read_dataset(saved(folder / "labels.csv", given[1]))
        LABEL_READERS[given[0]](samples)
        for sample in samples:
            sample.read_frames()

    save_photos(folder / "images", [np.zeros((8, 8), np.uint8)] * 4)
    yield (
        st.one_of(st.tuples(st.just(k), spoilt_bytes(t.encode())) for k, t in TABLES.items()),
        read,
    )


@contextmanager
def _photos(folder):
    def encoded(mode, kind, **options):
        exif = Image.Exif()
        exif[0x0112] = 6
        image = Image.fromarray(pebbles(size=(60, 80))).convert(mode)
        image.save(buffer := io.BytesIO(), kind, exif=exif, **options)
        return buffer.getvalue()

    sound = [encoded("RGB", kind) for kind in ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")]
    sound += [encoded("P", "PNG"), encoded("I;16", "TIFF"), encoded("L", "JPEG", progressive=True)]
    inputs = st.tuples(
        st.sampled_from([read_photo, read_mask]), st.one_of(*map(spoilt_bytes, sound))
    )
    with warnings.catch_warnings():
        # As edge.optics.photos does, outside pytest.
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield inputs, lambda given: given[0](saved(folder / "photo.png", given[1]))


@contextmanager
def _commands(folder):
    def read(payload):
        command = parse_command(payload)
        for text in (reply(command, {}), refusal(command, "no")):
            assert json.loads(text.encode())["id"] == command["id"]
        Replay.parse(command)

    sound = {"id": "1", "command": "replay", "store": "7f3c9a1e", "from_seq": 1, "to_seq": 9}
    yield spoilt_json(sound), read


def _collected(topic, sound):
    @contextmanager
    def parser(folder):
        def read(payload):
            before = fleet_rig.rows(fleet, tables.set_aside)
            fleet_rig.feed(fleet, [Message(f"perch/plant-a/press-3/{topic}", payload, False)])
            review(fleet.engine, {})
            if fleet_rig.rows(fleet, tables.set_aside)[-1:] != before[-1:]:
                raise InputError("set aside")

        with fleet_rig.opened_fleet(fleet_rig.sqlite_url(folder)) as fleet:
            # A record that the fleet holds already would not be stored again.
            yield st.integers(1, 10**6).flatmap(lambda seq: spoilt_json(sound(seq))), read

    return parser


def _status(seq):
    station = {"task": "fill", "title": "Copper", "model": "copper@5d1e07", "valid_for_s": 9}
    return fleet_rig.status(seq, stations={"left-bin": station}, fleet={"tags": ["north"]})


@contextmanager
def _arm(folder):
    def read(given):
        stream, size = given
        decoder = Decoder()
        heard = [w for at in range(0, len(stream), size) for w in decoder.feed(stream[at:][:size])]
        assert heard == Decoder().feed(stream)
        assert all(words in lines for words in heard)
        # No noise costs the next sound line.
        assert decoder.feed(encode("END", "b", "done"))[-1] == ["END", "b", "done"]
        if heard != lines:
            raise InputError("a line was dropped")

    lines = [["STATE", "q", "boot", "ticket", "a", "busy", "0"], ["ACK", "a"], ["NAK", "b", "far"]]
    yield st.tuples(spoilt_bytes(b"".join(encode(*w) for w in lines)), st.integers(1, 300)), read


PARSERS = {
    "device.yaml": _device,
    "other YAML": _other_yaml,
    "labels": _labels,
    "photos": _photos,
    **MODEL_PARSERS,
    "commands": _commands,
    "records": _collected("records/left-bin", lambda seq: fleet_rig.record(seq, alarms=["full"])),
    "statuses": _collected("status", _status),
    "arm": _arm,
}

"""The parsers of models and updates, in the form of tests.rigs.parsers."""

import json
import warnings
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from edge.demo.models import photograph_bins, photograph_parts
from edge.formats.bundles import pack_bundle, read_bundle
from edge.formats.model_parts import describe_model
from edge.formats.model_zip import zipped
from edge.formats.records import to_json
from edge.inference.model import Model
from edge.inference.model_file import read_model, verify_model, write_model
from edge.optics.frame import Frame
from edge.simulation import parts
from edge.simulation.hall import Hall
from edge.simulation.light import DAY
from edge.simulation.panels import FLAWS
from edge.simulation.parts_shapes import PARTS
from edge.tasks.instrument import load_instrument, read_model_and_task
from edge.tasks.protocol import FitOptions
from edge.tasks.registry import find_task
from edge.tasks.sample import Sample
from edge.training.batch import measure_all
from edge.training.fitting import fit_model
from tests.rigs.backbone import tiny_graph
from tests.rigs.device import pebbles
from tests.rigs.mutations import (
    members_of,
    resealed,
    saved,
    spoilt_array,
    spoilt_bytes,
    spoilt_graph,
    spoilt_json,
    spoilt_values,
)
from tests.rigs.panels import panel_samples
from tests.rigs.updates import Publisher


def small_model(folder):
    arrays = {"head": np.arange(6.0)}
    model = Model("fill", "backbone", ("main",), graphs={"net": tiny_graph()}, arrays=arrays)
    write_model(model, folder / "small.perch")
    return folder / "small.perch"


@contextmanager
def _model_zips(folder):
    sound = small_model(folder).read_bytes()
    inputs = st.tuples(st.sampled_from([read_model, describe_model]), spoilt_bytes(sound))
    yield inputs, lambda given: given[0](saved(folder / "a.perch", given[1]))


@contextmanager
def _graphs(folder):
    def read(graph):
        content = resealed(members, {"graphs/net.tflite": graph})
        verify_model(read_model(saved(folder / "a.perch", content)))

    members = members_of(small_model(folder).read_bytes())
    yield spoilt_graph(members["graphs/net.tflite"]), read


def _lessons(task):
    if task == "fill":
        return photograph_bins(Hall(1), np.linspace(0, DAY, 12))
    if task == "defect":
        return panel_samples(["ok"] * 6 + [*FLAWS][:2] * 4)
    if task == "sort":
        random = np.random.default_rng(1)
        things = [[], *([parts.on_table(shape, random)] for shape in [*PARTS][:2] * 4)]
        return [photograph_parts(("top",), each) for each in things]
    frames = {radius: {"main": Frame(pebbles(radius, radius))} for radius in range(10, 22, 2)}
    return [Sample("", "", ("main",), {"d50": str(r)}, None, f.copy) for r, f in frames.items()]


def _trained(task_name, method):
    """A model with a spoilt manifest or array and right hashes, as `perch measure` uses it."""

    @contextmanager
    def parser(folder):
        def read(changes):
            path = saved(folder / "a.perch", resealed(members, changes))
            model, its_task = read_model_and_task(path)
            instrument = load_instrument(its_task, its_task.options(), model)
            # numpy warns of the NaN that a spoilt array brings, and goes on.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                (measurement,) = measure_all(instrument, [photo])
            to_json(measurement.values)

        task, samples = find_task(task_name), _lessons(task_name)
        options = FitOptions(task.options(), backbone="demo" if method == "backbone" else None)
        write_model(fit_model(task, method, samples, options), folder / "sound.perch")
        members = members_of((folder / "sound.perch").read_bytes())
        photo = replace(samples[-1], read_frames=samples[-1].read_frames().copy)
        manifest = spoilt_json(json.loads(members["manifest.json"]))
        arrays = st.sampled_from([name for name in members if name.endswith(".npy")]).flatmap(
            lambda name: st.fixed_dictionaries({name: spoilt_array(members[name])})
        )
        yield st.fixed_dictionaries({"manifest.json": manifest}) | arrays, read

    return parser


@contextmanager
def _bundles(folder):
    def with_release(values):
        signed = json.loads(members["release.json"]) | {"text": json.dumps(values)}
        return with_envelope(json.dumps(signed).encode())

    def with_envelope(content):
        return zipped(members | {"release.json": content})

    bundle = Publisher(folder).model(small_model(folder))
    members = members_of(sound := pack_bundle(bundle))
    inputs = st.one_of(
        spoilt_bytes(sound),
        spoilt_json(json.loads(members["release.json"])).map(with_envelope),
        spoilt_values(json.loads(bundle.signed.text)).map(with_release),
    )
    yield inputs, lambda content: read_bundle(saved(folder / "update.zip", content)).release


_METHODS = ["fill backbone", "size watershed", "size edges", "sort backbone", "sort wavelet-pso"]
_METHODS += [f"defect {method}" for method in find_task("defect").methods]

MODEL_PARSERS = {
    "model zip": _model_zips,
    "model graph": _graphs,
    **{f"model {name}": _trained(*name.split()) for name in _METHODS},
    "bundles": _bundles,
}

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.demo.models import fit_parts, fit_trays, photograph_parts
from edge.errors import InputError
from edge.optics.frame import Frame
from edge.simulation import parts
from edge.simulation.parts import TABLE_ORIGIN, TABLE_VIEWS, Cell, Thing
from edge.simulation.parts_shapes import PARTS, STRANGERS, TRAYS
from edge.tasks.instrument import load_instrument
from edge.tasks.protocol import FitOptions
from edge.tasks.sort import TASK, backbone, wavelet_pso

TOP = ("top",)
DEMO = FitOptions(TASK.options(), backbone="demo")


def samples_of(shapes, views=TOP, seed=5):
    random = np.random.default_rng(seed)
    return [photograph_parts(views, [parts.on_table(shape, random)]) for shape in shapes]


def frames_of(*things, hand=None):
    return {"top": Frame(parts.photograph("top", things, hand), parts.MM_PER_PX)}


@pytest.fixture(scope="module")
def measure():
    return backbone.load(fit_parts(TOP), None)


def test_three_views_name_parts_and_refuse_strangers_never_shown():
    measure = backbone.load(fit_parts(TABLE_VIEWS), None)
    samples = samples_of([*PARTS, *STRANGERS] * 4, TABLE_VIEWS)
    metrics = TASK.score(samples, [measure(sample.read_frames()) for sample in samples])
    assert (metrics["known_named"], metrics["strangers_refused"]) == (1, 1)
    one_blocked = {**samples[0].read_frames(), "left": Frame(parts.photograph("left", []))}
    assert measure(one_blocked).reason == "views_differ"


@pytest.mark.parametrize("angle", [0, 30, 100, 200])
@pytest.mark.parametrize("light", [0.75, 1.2])
def test_position_and_angle_hold_when_the_light_changes(measure, angle, light):
    pixels = frames_of(Thing("link", (40, 300), angle))["top"].pixels
    values = measure({"top": Frame(cv2.convertScaleAbs(pixels, alpha=light), 1.0)}).values
    assert math.dist((values["x_mm"], values["y_mm"]), (200, 80)) < 1.5
    assert abs((values["angle_deg"] - angle + 90) % 180 - 90) < 2


def test_an_empty_table_and_what_cannot_be_made_out(measure):
    gear = Thing("gear", (0, 260), 0)
    empty = measure(frames_of())
    assert (empty.status, empty.values["label"], empty.values["parts"]) == ("ok", "no_part", [])
    for reason, frames in [
        ("at_edge", frames_of(gear, hand=(0, 250))),
        ("at_edge", frames_of(replace(gear, at=(TABLE_ORIGIN[0], 260)))),
        ("other_size", {"top": Frame(frames_of(gear)["top"].pixels[:200])}),
    ]:
        found = measure(frames)
        assert (found.status, found.reason) == ("uncertain", reason)
        assert TASK.draw({"main": frames["top"]}, found).ndim == 3


def test_the_demos_bare_table_is_not_taken_for_a_blurred_one():
    instrument = load_instrument(TASK, TASK.options(), fit_parts(TOP))
    assert {instrument.measure(frames_of()).values.get("label") for _ in range(10)} == {"no_part"}


def test_a_known_shape_of_another_size_is_a_stranger(measure, monkeypatch):
    large = [replace(slab, outline=slab.outline * 1.4) for slab in PARTS["gear"]]
    monkeypatch.setitem(parts.SHAPES, "large", large)
    values = measure(frames_of(Thing("large", (-70, 260), 0), Thing("gear", (70, 260), 0))).values
    assert [part["label"] for part in values["parts"]] == ["unknown", "gear"]


def test_moved_trays_are_found():
    measure, cell = backbone.load(fit_trays(), None), Cell()
    cell.move_trays()
    found = measure({"trays": Frame(cell.photo("trays"), 1.0)}).values["parts"]
    left, top = parts.SHELF_ORIGIN
    places = {tray["label"]: (left + tray["x_mm"], top - tray["y_mm"]) for tray in found}
    assert places.keys() == TRAYS.keys()
    assert all(math.dist(places[tray.shape], tray.at) < 2 for tray in cell.trays)


def test_one_kind_from_five_photos_of_one_object():
    five = [replace(sample, group="the gear") for sample in samples_of(["gear"] * 5)]
    measure = backbone.load(backbone.fit([photograph_parts(TOP, []), *five], DEMO), None)
    found = [measure(sample.read_frames()) for sample in samples_of(["gear", "cap"], seed=6)]
    assert [measurement.values["label"] for measurement in found] == ["gear", "unknown"]


def test_the_papers_method_names_parts_and_keeps_to_its_band():
    model = wavelet_pso.fit([photograph_parts(TOP, []), *samples_of([*PARTS] * 6)], DEMO)
    measure = wavelet_pso.load(model, None)
    for sample in samples_of(PARTS, seed=6):
        values = measure(sample.read_frames()).values
        assert (values["label"], values["confidence"] > 0.8) == (sample.cells["label"], True)
    timid = replace(model, arrays={**model.arrays, "weights": model.arrays["weights"] / 4})
    assert wavelet_pso.load(timid, None)(sample.read_frames()).values["label"] == "unknown"
    del timid.arrays["accepted"]
    assert wavelet_pso.load(timid, None)(sample.read_frames()).values["label"] == "unknown"


def test_the_band_holds_the_taught_parts_where_kinds_overlap():
    twins = samples_of(["gear"] * 3)
    samples = [replace(sample, cells={"label": label}) for sample in twins for label in "ab"]
    values = wavelet_pso.load(wavelet_pso.fit(samples, DEMO), None)
    found = [values(sample.read_frames()).values for sample in twins]
    assert sum(value["label"] != "unknown" for value in found) >= 2
    assert max(value["confidence"] for value in found) < 0.6


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (lambda: samples_of(["bolt"]), "'bolt' has 1 of the 3"),
        (lambda: [replace(photograph_parts(TOP, []), cells={})], "has no 'label'"),
        (
            lambda: [replace(photograph_parts(TOP, []), cells={"label": "Gear"})],
            "0 parts stand out",
        ),
    ],
)
def test_samples_that_cannot_teach_are_named(extra, message):
    with pytest.raises(InputError, match=message):
        backbone.fit([photograph_parts(TOP, []), *samples_of(["gear"] * 3), *extra()], DEMO)


def test_the_commands_on_whole_photos_with_no_empty_scene(perch, tmp_path):
    for folder, shapes in (("train", ["gear", "link"] * 8), ("test", ["gear", "link", "cap"])):
        for number, shape in enumerate(shapes):
            (tmp_path / folder / shape).mkdir(parents=True, exist_ok=True)
            photo = parts.photograph("top", [Thing(shape, (number % 5, 260), 5 * (number % 3))])
            cv2.imwrite(str(tmp_path / folder / shape / f"{number}.png"), photo[80:160, 120:200])
    trained = perch(
        "train", "sort", "train", "--out", "m.perch", "--backbone", "demo", cwd=tmp_path
    )
    assert trained.returncode == 0, trained.stderr
    report = json.loads(perch("evaluate", "m.perch", "test", "--json", cwd=tmp_path).stdout)
    assert report["metrics"]["accuracy"] == report["metrics"]["strangers_refused"] == 1
    line = json.loads(perch("measure", "m.perch", "test/cap", "--json", cwd=tmp_path).stdout)
    assert (line["status"], line["values"]["label"]) == ("ok", "unknown")
    assert line["values"].keys() >= {value.name for value in TASK.values}

import importlib
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from edge.errors import InputError, PerchError
from edge.inference.backbones.catalogue import find_backbone
from edge.inference.model_file import read_model, verify_model, write_model
from edge.optics.frame import MAIN, Frame
from edge.optics.geometry import Geometry
from edge.simulation.hall import REGIONS, Hall
from edge.simulation.light import DAY
from edge.tasks.fill import TASK, FillOptions, backbone
from edge.tasks.fill.levels import level_class, read_label
from edge.tasks.protocol import FitOptions
from edge.tasks.sample import Sample
from edge.training.dataset import read_dataset

MEASURE = """
import pathlib, sys
import numpy as np
from edge.inference.model_file import read_model
from edge.optics.frame import Frame
from edge.tasks.fill import backbone
measure = backbone.load(read_model(pathlib.Path(sys.argv[1])), None)
measure({"main": Frame(np.zeros((9, 9), np.uint8))})
print(*sys.modules)
"""


def simulated(seed, shots):
    hall, samples = Hall(seed), []
    for seconds in np.linspace(0, DAY, shots):
        shot = hall.shoot(seconds)
        for name, corners in REGIONS.items():
            level = shot.truth[name].level_pct
            label = level_class(level) if level is None or level > 100 else f"{level:.1f}"
            frames = {MAIN: Geometry(corners).apply(Frame(shot.pixels))}
            samples.append(
                Sample("", name, (MAIN,), {"label": label}, f"{seed}{name}", frames.copy)
            )
    return samples


def fit(samples, name="demo", **flags):
    return backbone.fit(samples, FitOptions(FillOptions(), backbone=name, **flags))


@pytest.fixture(scope="module")
def taught():
    return simulated(1, 12) + simulated(2, 12)


@pytest.fixture(scope="module")
def model_path(taught, tmp_path_factory):
    path = tmp_path_factory.mktemp("fill") / "bins.perch"
    write_model(fit(taught), path)
    return path


@pytest.fixture(scope="module")
def measure(model_path):
    return backbone.load(read_model(model_path), FillOptions())


def test_it_measures_a_hall_that_it_never_saw(measure):
    unseen = simulated(3, 10)
    found = [measure(sample.read_frames()) for sample in unseen]
    assert TASK.score(unseen, found)["mean_error_points"] < 8
    assert np.mean([each.status == "ok" for each in found]) >= 0.8
    for each in found:
        assert list(each.values) == [value.name for value in TASK.values[:3]]
        assert each.values["level_class"] == level_class(each.values["level_pct"])


def test_the_model_says_what_it_is_good_for(model_path):
    model = read_model(model_path)
    assert model.parameters["demo_only"]
    assert 0 < model.accuracy["mean_error_points"] < 10


def test_depth_and_channels_do_not_change_a_reading(measure, taught):
    frame = taught[5].read_frames()[MAIN]
    grey = Frame(frame.grey())
    assert (
        measure({MAIN: Frame(frame.pixels * np.uint16(257))}).values
        == measure({MAIN: frame}).values
    )
    assert measure({MAIN: grey}).values == measure({MAIN: Frame(grey.rgb8())}).values


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_a_blank_frame_is_uncertain(measure, grey):
    found = measure({MAIN: Frame(np.full((60, 80), grey, np.uint8))})
    assert (found.status, found.reason, found.values["confidence"]) == (
        "uncertain",
        "unfamiliar",
        0,
    )


def test_one_group_gives_a_model_but_claims_no_accuracy(taught, caplog):
    assert fit([replace(sample, group="monday") for sample in taught[:15]]).accuracy == {}
    assert "all of one group" in caplog.text


def test_a_model_taught_only_low_levels_finds_a_fuller_bin_uncertain(taught, caplog):
    def between(samples, low, high):
        return [s for s in samples if (label := read_label(s)) and low <= label.middle <= high]

    low = between(taught, 0, 40)
    measure = backbone.load(fit(low), None)
    assert "-100%, so those levels get misread" in caplog.text
    assert measure(low[0].read_frames()).values["confidence"] > 0.5
    fuller = [measure(sample.read_frames()) for sample in between(taught, 45, 99)]
    assert {reading.reason for reading in fuller} == {"untaught_level", "unfamiliar"}


def test_sets_that_cannot_teach_are_refused(taught):
    with pytest.raises(InputError, match="at least 5 photos"):
        fit(taught[:4])
    with pytest.raises(InputError, match="has 48 at 1"):
        fit([replace(sample, cells={"label": "50"}) for sample in taught])
    with pytest.raises(InputError, match="--bands"):
        fit([replace(sample, bands=("red", "nir")) for sample in taught])


def test_a_wrong_label_is_listed_first(taught):
    tables = {}
    row = next(n for n, sample in enumerate(taught) if sample.cells["label"] == "0.0")
    wrong = replace(taught[row], file="wrong.jpg", cells={"label": "90"})
    fit([*taught[:row], wrong, *taught[row + 1 :]], show_table=tables.__setitem__)
    first, *_ = tables["Labels that look wrong"]
    assert (first["file"], first["label"]) == ("wrong.jpg", "90")
    assert float(first["looks_like"]) < 30


def test_a_few_labels_carry_another_model_over(model_path):
    new = simulated(4, 12)
    few = [s for s in new if s.cells["label"][0].isdigit() and float(s.cells["label"]) < 60][:5]
    errors = [
        TASK.score(new, [backbone.load(model, None)(s.read_frames()) for s in new])
        for model in (fit(few, None, start_from=read_model(model_path)), fit(few))
    ]
    assert errors[0]["mean_error_points"] < min(6, errors[1]["mean_error_points"] / 2)


def test_only_a_like_model_can_be_started_from(model_path, taught):
    model = read_model(model_path)
    with pytest.raises(InputError, match="is a size model"):
        fit(taught, start_from=replace(model, task="size"))
    with pytest.raises(InputError, match="leave --backbone out"):
        fit(taught, "mobilenetv2", start_from=model)


def test_a_model_of_the_first_release_measures_and_can_be_started_from(model_path, taught):
    model = read_model(model_path)
    names = model.arrays.keys() - {"head", "ladder", "steepness", "reach"}
    names -= {"known_patches", "patch_limit", "trial_clusters", "gaps", "trusted_levels"}
    head = np.zeros((17, 4), np.float32)
    head[-1, 0] = 42
    old = replace(model, arrays={"head": head, **{name: model.arrays[name] for name in names}})
    found = backbone.load(old, FillOptions())(taught[0].read_frames())
    assert (found.status, found.values["level_pct"]) == ("ok", 42)
    assert fit(taught, start_from=old).accuracy["mean_error_points"] < 10


def test_a_model_without_a_head_is_refused(model_path):
    with pytest.raises(InputError, match=r"bins@.*train it again"):
        backbone.load(replace(read_model(model_path), arrays={}), FillOptions())


def test_measuring_imports_nothing_heavy(model_path):
    modules = subprocess.check_output(
        [sys.executable, "-c", MEASURE, model_path], text=True
    ).split()
    assert not {"numba", "scipy", "sklearn", "ai_edge_quantizer", "huggingface_hub"} & set(modules)


@pytest.mark.parametrize("name", ["dinov2-small", "mobilenetv2"])
def test_real_photos_on_a_pretrained_backbone(name, public_photos, tmp_path, monkeypatch):
    # The hub's client reads this variable too, once: its downloads stay where they were.
    importlib.import_module("huggingface_hub.constants")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    try:
        find_backbone(name)
    except PerchError as error:
        if "cannot fetch" not in str(error):
            raise
        pytest.skip(str(error))
    write_model(
        fit(read_dataset(public_photos / "fill/water-glass")[::2], name), tmp_path / "m.perch"
    )
    model = read_model(tmp_path / "m.perch")
    verify_model(model)
    assert model.accuracy["mean_error_points"] < 12
    measure = backbone.load(model, FillOptions())
    strangers = read_dataset(public_photos / "fill/turntable-bins")[:3]
    assert {measure(sample.read_frames()).reason for sample in strangers} == {"unfamiliar"}
    glass = read_dataset(public_photos / "fill/water-glass")[7].read_frames()[MAIN].rgb8().copy()
    assert measure({MAIN: Frame(glass)}).status == "ok"
    glass[200:380, 300:520] = strangers[0].read_frames()[MAIN].rgb8()[100:280, 150:370]
    assert measure({MAIN: Frame(glass)}).status == "uncertain"

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.errors import InputError
from edge.inference.model_file import write_model
from edge.optics.frame import Frame
from edge.simulation.panels import Panels, save_set
from edge.tasks.defect import TASK, DefectOptions, spectral
from edge.tasks.instrument import load_instrument
from edge.tasks.protocol import FitOptions
from edge.tasks.registry import find_method
from tests.rigs.device import stored, write_config
from tests.rigs.panels import SMALL, frames_of, panel_samples

OPTIONS = FitOptions(DefectOptions())


@pytest.fixture(scope="module")
def model():
    return spectral.fit(panel_samples(["ok"] * 20 + ["stain"] * 4), OPTIONS)


@pytest.mark.parametrize(("truth", "label"), [("stain", "stain"), ("paper_scrap", "unknown")])
def test_foreign_matter_is_outlined_and_named_if_it_was_taught(model, truth, label):
    panel = Panels(1, SMALL).panel(0, truth)
    values = spectral.load(model, None)(frames_of(panel, mm_per_px=0.5)).values
    (box,) = values["boxes"]
    assert values["label"] == box["label"] == label
    found = [box[key] for key in ("x", "y", "width", "height")]
    assert found == pytest.approx(cv2.boundingRect(panel.mask), abs=3)
    assert values["area_mm2"] == pytest.approx(panel.mask.sum() / 4, rel=0.3)


def test_normal_material_passes(model):
    measure = spectral.load(model, None)
    found = [measure(sample.read_frames()) for sample in panel_samples(["ok"] * 10, seed=1)]
    assert [each.values["label"] for each in found] == ["ok"] * 10


@pytest.mark.parametrize(
    ("thermal", "reason"),
    [
        (None, "no_frame"),
        (np.eye(96, dtype=np.uint8), "unaligned"),
        (np.zeros(SMALL[::-1], np.uint8), "blank"),
    ],
)
def test_a_missing_unaligned_or_dead_band_gives_no_verdict(model, thermal, reason):
    frames = frames_of(Panels(1, SMALL).panel(0), ("visible", "nir"))
    if thermal is not None:
        frames["thermal"] = Frame(thermal)
    frames = {band: replace(frame, sound=True) for band, frame in frames.items()}
    found = load_instrument(TASK, None, model).measure(frames)
    assert (found.status, found.reason, found.values) == ("invalid", reason, {})


@pytest.mark.parametrize("method", TASK.methods)
def test_training_on_unaligned_bands_names_the_row(method):
    first, *rest = panel_samples(["ok", "stain"] * 4)
    frames = {**first.read_frames(), "nir": Frame(np.eye(96, dtype=np.uint8))}
    with pytest.raises(InputError, match=r"panel 0: visible is 256x192, nir is 96x96.*aligned"):
        find_method(TASK, method).fit([replace(first, read_frames=lambda: frames), *rest], OPTIONS)


def test_the_commands_train_and_evaluate_on_three_bands(perch, tmp_path):
    for seed, name in enumerate(("taught", "later")):
        save_set(Panels(seed, SMALL), ["ok"] * 8 + ["stain"] * 4, tmp_path / name)
    trained = perch(
        "train", "defect", "taught", "--out", "m.perch", "--method", "spectral", cwd=tmp_path
    )
    assert trained.returncode == 0, trained.stderr
    result = json.loads(perch("evaluate", "m.perch", "later", "--json", cwd=tmp_path).stdout)
    assert result["refused"] == 0
    assert result["metrics"]["box_hit_rate"] == result["metrics"]["roc_auc"] == 1


def test_the_daemon_gives_verdicts_with_evidence_and_raises_the_rate_alarm(perch, model, tmp_path):
    write_model(model, tmp_path / "m.perch")
    labels = ["ok", "ok", "stain", "stain", "stain"]
    for number, label in enumerate(labels):
        for band, pixels in Panels(1, SMALL).panel(number, label).bands.items():
            (tmp_path / band).mkdir(exist_ok=True)
            cv2.imwrite(
                str(tmp_path / band / f"{number}.png"),
                pixels[..., ::-1] if pixels.ndim == 3 else pixels,
            )
    cameras = ", ".join(f"{band}: {{driver: folder, path: {band}}}" for band in model.bands)
    keys = "task: defect, model: m.perch, every: 100ms, rate_window: 2, max_defect_rate_pct: 50"
    config = write_config(
        tmp_path, {"press": keys}, camera=f"{{driver: rig, cameras: {{{cameras}}}}}"
    )
    result = perch("run", "--config", config, "--cycles", 5)
    assert result.returncode == 0, result.stderr
    readings = stored(tmp_path, kind="reading")
    assert [reading["values"]["label"] for reading in readings] == labels
    assert [reading["values"]["defect_rate_pct"] for reading in readings] == [None, 0, 50, 100, 100]
    assert len(stored(tmp_path, event="defect_rate")) == 1
    photos = [cv2.imread(str(path)) for path in (tmp_path / "data").rglob("*.jpg")]
    assert any((photo[..., 2].astype(int) - photo[..., 1] > 150).any() for photo in photos)

from dataclasses import replace

import numpy as np
import pytest

from edge.errors import InputError
from edge.inference.backbones.catalogue import BackboneGraph
from edge.inference.model_file import read_model, write_model
from edge.optics.frame import Frame
from edge.simulation.panels import FLAWS, Panels
from edge.tasks.defect import TASK, DefectOptions, backbone
from edge.tasks.protocol import FitOptions
from tests.rigs.panels import LESSONS, SMALL, frames_of, panel_samples, shade_graph

UNSEEN = ["ok"] * 10 + list(FLAWS) * 3


def fit(samples, **flags):
    source = BackboneGraph("shades", shade_graph())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backbone, "find_backbone", lambda *_, **__: source)
        patch.setattr(backbone, "FittingBackbone", backbone.Backbone)
        return backbone.fit(samples, FitOptions(DefectOptions(), **flags))


def try_on(model, labels):
    samples = panel_samples(labels, seed=1, bands=model.bands)
    measure = backbone.load(model, None)
    found = [measure(sample.read_frames()) for sample in samples]
    assert {each.status for each in found} == {"ok"}
    return TASK.score(samples, found)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    tables = {}
    path = tmp_path_factory.mktemp("defect") / "panels.perch"
    write_model(fit(panel_samples(LESSONS), show_table=tables.__setitem__), path)
    return read_model(path), *tables.values()


def test_masks_teach_it_to_find_and_name_defects(trained):
    metrics = try_on(trained[0], UNSEEN)
    assert metrics["balanced_accuracy"] >= 0.85
    assert metrics["box_hit_rate"] >= 0.9


def test_the_table_shows_that_the_visible_band_alone_misses_defects(trained):
    rows = {(row["bands"], row["fusion"]): row for row in trained[1]}
    assert len(rows) == 8
    (chosen,) = [row for row in rows.values() if row["chosen"]]
    assert chosen["bands"] == "visible+nir+thermal"
    assert chosen["balanced_accuracy"] > rows["visible", None]["balanced_accuracy"] + 0.1


def test_area_follows_the_scale_and_two_defects_get_two_boxes(trained):
    measure = backbone.load(trained[0], None)
    panel = Panels(1, SMALL).panel(3, "paper_displacement")
    assert measure(frames_of(panel)).values["area_mm2"] is None
    area = measure(frames_of(panel, mm_per_px=2)).values["area_mm2"]
    assert area == pytest.approx(4 * panel.mask.sum(), rel=0.6)
    panel.bands["visible"][90:106, 120:136] //= 3
    panel.bands["nir"][90:106, 120:136] //= 2
    assert len(measure(frames_of(panel)).values["boxes"]) == 2


def test_a_small_defect_is_not_overstated(trained):
    panel = Panels(1, SMALL).panel(3, "ok")
    for band in ("visible", "nir"):
        panel.bands[band][90:96, 120:126] //= 3
    found = backbone.load(trained[0], None)(frames_of(panel, mm_per_px=1))
    assert found.values["area_mm2"] == pytest.approx(36, rel=0.3)


def test_an_early_model_with_no_typical_looks_still_names_defects(trained):
    arrays = {
        k: v for k, v in trained[0].arrays.items() if not k.startswith(("typical.", "reach."))
    }
    # Its spotter has no column for `ok`.
    arrays |= {k: v[..., 1:] for k, v in arrays.items() if k.startswith("spotter.")}
    assert try_on(replace(trained[0], arrays=arrays), FLAWS)["accuracy"] >= 0.8


def test_labels_alone_teach_it_too():
    metrics = try_on(fit(panel_samples(LESSONS, masks=False)), UNSEEN)
    assert metrics["balanced_accuracy"] >= 0.8
    assert metrics["box_hit_rate"] >= 0.8


def test_early_fusion_sees_what_only_one_band_shows():
    model = fit(panel_samples(["ok", "bubble"] * 6, bands=("visible", "thermal")), fusion="early")
    assert model.parameters["fusion"] == "early"
    assert try_on(model, ["ok", "bubble"] * 5)["accuracy"] >= 0.9


def test_from_sound_panels_alone_every_defect_is_unknown():
    metrics = try_on(fit(panel_samples(["ok"] * 12, bands=("nir",))), ["ok"] * 8 + ["stain"] * 8)
    assert metrics["roc_auc"] == metrics["detection_rate"] == 1
    assert metrics["unknown_rate"] == 0.5


def test_a_kind_never_taught_is_unknown():
    model = fit(panel_samples(["ok"] * 8 + ["stain"] * 6, bands=("nir",)))
    assert try_on(model, ["paper_scrap"] * 5)["unknown_rate"] == 1
    assert try_on(model, ["stain"] * 5)["accuracy"] == 1


def test_the_surface_beside_masks_stands_in_for_sound_panels():
    model = fit(panel_samples(["stain", "paper_scrap"] * 5, bands=("nir",)))
    assert try_on(model, ["ok", "stain", "paper_scrap"] * 4)["accuracy"] >= 0.9


def test_surfaces_with_no_sound_class_are_named_whole_and_strangers_are_unknown():
    def surface(tint, seed):
        noise = np.random.default_rng(seed).normal(0, 25, (64, 64, 3))
        return {"main": Frame((noise + tint).clip(0, 255).astype(np.uint8))}

    tints = {"rust": (150, 100, 80), "scale": (90, 100, 140)}
    samples = [
        replace(sample, read_frames=lambda n=n, s=sample: surface(tints[s.cells["label"]], n))
        for n, sample in enumerate(panel_samples(["ok"] * 12, masks=False, bands=("main",)))
        for sample in [replace(sample, cells={"label": list(tints)[n % 2]})]
    ]
    measure = backbone.load(fit(samples), None)
    values = measure(surface(tints["rust"], 99)).values
    assert (values["label"], values["anomaly_score"]) == ("rust", None)
    assert measure(surface((60, 170, 60), 99)).values["label"] == "unknown"


def test_one_group_gives_a_model_but_no_accuracy():
    samples = panel_samples(["ok"] * 5, bands=("nir",))
    assert fit([replace(sample, group="monday") for sample in samples]).accuracy == {}


@pytest.mark.parametrize(
    ("labels", "change", "message"),
    [
        (["ok", "stain", "stain", "stain"], {}, "at least 4 samples"),
        (["stain"] * 4, {}, "every sample is labelled 'stain'"),
        (["ok"] * 4, {"cells": {}}, "panel 0: has no label"),
        (["ok"] * 4, {"read_mask": lambda: np.ones((9, 9))}, "panel 0: the mask is 9x9"),
    ],
)
def test_a_set_that_cannot_teach_is_refused(labels, change, message):
    first, *rest = panel_samples(labels)
    with pytest.raises(InputError, match=message):
        fit([replace(first, **change), *rest])

from dataclasses import replace

import cv2
import numpy as np
import pytest
from sklearn.svm import SVC

from edge.errors import InputError
from edge.inference.model_file import read_model, write_model
from edge.optics.frame import Frame
from edge.tasks.defect import DefectOptions, bow_svm, elbp_svm
from edge.tasks.defect.augmentation import augmented
from edge.tasks.defect.svm import fit_svm
from edge.tasks.protocol import FitOptions
from edge.tasks.sample import Sample

BLURS = {"ok": (1.2, 1.2), "streaks": (1.2, 5)}


def texture(label, seed):
    """Only the second band shows the streaks."""
    noise = np.random.default_rng(seed).normal(size=(2, 64, 64))
    blurred = (
        cv2.GaussianBlur(n, (0, 0), b[0], sigmaY=b[1])
        for n, b in zip(noise, (BLURS["ok"], BLURS[label]), strict=True)
    )
    return {
        band: Frame((128 + 30 * each / each.std()).clip(0, 255).astype(np.uint8))
        for band, each in zip(("red", "nir"), blurred, strict=True)
    }


def samples():
    return [
        Sample("", "", ("red", "nir"), {"label": label}, None, lambda a=(label, n): texture(*a))
        for n, label in enumerate(list(BLURS) * 8)
    ]


@pytest.mark.parametrize("method", [elbp_svm, bow_svm])
def test_a_saved_model_names_new_textures_and_the_table_finds_the_useful_band(method, tmp_path):
    tables = {}
    options = FitOptions(DefectOptions(), fusion="late", show_table=tables.__setitem__)
    write_model(method.fit(samples(), options), tmp_path / "m.perch")
    measure = method.load(read_model(tmp_path / "m.perch"), None)
    labels = list(BLURS) * 5
    found = [measure(texture(label, 100 + n)) for n, label in enumerate(labels)]
    assert [each.values["label"] for each in found] == labels
    assert {each.status for each in found} == {"ok"}
    ((red, nir, late, early),) = tables.values()
    assert nir["accuracy"] > red["accuracy"] + 0.2
    assert (late["chosen"], early["chosen"]) == (True, False)


def test_one_label_is_refused():
    sound = [replace(sample, cells={"label": "ok"}) for sample in samples()]
    with pytest.raises(InputError, match="two or more labels"):
        elbp_svm.fit(sound, FitOptions(DefectOptions()))


def test_the_arrays_score_as_scikit_learn_does():
    features = np.random.default_rng(0).normal(size=(60, 5))
    kinds = features[:, :3].argmax(axis=1)
    svm = fit_svm(features[:40], kinds[:40], 3, c=4, sigma=2)
    scaled = (features - svm.centre) * svm.scale
    peer = SVC(C=4, gamma=1 / 8, class_weight="balanced").fit(scaled[:40], kinds[:40] == 1)
    expected = peer.decision_function(scaled[40:])
    np.testing.assert_allclose(svm.scores(features[40:])[:, 1], expected, atol=5e-3)


def test_augmentation_is_tenfold_and_keeps_the_original():
    grey = texture("ok", 0)["red"].pixels
    copies = list(augmented(grey, seed=0))
    assert copies[0] is grey
    assert len({copy.tobytes() for copy in copies}) == len(copies) == 10

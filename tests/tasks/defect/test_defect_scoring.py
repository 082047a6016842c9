from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from edge.tasks.defect.labels import even_folds, read_label, read_lessons
from edge.tasks.defect.scoring import is_hit, roc_area, score_labels
from edge.tasks.sample import Sample


def labelled(*labels):
    return [Sample("", "", ("main",), {"label": label}, None, dict) for label in labels]


@pytest.mark.parametrize("word", ["OK", " Good ", "free", "no defect", "defect-free", "Normal"])
def test_the_usual_words_for_a_sound_surface(word):
    assert read_label(*labelled(word)) == "ok"


def test_letter_case_makes_no_new_kind():
    assert read_lessons(labelled("Crack", "good", "crack")) == (("ok", "Crack"), [1, 0, 1])


def test_folds_share_out_kinds_that_alternate_and_keep_groups_whole():
    samples = [replace(s, group=str(n % 4)) for n, s in enumerate(labelled(*"abababab"))]
    folds = even_folds(samples, [0, 1] * 4, most=2)
    assert [np.flatnonzero(fold).tolist() for fold in folds] == [[0, 1, 4, 5], [2, 3, 6, 7]]


def test_metrics():
    metrics = score_labels(
        ["ok", "ok", "ok", "dent"], ["ok", "ok", "unknown", "dent"], [0, 0, 0.9, 0.8]
    )
    assert metrics == pytest.approx(
        {
            "accuracy": 3 / 4,
            "balanced_accuracy": 5 / 6,
            "unknown_rate": 1 / 4,
            "false_alarm_rate": 1 / 3,
            "detection_rate": 1,
            "roc_auc": 2 / 3,
        },
        abs=1e-4,
    )


def test_the_roc_area_counts_ties_as_scikit_learn_does():
    defective, scores = np.random.default_rng(0).integers(0, [[2], [5]], (2, 80))
    assert roc_area(defective > 0, scores) == pytest.approx(roc_auc_score(defective, scores))


def test_a_box_round_everything_or_beside_the_defect_is_no_hit():
    mask = np.zeros((100, 100), bool)
    mask[10:14, 60:64] = True
    assert is_hit({"x": 55, "y": 5, "width": 15, "height": 15}, mask)
    assert not is_hit({"x": 5, "y": 55, "width": 15, "height": 15}, mask)
    assert not is_hit({"x": 0, "y": 0, "width": 100, "height": 100}, mask)

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from edge.optics.frame import MAIN, Frame
from edge.tasks.fill import TASK
from edge.tasks.instrument import Instrument
from edge.tasks.protocol import Comparison, Measurement
from edge.tasks.sample import Sample
from edge.training.evaluation import Evaluation
from edge.training.report import class_tables, miss_table, render_report

FRAMES = {MAIN: Frame(np.zeros((600, 900), np.uint8))}


def report(task, *rows):
    samples = [
        Sample(file, file, (MAIN,), {"label": label}, None, FRAMES.copy) for file, label, _ in rows
    ]
    found = [
        Measurement("ok", {"level_pct": level}) if level else Measurement("invalid", reason="dark")
        for *_, level in rows
    ]
    instrument = Instrument(task, "backbone", None, lambda frames: found[0])
    return render_report(instrument, Evaluation(samples, found, {"error": 1.5}), "<b>set")


def test_scores_agree_with_scikit_learn():
    truths, founds = np.random.default_rng(0).choice(list("abc"), (2, 50)).tolist()
    founds[0] = "d"
    tables = class_tables([Comparison(*pair, 0) for pair in zip(truths, founds, strict=True)], "cb")
    assert tables["names"] == list("cbad")
    for average, ours in ((None, np.transpose(tables["scores"])), ("weighted", tables["weighted"])):
        theirs = precision_recall_fscore_support(
            truths, founds, labels=tables["names"], average=average, zero_division=0
        )
        np.testing.assert_allclose(ours, theirs[:3])


def test_misses_are_counted_by_steps_or_in_bands():
    assert miss_table([0, 0, 2]) == {"0": 2, "1": 0, "2": 1}
    bands = miss_table([0.01, 3.5, 4, 50])
    assert (bands["2 to 5"], bands["50 to 100"], sum(bands.values())) == (2, 1, 4)


def test_the_worst_come_first_and_text_stays_text():
    page = report(
        TASK, ("near", "35", 45), ("right", "0-40", 5), ('"><script>', "35", 95), ("x", "5", None)
    )
    assert re.findall('alt="(.*?)"', page) == ["&#34;&gt;&lt;script&gt;", "near"]
    assert "<script" not in page
    assert "<b>set" not in page
    assert "invalid (dark)" in page
    assert set(re.findall('(?:src|href)="(.{5})', page)) == {"data:"}


@pytest.mark.parametrize(
    ("change", "headings"),
    [
        ({}, ["Metrics", "Confusion", "Precision", "How", "The"]),
        ({"miss_unit": None}, ["Metrics", "Confusion", "Precision", "The"]),
        ({"has_classes": False}, ["Metrics", "How", "The"]),
        ({"compare": None}, ["Metrics"]),
    ],
)
def test_a_task_gets_the_tables_that_suit_it(change, headings):
    assert re.findall(r"<h2>(\w+)", report(replace(TASK, **change), ("a", "35", 55))) == headings


def test_a_size_is_shown_beside_its_true_size_and_not_its_name():
    task = replace(TASK, has_classes=False, compare=lambda *_: Comparison("2 mm", "3 mm", 50))
    assert "Labelled <b>2 mm</b>" in report(task, ("a", "sample A", 55))

from dataclasses import astuple

import pytest

from edge.errors import InputError
from edge.tasks.fill import TASK, FillOptions
from edge.tasks.fill.lessons import read_lessons
from edge.tasks.fill.levels import CLASSES, Span, level_class, read_label
from edge.tasks.protocol import Measurement
from edge.tasks.sample import Sample


def labelled(label):
    cells = {"label": label} if label else {}
    return Sample("a.jpg", "labels.csv, line 7", ("main",), cells, None, dict)


def score(*pairs):
    measurements = [Measurement("ok", {"level_pct": level}) for _, level in pairs]
    return TASK.score([labelled(label) for label, _ in pairs], measurements)


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("35", Span(35, 35)),
        (" 35 % ", Span(35, 35)),
        ("7,5", Span(7.5, 7.5)),
        ("31-40", Span(31, 40)),
        ("31% \N{EN DASH} 40%", Span(31, 40)),
        ("Overfilled", Span(101, 110)),
        ("31 to 40", Span(31, 40)),
        ("over-filled", Span(101, 110)),
        ("Empty", Span(0, 0)),
        ("no_bin", None),
        ("No bin", None),
    ],
)
def test_labels_as_people_type_them(text, span):
    assert read_label(labelled(text)) == span


@pytest.mark.parametrize("text", ["", "half", "-5", "120", "40-31", "nan", "1e2"])
def test_a_wrong_label_names_its_line(text):
    with pytest.raises(InputError, match=r"^labels\.csv, line 7: .*; "):
        read_label(labelled(text))


@pytest.mark.parametrize("text", ["10-Jan", "Nov-20", "01. Okt", "1/10/2027"])
def test_a_range_that_a_spreadsheet_made_a_date_of_is_explained(text):
    with pytest.raises(InputError, match=r"line 7: .*write it as 1 to 10"):
        read_label(labelled(text))


@pytest.mark.parametrize("top", ["1", "overfilled"])
def test_fractions_are_not_taught_as_percentages(top):
    with pytest.raises(InputError, match="look like fractions"):
        read_lessons([labelled(text) for text in ("0", "0.25", "0.5", "0.75", top)])


def test_classes_cover_the_scale():
    assert tuple(map(level_class, [0, *range(5, 110, 10), None])) == CLASSES
    assert len(CLASSES) == 13
    edges = {0.4: "0", 0.5: "1-10", 10.4: "1-10", 10.5: "11-20", 100: "91-100", 110: "overfilled"}
    assert {level: level_class(level) for level in edges} == edges


def test_score_counts_points_steps_and_classes():
    metrics = score(("0-40", 38), ("40-60", 38), ("60-80", 70), ("80-100", 50), ("no_bin", None))
    assert metrics["mean_error_points"] == (18 + 12 + 0 + 40) / 4
    assert metrics["mean_error_steps"] == (0 + 1 + 0 + 2) / 4
    assert metrics["within_one_step"] == 3 / 4
    assert metrics["class_accuracy"] == 3 / 5
    assert metrics["presence_accuracy"] == 1


def test_a_percentage_is_right_anywhere_in_its_class():
    assert score(("35", 39), ("35", 41))["class_accuracy"] == 0.5
    assert score(("no_bin", 0)) == {"class_accuracy": 0, "presence_accuracy": 0}


@pytest.mark.parametrize(("given", "levels"), [({}, (80, 70)), ({"nearly_full_pct": "8"}, (8, 4))])
def test_an_emptied_bin_clears_the_alarm(given, levels):
    rule, *_ = TASK.alarms(FillOptions.model_validate(given))
    assert (rule.name, rule.raise_at, rule.clear_below) == ("nearly_full", *levels)


@pytest.mark.parametrize(
    ("label", "level", "expected"),
    [
        ("0-40", 15, ("11-20", "11-20", 0)),
        ("0-40", 55, ("31-40", "51-60", 2)),
        ("60-80", 45, ("61-70", "41-50", 2)),
        ("no_bin", 0, ("no_bin", "0", 12)),
    ],
)
def test_a_miss_counts_classes_from_the_nearest_that_the_label_allows(label, level, expected):
    assert (
        astuple(TASK.compare(labelled(label), Measurement("ok", {"level_pct": level}))) == expected
    )

import pytest

from edge.errors import InputError
from edge.tasks.fill.levels import CLASSES, level_class, read_label
from edge.tasks.sample import Sample
from edge.tasks.size.reference import read_reference
from edge.web.teaching.labels import FILL_LABELS, class_cells, fill_cells, size_cells


def sample(cells):
    return Sample("", "", (), cells, None, dict)


def test_each_level_is_read_as_its_own_class():
    spans = [read_label(sample(fill_cells(label))) for label in FILL_LABELS]
    assert tuple(level_class(span and span.middle) for span in spans) == CLASSES
    with pytest.raises(InputError, match="is no level"):
        fill_cells("half")


def test_a_class_keeps_its_first_spelling():
    assert class_cells("  DEEP   scratch", ["ok", "Deep scratch"]) == {"label": "Deep scratch"}


@pytest.mark.parametrize("name", ["", "  ", "x" * 41, "a\0b"])
def test_a_class_needs_a_name(name):
    with pytest.raises(InputError, match="needs a name"):
        class_cells(name, [])


def test_sieves_are_taken_in_any_order_and_with_either_decimal_sign():
    typed = [("16 mm", "75,5 %"), ("31,5", ""), ("8", "50"), (",063", "1.")]
    cells = size_cells(typed, {"d95": " 30,250 ", "d10": ""})
    assert cells == {"passing_0.063": "1", "passing_8": "50", "passing_16": "75.5", "d95": "30.25"}
    sizes = read_reference(sample(cells), "area").sizes
    assert (sizes[50], sizes[95]) == pytest.approx((8, 30.25))


@pytest.mark.parametrize(
    ("sieves", "sizes", "refusal"),
    [
        ([("8", "")], {"d50": " "}, "at least the d50"),
        ([("8", "60"), ("16", "30")], {}, "not what stayed on it"),
        ([("8", "20"), ("16", "850")], {}, "not grams"),
        ([("8", "0,2"), ("16", "0,9")], {}, "each side of 50"),
        ([("8", "20"), ("8,0", "70")], {}, "stands twice"),
        ([("", "20")], {}, "no sieve beside it"),
        ([("0", "0"), ("8", "70")], {}, "the pan"),
        ([("8", "20 mm")], {}, "a number in %"),
        ([], {"d50": "1.234,5"}, "such as 12.5 or 12,5"),
        ([], {"d50": "-3"}, "a number in mm"),
        ([], {"d50": "nan"}, "a number in mm"),
        ([], {"d50": "0"}, "d50 is 0"),
        ([], {"d50": "12", "d80": "9"}, "swapped"),
    ],
)
def test_wrong_sieve_results_are_refused_with_their_cure(sieves, sizes, refusal):
    with pytest.raises(InputError, match=refusal):
        size_cells(sieves, sizes)

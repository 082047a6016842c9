from dataclasses import replace

import numpy as np
import pytest

from edge.errors import InputError, PerchError
from edge.inference.model_file import read_model, verify_model, write_model
from edge.tasks.fill import FillOptions, finetune
from edge.tasks.fill.lessons import Lessons
from edge.tasks.fill.levels import OVER_THE_RIM, Span
from edge.tasks.protocol import FitOptions
from edge.training.dataset import read_dataset

NO_TORCH = "needs the extra `train`: pip install -e '.[train]'"


def lessons(sizes):
    folds = np.repeat(np.arange(len(sizes)), sizes)
    return Lessons([None] * len(folds), folds, folds, independent=True)


def test_without_torch_one_line_names_the_extra(monkeypatch):
    monkeypatch.setattr(finetune, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"^[^\n]*perch-edge\[train\][^\n]*$"):
        finetune.fit([], FitOptions(FillOptions()))


@pytest.mark.parametrize(
    ("sizes", "parts"), [([10] * 10, [70, 20, 10]), ([1, 50, 2], [50, 2, 1]), ([5] * 3, [5] * 3)]
)
def test_folds_are_split_whole(sizes, parts):
    assert list(map(len, finetune.split(lessons(sizes)))) == parts


def test_two_groups_are_too_few():
    with pytest.raises(InputError, match="3 or more groups"):
        finetune.split(lessons([9, 9]))


def test_a_range_is_spread_over_its_classes():
    labels = Span(0, 0), Span(35, 35), Span(40, 60), OVER_THE_RIM, None
    classes = [np.flatnonzero(finetune.class_shares(label)).tolist() for label in labels]
    assert classes == [[0], [4], [5, 6], [11], [12]]


@pytest.mark.parametrize("name", ["mobilenetv2", "vgg16"])
def test_the_int8_graph_follows_torch(name, public_photos, tmp_path, monkeypatch):
    pytest.importorskip("timm", reason=NO_TORCH)
    from edge.inference.backbones.features import Backbone
    from edge.tasks.fill import recipe

    try:
        _, network = recipe.pretrained(name)
    except PerchError as error:
        pytest.skip(str(error))
    monkeypatch.setattr(recipe, "pretrained", lambda choice: (name, network))
    samples = [
        replace(s, group=None) for s in read_dataset(public_photos / "fill/water-glass")[::3]
    ]
    write_model(finetune.fit(samples, FitOptions(FillOptions(), epochs=1)), tmp_path / "m.perch")
    model = read_model(tmp_path / "m.perch")
    verify_model(model)
    photo = finetune._read(samples[0])
    ours = Backbone(model.graphs["network"]).features(photo).pooled
    assert np.corrcoef(ours, recipe.scores(network, photo[None]).detach()[0])[0, 1] > 0.95
    reading = finetune.load(model, FillOptions())(samples[0].read_frames())
    assert 0 < reading.values["level_pct"] < 100

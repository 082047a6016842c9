import os
import signal
from dataclasses import replace

import pytest

from edge.errors import InputError
from edge.web.teaching.album import Album
from edge.web.teaching.results import MODELS, Result, drop_old_models, newest_result
from edge.web.teaching.shelves import LABELLED
from edge.web.teaching.trainer import Trainer
from edge.web.teaching.verdict import judge
from tests.rigs.broker import wait_until
from tests.rigs.teaching import bar, keep

RESULT = Result("m.perch", 30, ["day-2027-01-02", "day-2027-01-03"], {}, [], [], "")


@pytest.fixture
def held_up(tmp_path):
    """A training that waits for ever for its weights, which are a pipe."""
    for level in range(10, 70, 10):
        Album(tmp_path).label("fill", keep(tmp_path, bar(level), level), {"label": str(level)})
    weights = tmp_path / "weights" / "model.safetensors"
    weights.parent.mkdir()
    os.mkfifo(weights)
    trainer = Trainer()
    trainer.start(tmp_path, "Copper", "fill", [f"--backbone={weights.parent}"])
    process = trainer.running.process
    wait_until(lambda: os.getpriority(os.PRIO_PROCESS, process.pid) == 19, 60)
    yield trainer
    process.kill()


def test_one_runs_at_a_time_and_can_be_cancelled(held_up, tmp_path):
    with pytest.raises(InputError, match="Copper is being trained"):
        held_up.start(tmp_path / "other", "Steel", "fill")
    held_up.cancel(tmp_path / "other")
    assert not held_up.running.cancelled
    held_up.cancel(tmp_path)
    wait_until(lambda: held_up.running is None)
    assert (held_up.failures, newest_result(tmp_path)) == ({}, None)


def test_a_training_that_is_killed_says_so(held_up, tmp_path):
    held_up.running.process.send_signal(signal.SIGKILL)
    wait_until(lambda: held_up.running is None)
    assert "lack of memory" in held_up.failures[tmp_path].message


def test_no_training_outlives_its_caller(held_up):
    held_up.running.process.stdin.close()
    wait_until(lambda: held_up.running is None, 60)


def test_a_damaged_photo_is_named(tmp_path):
    names = [keep(tmp_path, bar(level), level) for level in range(10, 70, 10)]
    for number, name in enumerate(names):
        Album(tmp_path).label("fill", name, {"label": str(10 * number)})
    (tmp_path / LABELLED / f"{names[3]}.main.jpg").write_bytes(b"cut short")
    trainer = Trainer()
    trainer.start(tmp_path, "Copper", "fill", ["--backbone=demo"])
    training = trainer.running
    wait_until(lambda: trainer.running is None, 120)
    assert (training.progress.stage, training.progress.total) != ("Starting", 0)
    assert trainer.failures[tmp_path].photo == names[3]


def test_old_models_go_unless_they_are_needed(tmp_path):
    (tmp_path / MODELS).mkdir()
    paths = [tmp_path / MODELS / f"taught-{number}.perch" for number in range(7)]
    for path in paths:
        path.touch()
    drop_old_models(tmp_path, [paths[1]])
    assert sorted((tmp_path / MODELS).iterdir()) == [paths[1], *paths[3:]]


@pytest.mark.parametrize(
    ("task", "accuracy", "photos", "grade"),
    [
        ("fill", {"mean_error_points": 3}, 30, "good"),
        ("fill", {"mean_error_points": 3}, 6, "fair"),
        ("fill", {"mean_error_points": 3, "presence_accuracy": 0.8}, 30, "poor"),
        ("fill", {}, 30, "unknown"),
        ("size", {"d50_error_pct": 5, "d50_error_pct_if_guessed": 4}, 30, "poor"),
        ("defect", {"balanced_accuracy": 1, "false_alarm_rate": 0}, 30, "fair"),
        ("sort", {"accuracy": 0.93, "wrong_picks": 0}, 30, "fair"),
        ("sort", {"accuracy": 0.93, "wrong_picks": 0.07}, 30, "poor"),
    ],
)
def test_a_grade_is_no_better_than_the_score_shows(task, accuracy, photos, grade):
    assert judge(task, replace(RESULT, accuracy=accuracy, photos=photos)).grade == grade

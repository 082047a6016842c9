import itertools
import time

import cv2
import numpy as np
import pytest

from edge.formats.bundles import deliver, lacking, pack_bundle
from edge.formats.updates import CHUNK_BYTES, Target
from edge.inference import model_file
from edge.tasks.instrument import Instrument
from edge.tasks.protocol import Measurement
from edge.updates import trial
from tests.rigs.broker import wait_until
from tests.rigs.device import pebbles, save_photos, write_config
from tests.rigs.updates import install, over_broker, progress, reaches, send

INSTALLED = [("trial", None), ("probation", None), ("installed", None)]


def break_model(monkeypatch, name, once):
    measure = Instrument.measure

    def faulty(instrument, frames):
        if instrument.model.name.startswith(name) and once():
            raise RuntimeError("a bug")
        return measure(instrument, frames)

    monkeypatch.setattr(Instrument, "measure", faulty)


def test_a_new_head_travels_without_its_backbone_and_is_switched_to(unit, broker):
    unit.label_photos()
    unit.configure(broker=broker).start()
    broker.subscriber.wait_for("status")
    bundle, ask = unit.model("better"), over_broker(broker.subscriber)
    backbone = max(part.length for part in bundle.release.parts if part.name.endswith(".tflite"))
    expected = lacking(bundle, ask)
    assert progress(ask, "bin") == {}
    assert send(bundle, ask) == expected <= sum(map(len, bundle.contents.values())) - backbone
    outcome = reaches(ask, "bin")
    assert outcome["state"] == "installed", outcome
    assert outcome["findings"]["labelled"] > 5
    assert unit.measures_with() == "better"
    assert unit.daemon.settings.stations["bin"].model.read_bytes() == (
        (unit.stock / "better.perch").read_bytes()
    )
    assert unit.outcomes() == INSTALLED
    runs = [name for name, _ in itertools.groupby(r["model"] for r in unit.readings())]
    assert runs[1:] == [outcome["findings"]["model"]]
    assert {reading["status"] for reading in unit.readings()} == {"ok"}
    assert max(len(message.payload) for message in broker.subscriber.messages) < 64_000
    wait_until(
        lambda: broker.subscriber.received("status")[-1]["fleet"]["updates"] == {"bin": outcome}
    )


def test_a_first_model_resumes_after_a_restart_and_can_be_taken_away(unit):
    unit.configure("every: 50ms").start()
    bundle = unit.model("better")
    whole, *_, left = itertools.islice(deliver(bundle, unit.ask), 6)
    unit.stop()
    unit.start()
    assert send(bundle, unit.ask) == left < whole - CHUNK_BYTES
    assert reaches(unit.ask, "bin")["state"] == "installed"
    assert unit.measures_with() == "better"
    nothing = unit.publisher.bundle({}, name="none", task="fill", forced=True)
    assert install(nothing, unit.ask, "bin")["state"] == "installed"
    wait_until(lambda: unit.readings()[-1]["reason"] == "no_model")


@pytest.mark.parametrize("keys", ["every: 50ms, model: old.perch", "every: 50ms"])
def test_always_forty_is_refused_with_no_labels_over_a_bin_near_forty(unit, keys):
    unit.configure(keys).start()
    outcome = install(unit.model("forty"), unit.ask, "bin")
    assert (outcome["state"], outcome["reason"]) == ("refused", "constant")
    assert not any("forty" in str(reading["model"]) for reading in unit.readings())
    wait_until(lambda: not list(unit.folder.glob("data/updates/*/*")))


def test_labelled_photos_refuse_a_worse_model_unless_it_is_a_rollback(unit):
    unit.label_photos()
    unit.configure().start()
    for name in ("forty", "backwards"):
        assert install(unit.model(name), unit.ask, "bin")["reason"] == "worse"
    assert unit.measures_with() == "old"
    assert install(unit.model("backwards", forced=True), unit.ask, "bin")["state"] == "installed"


def test_an_honest_model_replaces_a_wrong_one_and_only_the_previous_is_kept(unit):
    unit.configure().start()
    for name, forced in (("forty", True), ("backwards", True), ("better", False)):
        assert install(unit.model(name, forced=forced), unit.ask, "bin")["state"] == "installed"

    def kept():
        return {path.stem for path in unit.folder.glob("data/updates/models/*/*")}

    wait_until(lambda: kept() == {"backwards", "better"})
    assert lacking(unit.model("backwards"), unit.ask) == 0
    assert (unit.folder / "old.perch").exists()


def test_a_slow_timer_gets_extra_looks_that_are_not_stored(unit, monkeypatch):
    monkeypatch.setattr(trial, "PATIENCE_S", 0.01)
    unit.configure("every: 5min, model: old.perch").start()
    wait_until(unit.readings)
    assert install(unit.model("better"), unit.ask, "bin")["findings"]["frames"] == trial.FRAMES
    wait_until(lambda: [r["model"].split("@")[0] for r in unit.readings()] == ["old", "better"])


def test_a_trial_waits_for_light_survives_a_restart_and_gives_way_to_a_newer_one(unit):
    photo = unit.folder / "frames" / "000.png"
    lit = photo.read_bytes()
    cv2.imwrite(str(photo), np.zeros_like(cv2.imread(str(photo))))
    unit.configure().start()
    for name in ("backwards", "better"):
        send(unit.model(name), unit.ask)
        reaches(unit.ask, "bin", "trial")
    count = len(unit.readings())
    wait_until(lambda: len(unit.readings()) > count + 2 * trial.FRAMES)
    unit.stop()
    assert unit.outcomes() == [("trial", None), ("refused", "superseded"), ("trial", None)]
    photo.write_bytes(lit)
    unit.start()
    assert reaches(unit.ask, "bin")["state"] == "installed"
    assert unit.measures_with() == "better"


def test_a_model_that_fails_on_trial_is_never_used(unit, monkeypatch):
    break_model(monkeypatch, "better", once=lambda: True)
    unit.configure().start()
    assert install(unit.model("better"), unit.ask, "bin")["state"] == "refused"
    assert {reading["status"] for reading in unit.readings()} == {"ok"}


@pytest.mark.parametrize(("keys", "takes_s"), [("every: 50ms", 0.2), ("every: 1s, timeout: 2s", 3)])
def test_a_model_that_is_too_slow_is_never_used(unit, monkeypatch, keys, takes_s):
    """The old one answers at once, however busy the machine is."""
    measure, known = Instrument.measure, {}

    def paced(instrument, frames):
        if instrument.model.name.startswith("better"):
            time.sleep(takes_s)
            return measure(instrument, frames)
        return known.get("old") or known.setdefault("old", measure(instrument, frames))

    monkeypatch.setattr(Instrument, "measure", paced)
    unit.configure(f"{keys}, model: old.perch").start()
    outcome = install(unit.model("better"), unit.ask, "bin")
    assert (outcome["state"], outcome["reason"]) == ("refused", "slow")
    assert unit.measures_with() == "old"


@pytest.mark.parametrize("state", ["probation", "installed"])
def test_a_model_that_fails_after_the_switch_is_undone(unit, monkeypatch, state):
    def switched():
        in_use = unit.daemon.settings.stations["bin"].model.stem == "better"
        return in_use and (state == "probation" or progress(unit.ask, "bin")["state"] == state)

    before = unit.configure().config.read_text()
    unit.start()
    break_model(monkeypatch, "better", once=switched)
    send(unit.model("better"), unit.ask)
    wait_until(lambda: unit.outcomes()[-2:] == [(state, None), ("reverted", "failed")])
    assert unit.measures_with() == "old"
    assert unit.config.read_text() == before


def test_a_network_that_fails_its_check_inputs_is_refused(unit, monkeypatch):
    unit.configure().start()
    monkeypatch.setattr(model_file, "passes", lambda network, check: False)
    assert "gives other results here" in install(unit.model("better"), unit.ask, "bin")["error"]


def test_a_failing_model_can_be_replaced_when_the_old_one_is_damaged(unit, monkeypatch):
    unit.configure().start()
    assert install(unit.model("better"), unit.ask, "bin")["state"] == "installed"
    (unit.folder / "old.perch").write_bytes(b"damaged")
    break_model(monkeypatch, "better", once=lambda: True)
    wait_until(lambda: unit.outcomes()[-1] == ("reverted", "stuck"))
    assert install(unit.model("old"), unit.ask, "bin")["state"] == "installed"


def test_one_release_reaches_each_station_of_its_task_from_a_stick(unit, perch):
    stations = dict.fromkeys(("left", "right"), "task: fill, every: 50ms, model: old.perch")
    stations["parts"] = "task: sort, every: 1h"
    unit.config = write_config(unit.folder, stations, unit.publisher.section)
    unit.start()
    stick = unit.folder / "north.update"
    stick.write_bytes(pack_bundle(unit.model("better", target=Target(tags=("north",)))))
    result = perch("update", stick, "--config", unit.config)
    assert result.returncode == 0, result.stderr
    assert sorted(result.stdout.splitlines()) == [
        f"{name}: better, version 100, is installed" for name in ("left", "right")
    ]
    stick.write_bytes(pack_bundle(unit.model("forty")))
    result = perch("update", stick, "--config", unit.config)
    assert result.returncode == 2
    assert f"{stick}: left: refused: it says 40.0 whatever the picture shows" in result.stderr


def reading(level, confidence, status="ok"):
    return Measurement(status, {"level_pct": level, "confidence": confidence}, "unfamiliar")


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (reading(20, 0.9), None),
        (reading(78, 0.3), None),
        (reading(20, 0.3), "disagrees"),
        (reading(80, 0, "uncertain"), "unsure"),
    ],
)
def test_a_model_may_differ_from_the_old_one_only_if_it_is_sure(new, reason):
    found = None
    try:
        trial.judge([(reading(80, 0.9), new)] * trial.FRAMES)
    except trial.RefusedError as why:
        found = why.reason
    assert found == reason


def test_a_size_model_passes_its_trial(unit, size_model):
    save_photos(unit.folder / "frames", [pebbles()])
    stations = {"belt": "task: size, method: watershed, mm_per_px: 0.5, every: 50ms"}
    unit.config = write_config(unit.folder, stations, unit.publisher.section)
    unit.start()
    assert (
        install(unit.publisher.model(size_model, "size"), unit.ask, "belt")["state"] == "installed"
    )

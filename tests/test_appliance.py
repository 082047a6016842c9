import pytest

from edge.errors import InputError, PerchError
from tests.rigs.console import appliance
from tests.rigs.device import pebbles, save_photos, stored, write_config

BELT = "task: size, method: watershed, mm_per_px: 0.5, every: 1h"
EVERY = ("stations", "belt", "every")


@pytest.fixture
def config(tmp_path):
    save_photos(tmp_path / "frames", [pebbles()])
    return write_config(tmp_path, {"belt": BELT}, "# Ask before changing\n")


def test_a_change_is_applied_and_saved_with_the_comments(config):
    typed = config.read_text()
    config.chmod(0o600)
    with appliance(config) as device:
        device.change_settings({EVERY: "2h"})
        assert device.station("belt").settings.every == 7200
    assert config.read_text() == typed.replace("1h", "2h")
    assert {path.stat().st_mode & 0o777 for path in config.parent.glob("device.yaml*")} == {0o600}


@pytest.mark.parametrize("changes", [{EVERY: "soon"}, {("stations", "belt", "mm_per_px"): None}])
def test_a_refused_change_changes_nothing(config, changes):
    typed = config.read_text()
    with appliance(config) as device:
        station = device.station("belt")
        with pytest.raises(InputError, match=r"stations\.belt"):
            device.change_settings(changes)
        assert device.station("belt") is station
    assert config.read_text() == typed


def test_a_change_that_cannot_be_saved_is_taken_back(config, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    with appliance(config) as device:
        monkeypatch.setattr("edge.settings_file.write_atomically", full)
        with pytest.raises(PerchError, match="No space left"):
            device.change_settings({EVERY: "2h"})
        assert device.station("belt").settings.every == 3600


@pytest.mark.parametrize("old", [None, "every: 1h", "mm_per_px: 0.5,"])
def test_a_broken_file_runs_the_last_good_one_loudly(config, caplog, old):
    with appliance(config):
        typed = config.read_text()
    broken = typed.replace(old, "") if old else ""
    config.write_text(broken)
    with appliance(config) as device:
        assert str(config) in device.health()["settings_problem"]
        assert "RUNNING THE LAST GOOD SETTINGS" in caplog.text
        assert stored(config.parent, event="settings_broken")
        device.change_settings({EVERY: "2h"})
        assert device.health()["settings_problem"] is None
    assert config.read_text() == typed.replace("1h", "2h")
    assert config.with_name("device.yaml.broken").read_text() == broken

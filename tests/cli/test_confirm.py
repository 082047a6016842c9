import json
import time

from tests.rigs.device import pebbles, running_daemon, save_photos, stored, write_config


def test_a_new_region_is_uncertain_until_the_daemon_is_told(perch, tmp_path):
    save_photos(tmp_path / "frames", [pebbles()])
    belt = "task: size, method: watershed, mm_per_px: 1, every: 1h"
    assert (
        perch("run", "--config", write_config(tmp_path, {"belt": belt}), "--cycles", 1).returncode
        == 0
    )
    region = "region: [[10, 10], [300, 10], [300, 230], [10, 230]]"
    config = write_config(tmp_path, {"belt": f"{belt}, {region}"})
    with running_daemon(config):
        deadline = time.monotonic() + 120
        while len(stored(tmp_path, kind="reading")) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        told = perch("tell", "confirm", "--station", "belt", "--config", config, "--json")
        perch("tell", "trigger", "--station", "belt", "--config", config)
    assert json.loads(told.stdout)["bound"] == ["scale"]
    assert [r["reason"] for r in stored(tmp_path, kind="reading")] == [None, "other_view", None]
    assert len(stored(tmp_path, event="confirm")) == 1
    assert "perch tell confirm --station belt" in (tmp_path / "daemon.log").read_text()

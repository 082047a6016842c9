import json

import pytest
from click.testing import CliRunner

from edge.cli import main
from tests.rigs.device import write_config

BELT = "task: size, every: 1s, mm_per_px: 0.5, belt_speed_m_s: 2"
CAMERA = "driver: v4l2, path: /dev/v4l/by-id/usb-camera"


def check(folder, keys, camera):
    config = write_config(folder, {"belt": keys}, camera=f"{{{camera}}}")
    return CliRunner().invoke(main, ["check", "--config", str(config), "--json"])


@pytest.mark.parametrize(
    ("camera", "advice"),
    [
        (f"{CAMERA}, exposure_ms: 0.2", None),
        (f"{CAMERA}, exposure_ms: 1", "over 4.0 px; set 0.25 or less"),
        (CAMERA, "fix that at 0.25 ms"),
        (f"driver: rig, cameras: {{nir: {{{CAMERA}, exposure_ms: 1}}}}", "nir: exposure_ms 1"),
    ],
)
def test_the_longest_exposure_follows_from_speed_and_scale(tmp_path, camera, advice):
    result = json.loads(check(tmp_path, BELT, camera).stdout)
    assert result["longest_exposure_ms"] == {"belt": 0.25}
    warnings = [text for text in result["warnings"] if text.startswith("stations")]
    assert [advice in text for text in warnings] == ([True] if advice else [])


def test_a_missing_calibration_file_is_named_with_its_key(tmp_path):
    result = check(tmp_path, f"{BELT}, lens: gone.yaml", CAMERA)
    assert result.exit_code == 2
    assert "stations.belt.lens" in result.stderr
    assert "gone.yaml: No such file" in result.stderr

import numpy as np

from edge.optics.photos import read_photo
from tests.rigs.broker import wait_until
from tests.rigs.device import running_daemon, save_photos, stored, write_config

BIN = {"bin": "task: fill, every: 1h, region: [[40, 60], [200, 60], [200, 180], [40, 180]]"}


def test_the_region_is_drawn_and_a_failure_is_one_line(perch, tmp_path):
    write_config(tmp_path, BIN)
    failed = perch("snapshot", cwd=tmp_path)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    save_photos(tmp_path / "frames", [np.full((240, 320), 90, np.uint8)])
    assert perch("snapshot", cwd=tmp_path).stdout == "hall.png: 320x240, 8 bits\n"
    pixels = read_photo(tmp_path / "hall.png").pixels
    assert pixels[180, 120].tolist() == [255, 214, 0]
    assert pixels[120, 120].tolist() == [90, 90, 90]


def test_while_the_daemon_runs_its_camera_gives_the_frame_at_full_depth(perch, tmp_path):
    photos = np.random.default_rng(0).integers(0, 2**16, (2, 240, 320), np.uint16)
    save_photos(tmp_path / "frames", photos)
    with running_daemon(write_config(tmp_path, BIN)):
        wait_until(lambda: stored(tmp_path))
        result = perch("snapshot", "hall", "--plain", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert np.array_equal(read_photo(tmp_path / "hall.png").pixels, photos[1])
    assert not list(tmp_path.rglob("*.npz"))

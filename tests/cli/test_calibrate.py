import json
import re

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from edge.cli import main
from edge.config.reader import read_section
from edge.errors import InputError
from edge.optics.calibration import Alignment, Lens
from edge.optics.chessboard import Board
from edge.optics.frame import MAIN, Frame
from edge.optics.lens_fit import fit_lens
from edge.optics.warp import between
from tests.rigs import faults
from tests.rigs.device import save_photos, write_config
from tests.rigs.scenes import board_photo, clutter
from tests.rigs.view import UNTAUGHT, Watcher

SQUARES = np.array([[0, 0], [10, 0], [10, 7], [0, 7]])
SLANTED = between(SQUARES, np.array([[170, 120], [480, 130], [530, 370], [120, 360]]))
LENS = Lens(
    size=(640, 480),
    focal_px=(500, 500),
    centre_px=(320, 240),
    distortion=(-0.25, 0.06, 0, 0, 0),
    rms_px=0,
    views_used=0,
)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def calibrate(*arguments):
    result = run("calibrate", *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def save(path, pixels):
    cv2.imwrite(str(path), pixels)
    return path


def through_the_lens(ideal):
    seen = np.indices((480, 640))[::-1].reshape(2, -1).T.astype(np.float32)
    matrix = LENS.matrix(LENS.size)
    source = cv2.undistortPoints(seen[:, None], matrix, np.array(LENS.distortion), P=matrix)
    return cv2.remap(ideal, source.reshape(480, 640, 2), None, cv2.INTER_LINEAR)


@pytest.mark.parametrize(
    ("name", "board", "views"), [("visible", "9x6", 13), ("thermal", "4x6", 20)]
)
def test_the_lens_of_the_public_boards(public_photos, tmp_path, name, board, views):
    folder, out = public_photos / "optics" / f"chessboard-{name}", tmp_path / "lens.yaml"
    result = calibrate("lens", folder, "--board", board, "--square-mm", 25, "--out", out)
    assert result["rms_px"] <= 0.3
    assert result["views_used"] >= views
    assert read_section(out, Lens).distortion[0] < -0.2


def test_lens_scale_and_perspective_give_true_squares(tmp_path):
    photo = through_the_lens(board_photo(SLANTED))
    LENS.save(tmp_path / "lens.yaml")
    flags = "--board", "9x6", "--square-mm", 20, "--out", tmp_path / "scale.yaml"
    calibrate("scale", save(tmp_path / "board.png", photo), *flags)
    region = [[110, 90], [540, 100], [620, 420], [30, 410]]
    frame = (
        Watcher(tmp_path, lens="lens.yaml", scale="scale.yaml", region=region)
        .see(photo)
        .frames[MAIN]
    )
    corners = Board(9, 6).find(frame).reshape(6, 9, 2) * frame.mm_per_px
    for axis in (0, 1):
        assert np.linalg.norm(np.diff(corners, axis=axis), axis=2) == pytest.approx(20, abs=0.2)


def test_a_known_length_gives_a_scale_that_is_bound_to_its_frame_size(tmp_path):
    flags = "--from", "10,20", "--to", "310,20", "--length-mm", 150, "--out", tmp_path / "s.yaml"
    assert calibrate("scale", save(tmp_path / "a.png", clutter()), *flags)["mm_per_px"] == 0.5
    watcher = Watcher(tmp_path, scale="s.yaml")
    assert watcher.see(clutter()).frames[MAIN].mm_per_px == pytest.approx(0.5)
    halved = watcher.see(cv2.pyrDown(clutter()))
    assert (halved.reason, halved.frames[MAIN].mm_per_px) == ("other_view", pytest.approx(1))


@pytest.mark.parametrize("board", [(), ("--board", "9x6")])
def test_a_small_thermal_band_is_aligned_at_full_depth(tmp_path, board):
    visible = board_photo(SLANTED) if board else Frame(clutter(0, (480, 640))).grey()
    heat = 7000 + 3 * (255 - visible.astype(np.uint16))
    thermal = cv2.resize(
        faults.knock(heat, 0.03, -0.02, 5), (320, 240), interpolation=cv2.INTER_AREA
    )
    photos = save(tmp_path / "v.png", visible), save(tmp_path / "t.png", thermal)
    calibrate("bands", *photos, *board, "--out", tmp_path / "lwir.yaml")
    region = [[100, 100], [540, 100], [540, 380], [100, 380]]
    view = Watcher(tmp_path, align={"lwir": "lwir.yaml"}, region=region).view
    sight = view.look({"lwir": Frame(thermal), "visible": Frame(visible)}, UNTAUGHT)
    aligned = sight.frames["lwir"].pixels
    assert (sight.status, aligned.dtype) == ("ok", np.uint16)
    errors = {
        (x, y): cv2.absdiff(aligned, heat[100 + y : 380 + y, 100 + x : 540 + x]).mean()
        for x in (-1, 0, 1)
        for y in (-1, 0, 1)
    }
    assert min(errors, key=errors.get) == (0, 0)
    assert errors[0, 0] < 20


def test_several_scenes_even_out_their_parallax(tmp_path):
    visible, thermal, out = tmp_path / "visible", tmp_path / "thermal", tmp_path / "lwir.yaml"
    scenes = [clutter(seed) for seed in range(4)]
    save_photos(visible, scenes)
    shifted = [
        np.roll(255 - scene, x, axis=1) for scene, x in zip(scenes, (7, 10, 12), strict=False)
    ]
    save_photos(thermal, [*shifted, clutter(9)])
    assert calibrate("bands", visible, thermal, "--out", out)["pairs_used"] == 3
    here, there = np.hsplit(np.array(read_section(out, Alignment).points), 2)
    assert np.abs(there - here - (10, 0)).max() < 0.5
    save_photos(thermal, [np.roll(scene, 15 * n, axis=1) for n, scene in enumerate(scenes)])
    assert "disagree" in run("calibrate", "bands", visible, thermal, "--out", out).stderr


def test_a_bent_board_gives_no_lens():
    board, random = Board(9, 6, 25), np.random.default_rng(0)
    matrix, flat = (
        LENS.matrix(LENS.size),
        np.pad(board.corners_mm, ((0, 0), (0, 1))) - (100.0, 60, 0),
    )

    def views(sag_mm):
        for number in range(8):
            bent = flat + np.outer(np.cos(flat[:, 0] / 30), (0, 0, sag_mm))
            turn, place = random.uniform(-0.5, 0.5, 3), np.array([0, 0, 350.0])
            yield str(number), cv2.projectPoints(bent, turn, place, matrix, None)[0][:, 0]

    assert fit_lens(dict(views(0)), board, LENS.size)[0].focal_px == pytest.approx((500, 500), 0.01)
    with pytest.raises(InputError, match="flat board"):
        fit_lens(dict(views(6)), board, LENS.size)


def test_the_printed_target_is_true_to_size(tmp_path):
    assert calibrate("target", "--out", tmp_path / "board.pdf")["paper"] == "A4"
    box = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", (tmp_path / "board.pdf").read_bytes())
    assert [float(points) / 72 * 25.4 for points in box.groups()] == pytest.approx([297, 210])
    page = Board(9, 6, 25).page()[0]
    corners = Board(9, 6).find(Frame(np.array(page.convert("L")))).reshape(6, 9, 2)
    assert np.linalg.norm(corners[0, -1] - corners[0, 0]) * 297 / page.width == pytest.approx(
        200, abs=0.2
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lens . --board nine --square-mm 25 --out l.yaml", "such as 9x6"),
        ("lens . --board 9x6 --square-mm 0 --out l.yaml", "--square-mm"),
        ("lens boards --board 10x7 --square-mm 25 --out l.yaml", "inner corners"),
        ("lens boards --board 9x6 --square-mm 25 --out l.yaml", "tilt it"),
        ("lens boards --board 9x6 --square-mm 25 --out device.yaml", "no calibration"),
        ("scale boards/0.png --board 8x6 --square-mm 25 --out l.yaml", "no board of 8x6"),
        ("scale a.png --out l.yaml", "either"),
        ("scale a.png --from 1,1 --to 900,1 --length-mm 5 --out l.yaml", "inside"),
        ("bands a.png b.png --out l.yaml", "too few edges"),
        ("bands boards b.png --out l.yaml", "each scene in both bands"),
        ("target --square-mm 500 --out l.pdf", "does not fit"),
    ],
)
def test_wrong_input_gets_a_cure_and_writes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "boards").mkdir()
    for number in range(3):
        save(f"boards/{number}.png", faults.knock(board_photo(SLANTED), number / 50))
    save("a.png", clutter(1))
    save("b.png", clutter(2))
    write_config(tmp_path, {})
    result = run("calibrate", *arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(tmp_path.glob("l.*"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 2", "line 2: format: .*upgrade"),
        ("kind: lens", "kind: scale", "line 1: kind"),
        ("[500.0,", "[wide,", "line 4: focal_px"),
    ],
)
def test_a_wrong_calibration_file_is_refused_by_its_line(tmp_path, old, new, message):
    path = tmp_path / "lens.yaml"
    LENS.save(path)
    assert read_section(path, Lens) == LENS
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_section(path, Lens)

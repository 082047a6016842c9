import json
from html import unescape

import cv2
import numpy as np
import pytest
import simplejpeg

from edge.console.aid import assess
from edge.console.viewfinder import for_screen
from edge.optics.frame import Frame
from tests.rigs.broker import free_port
from tests.rigs.console import BIN, FOLDER_CAMERA, submit
from tests.rigs.device import pebbles, save_photos

SECRET = "s3cr/t@word"


def which_photo(jpeg):
    seen = simplejpeg.decode_jpeg(jpeg, "GRAY")[..., 0]
    return int(np.argmin([cv2.absdiff(seen, pebbles(seed)).mean() for seed in range(4)]))


def test_the_live_view_uses_up_none_of_a_folders_photos(start):
    device, client = start(FOLDER_CAMERA + BIN)
    for cameras in (
        None,
        {"driver": "rig", "cameras": {"top": {"driver": "folder", "path": "data/frames"}}},
    ):
        if cameras:
            device.change_settings({("cameras", "hall"): cameras})
        watched, measured = [], []
        for _ in range(4):
            watched += [which_photo(client.get("/cameras/hall/frame").content) for _ in range(2)]
            seq = device.obey({"command": "trigger", "station": "bin"})["record"]["seq"]
            measured.append(which_photo(client.get(f"/records/{seq}/photo").content))
        assert measured == [0, 1, 2, 3]
        assert watched == [0, 0, 0, 0, 1, 1, 2, 2]


def test_a_station_never_gets_a_frame_that_was_taken_for_the_live_view(start):
    device, client = start("cameras:\n  hall: {driver: simulated, scene: parts}\n" + BIN)
    facts = json.loads(client.get("/cameras/hall/frame?band=left&x=1").headers["perch-frame"])
    assert (facts["size"], facts["bands"][1]) == ([320, 240], "left")
    watched_ns = device.feed("hall").newest.taken_ns
    client.post("/stations/bin/tell/trigger")
    assert device.station("bin").last_seen[1].taken_ns > watched_ns


def test_the_aid_follows_focus_and_light_apart():
    def judged(pixels):
        return assess(Frame(pixels), Frame(pixels))

    sharp = pebbles()
    blurred = [judged(cv2.GaussianBlur(sharp, (0, 0), sigma)) for sigma in (0.3, 1, 2, 6)]
    scores = [each["sharpness"] for each in blurred]
    assert scores == sorted(set(scores), reverse=True)
    assert judged(sharp // 2)["sharpness"] == pytest.approx(judged(sharp)["sharpness"], rel=0.03)
    assert judged(sharp)["tone"] == "ok"
    assert "focus ring" in blurred[-1]["advice"]
    assert "Too dark" in judged(sharp // 12)["advice"]
    assert judged(cv2.add(sharp, 80))["tone"] == "warn"
    assert "Too bright" in judged(cv2.add(sharp, 215))["advice"]


def test_a_large_frame_is_shown_smaller_with_no_false_pattern():
    stripes = np.tile(np.array([0, 200], np.uint8), (3001, 2000))
    shown = simplejpeg.decode_jpeg(for_screen(Frame(stripes)), "GRAY")
    assert shown.shape[:2] == (960, 1280)
    assert np.abs(shown.astype(int) - 100).max() <= 2


def test_no_path_leaves_the_data_folder(start, tmp_path):
    device, client = start()
    private = save_photos(tmp_path / "data-private", [pebbles()])
    (tmp_path / "data/link").symlink_to(private)
    (tmp_path / "data/loop").symlink_to("loop")
    outside = (
        "../data-private",
        private,
        "link",
        "frames/../..",
        ".",
        "~",
        "loop",
        "a\0",
        "x" * 5000,
    )
    for path in outside:
        assert "Folder: name one" in submit(client, "/new/camera/folder", path=str(path)), path
    for path in (private / "000.png", f"/dev/v4l/by-id/../../..{private}", "/dev/v4l/by-id/.."):
        assert "Device: give" in submit(client, "/new/camera/v4l2", path=str(path))
    assert device.settings.cameras == {}

    assert submit(client, "/new/camera/folder", name="../../up", path="frames") is None
    assert device.settings.cameras["up"].path == tmp_path / "data/frames"
    assert "Folder: name one" in submit(client, "/cameras/up", path="../data-private")
    assert submit(client, "/new/station/fill", name="../x", model=str(private)) is None
    assert device.settings.stations["x"].model is None
    for path in ("/static/%2e%2e/service.py", "/stations/%2e%2e", "/records.csv?station=../x"):
        assert client.get(path).status_code == 404, path


def test_a_folder_that_the_file_names_may_lie_anywhere(start, tmp_path):
    save_photos(tmp_path / "mine", [pebbles()])
    device, client = start("cameras:\n  hall: {driver: folder, path: mine}  # the trial\n")
    assert submit(client, "/cameras/hall", loop="true") is None
    assert "{driver: folder, path: mine, loop: true}  # the trial" in device.config.read_text()


def test_a_streams_login_is_never_shown_nor_sent_elsewhere(start):
    device, client = start()
    place, other = (f"127.0.0.1:{free_port()}" for _ in range(2))
    url = f"rtsp://{place}/one?token=hidden"
    assert (
        submit(client, "/new/camera/rtsp", name="yard", url=url, user="ann", password=SECRET)
        is None
    )

    def saved():
        return device.settings.cameras["yard"].url.get_secret_value()

    login = "rtsp://ann:s3cr%2Ft%40word@"
    assert saved() == f"{login}{place}/one?token=hidden"
    for path in ("/cameras", "/cameras/yard", "/cameras/yard/frame", "/health"):
        assert not [
            word for word in ("s3cr", "hidden&", "=hidden") if word in client.get(path).text
        ]
    assert submit(client, "/cameras/yard") is None
    assert saved() == f"{login}{place}/one?token=hidden"
    assert "what *** stands for" in submit(
        client, "/cameras/yard", url=f"rtsp://{other}/?token=***"
    )
    assert "type it again" in submit(client, "/cameras/yard", url=f"rtsp://{other}/one")
    assert submit(client, "/cameras/yard", url=f"rtsp://{place}/two") is None
    assert saved() == f"{login}{place}/two"
    assert submit(client, "/cameras/yard", password="newer") is None
    assert saved() == f"rtsp://ann:newer@{place}/two"


def test_a_camera_is_found_added_changed_and_removed(start, monkeypatch):
    monkeypatch.setenv("PYLON_CAMEMU", "1")
    device, client = start()
    found = client.post("/new/camera?on=emulator").text
    form = unescape(found.partition('class="card choice" href="')[2].partition('"')[0])
    assert submit(client, form, name="hall") is None
    assert device.settings.cameras["hall"].serial == "0815-0000"
    assert "already" in submit(client, form, name="hall")
    assert submit(client, "/cameras/hall", exposure_ms="8", size="640 x 480") is None
    assert device.settings.cameras["hall"].size == (640, 480)
    refusal = submit(client, "/cameras/hall", exposure_ms="long")
    assert refusal == "Exposure: 'long' is not a number; write it as 12 or 0.6"
    assert submit(client, "/cameras/hall", exposure_ms="") is None
    assert device.settings.cameras["hall"].exposure_ms is None
    client.post("/cameras/hall/remove")
    assert device.settings.cameras == {}


def test_cameras_are_joined_into_a_rig_whose_members_can_be_changed(start):
    device, client = start()
    for name in ("top", "side"):
        submit(client, "/new/camera/folder", name=name, path="frames", loop="true")
    ticks = {"name": "pair", "member.top": "true"}
    assert "two cameras or more" in client.post("/new/rig", data=ticks).text
    client.post("/new/rig", data=ticks | {"member.side": "true"})
    facts = json.loads(client.get("/cameras/pair/frame").headers["perch-frame"])
    assert (list(device.settings.cameras), facts["bands"]) == (["pair"], ["top", "side"])
    assert "Folder: name one" in submit(client, "/cameras/pair?band=side", path="..")
    assert submit(client, "/cameras/pair?band=side", loop="") is None
    assert [each.loop for each in device.settings.cameras["pair"].cameras.values()] == [True, False]

import re
import shutil

import cv2
import httpx
import numpy as np
import pytest
from sqlalchemy import select

from edge.fleet.backups.keeping import newest_backup
from edge.fleet.backups.parts import held_parts
from edge.fleet.backups.tables import parts
from edge.fleet.unit import Unit
from edge.formats import backups
from edge.formats.updates import Part
from edge.optics.calibration import Scale
from edge.tasks.sort.scene import Scene
from tests.rigs.broker import Subscriber
from tests.rigs.fleet import TOKEN, collected
from tests.rigs.rollouts import wait_calmly

OLD = Unit("plant-a", "old")
NO_STATION = {("stations",): None}


def set_up_old(works, changes):
    folder = works.add("old", tags=["copper"], changes=changes).parent
    shutil.copytree(works.stock / "labelled", folder / "data/stations/bin/labelled")
    return folder


def backed_up(works, condition=lambda backup: True):
    def there():
        row, backup = newest_backup(works.fleet.engine, OLD) or (None, None)
        return row and row.has_pictures and condition(backup) and backup

    return wait_calmly(there)


def test_a_spare_takes_over_stations_calibration_labels_and_history(works, tmp_path):

    height, width = cv2.imread(str(works.stock / "frames/000.png")).shape[:2]
    scale = Scale(size=(width, height), points=((0, 0, 0, 0), (100, 0, 250, 0)))
    scale.save(tmp_path / "old" / "ruler.yaml")
    keys = {("stations", "bin", "scale"): "ruler.yaml", ("fleet", "upload_photos"): True}
    folder = set_up_old(works, keys | {("storage", "keep_photos"): "3d"})
    (folder / "data/registers.json").write_text('{"addresses": {"bin": {"value:level_pct": 40}}}')
    works.add("spare", model=None, changes=NO_STATION)
    works.start("old", "spare")
    works.await_models(old="old")
    works.daemons["old"].change_settings({("stations", "bin", "title"): "Copper, left"})
    backed_up(works, lambda backup: backup.settings["stations"]["bin"].get("title"))
    works.stop("old")

    # With nothing to make this broker read its ACL again, the shutting out cannot be confirmed.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("edge.cli.fleet.revoke._WAIT_S", 0.1)
        result = works.perch("replace", "old", "spare", "--yes")
    assert result.exit_code == 1, result.output
    assert "keep_photos: 3d" in result.stdout
    works.enrolled.broker.reload()
    result = works.perch("replace", "old", "spare", "--yes")
    assert result.exit_code == 0, result.output
    assert "is shut out: the broker refuses it" in result.stdout
    assert "user plant-a/old" in works.home.acl.read_text()

    works.await_models(spare="old")
    spare, data = works.daemons["spare"].settings, tmp_path / "spare/data"
    station = spare.stations["bin"]
    assert (station.title, station.scale, spare.fleet.tags) == ("Copper, left", scale, ("copper",))
    assert station.model.is_relative_to(data)
    assert not spare.fleet.upload_photos
    assert station.model.read_bytes() == (works.stock / "old.perch").read_bytes()
    for file in (folder / "data/registers.json", *folder.glob("data/stations/bin/labelled/*")):
        assert (data / file.relative_to(folder / "data")).read_bytes() == file.read_bytes()

    wait_calmly(lambda: collected(works.fleet, device="spare", station="bin"))
    with httpx.Client(base_url=works.url, headers={"authorization": f"Bearer {TOKEN}"}) as api:
        items = api.get("/api/records?device=spare&station=bin&limit=1000").json()["items"]
    assert {item["device"] for item in items} == {"old", "spare"}


def test_no_secret_and_no_picture_leaves_and_a_shared_part_is_fetched_once(works):
    camera = {"driver": "rtsp", "url": "rtsp://admin:hunter2@127.0.0.1:9/s3cret-path"}
    keys = {
        ("cameras", "unused"): camera,
        ("mqtt", "username"): "u",
        ("mqtt", "password"): "hunter2",
    }
    folder = set_up_old(works, keys)
    with (folder / "device.yaml").open("a") as config:
        config.write("# The switch's password is hunter2\n")
    works.add("twin")
    with Subscriber(works.enrolled.broker) as wire:
        works.start("old")
        backup = backed_up(works, lambda backup: "view.json" in backup.stations["bin"].files)
        works.start("twin")
        wait_calmly(lambda: newest_backup(works.fleet.engine, Unit("plant-a", "twin")))
        asked_of_twin = b"".join(m.payload for m in wire.messages if "twin/commands" in m.topic)

    station = backup.stations["bin"]
    assert (sorted(station.files), station.pictures) == (["labelled/labels.csv", "view.json"], {})
    assert b"fetch" in asked_of_twin
    assert not any(part.sha256.encode() in asked_of_twin for part in station.model.parts)
    with works.fleet.engine.connect() as connection:
        held = b"".join(connection.scalars(select(parts.c.content)))
    for secret in (b"hunter2", b"s3cret", b"PRIVATE KEY", b"\x89PNG\r\n", b'"looks"'):
        assert secret not in held


def test_the_empty_scene_of_a_sort_model_counts_as_a_picture():
    arrays = Scene(("top", "left"), [np.zeros((4, 4, 3), np.uint8)] * 2, [(4, 4)] * 2).arrays()
    for name, array in arrays.items():
        part = Part(name=f"arrays/{name}.npy", sha256="0" * 64, length=1)
        assert backups.is_picture(part) == (array.dtype == np.uint8)


def test_a_picture_in_a_model_stays_on_its_unit_which_can_still_go_back(works, monkeypatch):
    monkeypatch.setattr(backups, "_PICTURE_PART", re.compile("arrays/head.npy"))
    works.add("old")
    works.add("spare", model=None, changes=NO_STATION)
    works.start("old", "spare")
    [picture] = backed_up(works).pictures()

    result = works.perch("replace", "old", "spare", answer="n\n")
    assert "holds a photo that the unit did not give" in result.stderr
    works.push()
    works.await_models(old="better")
    assert works.perch("rollback", "--yes").exit_code == 0
    works.await_models(old="old")
    assert not held_parts(works.fleet.engine, [picture.sha256])


def test_only_a_unit_with_no_stations_and_with_its_own_folder_camera_is_restored(works):
    set_up_old(works, {})
    works.add("in-service", model="better")
    works.add("spare", model=None, changes=NO_STATION | {("cameras",): None})
    works.start("old", "in-service", "spare")
    before = {name: daemon.settings_text for name, daemon in works.daemons.items()}

    for new, cure in (("in-service", "with no stations"), ("spare", "add it under 'cameras'")):
        result = works.perch("replace", "old", new, "--yes")
        assert (result.exit_code, cure in result.stderr) == (2, True), result.output

    assert before == {name: daemon.settings_text for name, daemon in works.daemons.items()}
    assert "user plant-a/old" not in works.home.acl.read_text()


def test_a_wiped_disk_gets_its_own_backup_and_labels_without_photos_are_set_aside(works):
    folder = set_up_old(works, {})
    works.start("old")
    backed_up(works)
    works.daemons["old"].change_settings(NO_STATION)
    shutil.rmtree(folder / "data/stations")
    (folder / "old.perch").unlink()
    wait_calmly(lambda: not works.reports()["old"].stations)

    result = works.perch("replace", "old", "old", "--yes")

    assert result.exit_code == 0, result.output
    wait_calmly(lambda: works.daemons["old"].health()["stations"]["bin"]["status"] == "ok")
    shelf = folder / "data/stations/bin/labelled"
    assert [file.name for file in shelf.iterdir()] == ["labels-of-old-unit.csv"]
    assert "user plant-a/old" not in works.home.acl.read_text()

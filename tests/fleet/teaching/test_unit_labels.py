import shutil
from dataclasses import replace
from pathlib import Path
from threading import Event

from edge import clock
from edge.fleet.backups.parts import keep_parts
from edge.fleet.backups.tables import backups
from edge.fleet.teaching.photos import StationPhotos
from edge.fleet.teaching.pupil import RemotePupil
from edge.fleet.unit import Unit
from edge.formats.backups import Backup
from edge.formats.model_zip import sha256
from edge.web.teaching.album import Album
from tests.rigs.enrolled import EnrolledFleet
from tests.rigs.fleet import feed, status
from tests.rigs.teaching import bar, keep

UNIT = Unit("plant-a", "press-3")


def label(folder, name, level):
    Album(folder).label("fill", name, {"label": level})


def back_up(fleet, folder):
    table = Album(folder).table.read_bytes()
    files = {"labelled/labels.csv": {"sha256": sha256(table), "length": len(table)}}
    index = Backup(format=1, settings={}, stations={"bin": {"files": files}}).model_dump_json()
    keep_parts(fleet.engine, [table, index.encode()])
    row = {"sha256": sha256(index.encode()), "time": clock.now().unix_s, "has_pictures": True}
    with fleet.engine.begin() as connection:
        connection.execute(backups.insert().values(**UNIT._asdict(), **row, stations=1))


def test_the_units_later_labels_arrive_and_undo_none_of_the_fleets(fleet, tmp_path):
    fleet, own = replace(fleet, home=EnrolledFleet(tmp_path).home), tmp_path / "unit"
    feed(fleet, [status(stations={"bin": {"task": "fill"}})])
    late, disputed, unusable, corrected = (keep(own, bar(20 * n), n) for n in range(1, 5))
    copy = shutil.copytree(own, StationPhotos(fleet, UNIT, "bin").folder)
    label(copy, disputed, "50")
    Album(copy).discard("fill", unusable)

    for name in (late, disputed, unusable, corrected, keep(own, bar(95), 5)):
        label(own, name, "10")
    back_up(fleet, own)
    note = RemotePupil(fleet, UNIT, "bin", "kim").standing().note
    assert "lacks 1 of the photos" in note
    assert Album(copy).labels.keys() == {late, disputed, corrected}

    label(copy, corrected, "60")
    for name in (late, disputed, corrected):
        label(own, name, "20")
    back_up(fleet, own)
    RemotePupil(fleet, UNIT, "bin", "kim").standing()
    levels = {name: cells["label"] for name, cells in Album(copy).labels.items()}
    assert levels == {late: "20", disputed: "50", corrected: "60"}


def test_a_label_that_came_with_its_photo_can_be_corrected_on_the_unit(
    fleet, tmp_path, monkeypatch
):
    fleet, own = replace(fleet, home=EnrolledFleet(tmp_path).home), tmp_path / "unit"
    feed(fleet, [status(stations={"bin": {"task": "fill"}})])
    name, at_fleet = keep(own, bar(20), 1), StationPhotos(fleet, UNIT, "bin")
    label(own, name, "80")
    photos = Album(own).sets[name]
    suffixes = {band: Path(file).suffix for band, file in photos.files.items()}
    offered = {"name": name, "shelf": "labelled", "suffixes": suffixes, "label": {"label": "80"}}
    monkeypatch.setattr("edge.fleet.teaching.photos.order", lambda *_: {"sets": [offered]})
    monkeypatch.setattr(StationPhotos, "read", lambda _, file, *most: photos.contents()[file])
    at_fleet.visit("fill", name, Event())
    assert Album(at_fleet.folder).labels == {name: {"label": "80"}}

    label(own, name, "20")
    back_up(fleet, own)
    RemotePupil(fleet, UNIT, "bin", "kim").standing()
    assert Album(at_fleet.folder).labels == {name: {"label": "20"}}

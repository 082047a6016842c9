"""What a spare takes from a backup, with no fleet between the two."""

import json

import pytest

from edge.appliance import start_appliance
from edge.errors import PerchError
from edge.formats.backups import INDEX
from edge.formats.model_zip import sha256, zipped
from edge.optics.calibration import Lens
from edge.updates.inventory import Inventory
from edge.updates.restoring import restore
from tests.rigs.broker import wait_until

_LENS = Lens(
    size=(320, 240),
    focal_px=(300, 300),
    centre_px=(160, 120),
    distortion=(0, 0, 0, 0, 0),
    rms_px=0.1,
    views_used=9,
)


def start(folder, text):
    folder.mkdir(exist_ok=True)
    device = f"device: {{id: {folder.name}, site: s, data_dir: data}}\n"
    (folder / "device.yaml").write_text(device + text)
    return start_appliance(folder / "device.yaml")


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    folder = tmp_path_factory.mktemp("units") / "old"
    _LENS.save(folder / "wide.yaml")
    old = start(
        folder,
        "cameras: {hall: {driver: simulated, speed: 0}}\n"
        "stations: {'007': {task: fill, camera: hall, every: 1h, lens: {main: wide.yaml}}}\n",
    )
    try:
        wait_until(old.store.latest)
        inventory = Inventory(old, None)
        return {INDEX: inventory.index, **{key: read() for key, read in inventory.files.items()}}
    finally:
        old.stop()


@pytest.fixture
def spare(tmp_path):
    spare = start(tmp_path / "spare", "")
    yield spare
    spare.stop()


def give(spare, members, change=lambda index: None):
    change(index := json.loads(members[INDEX]))
    archive = zipped(members | {INDEX: json.dumps(index).encode()})
    restore(spare, sha256(archive), lambda _: archive)


def test_files_land_in_the_data_folder_and_no_other_section_is_taken(spare, members):
    def reach_further(index):
        index["settings"] |= {"metrics": {"listen": "127.0.0.1:1"}}
        index["settings"]["stations"]["007"]["model"] = "elsewhere.perch"
        files = index["stations"]["007"]["files"]
        files["other.txt"] = files["view.json"]

    for _ in range(2):
        give(spare, members, reach_further)

    settings = spare.settings
    assert (settings.stations["007"].lens, settings.stations["007"].model) == (
        {"main": _LENS},
        None,
    )
    assert (settings.metrics, settings.cameras["hall"].driver) == (None, "simulated")
    assert list(settings.device.data_dir.rglob("other.txt")) == []
    with pytest.raises(PerchError, match="only a unit with no stations"):
        give(spare, members)


@pytest.mark.parametrize(
    "camera",
    [
        {"driver": "folder", "path": "frames"},
        {"driver": "rtsp"},
        {"driver": "v4l2", "path": "/dev/v4l/../no-camera"},
        {"driver": "rig", "cameras": {"nir": {"driver": "folder", "path": "frames"}}},
    ],
)
def test_a_camera_that_names_a_folder_or_a_stream_is_left_to_the_spare(spare, members, camera):
    with pytest.raises(PerchError, match="add it under 'cameras'"):
        give(spare, members, lambda index: index["settings"]["cameras"].update(hall=camera))


def test_a_path_that_leaves_the_stations_folder_is_refused(spare, members):
    def escape(index):
        files = index["stations"]["007"]["files"]
        files["labelled/../../../escaped"] = files["view.json"]

    with pytest.raises(PerchError, match="leaves its folder"):
        give(spare, members, escape)


def test_a_model_whose_picture_did_not_come_is_left_out(spare, members):
    names = ("manifest.json", "arrays/empty_0.npy")
    parts = [{"name": name, "sha256": sha256(name.encode()), "length": 1} for name in names]
    model = {"name": "parts", "task": "fill", "parts": parts}
    given = members | {parts[0]["sha256"]: b"?"}
    give(spare, given, lambda index: index["stations"]["007"].update(model=model))
    assert spare.settings.stations["007"].model is None


def test_a_key_in_another_spelling_names_no_file(spare, members):
    with pytest.raises(PerchError, match="007: unknown key 'Model'"):
        give(spare, members, lambda index: index["settings"]["stations"]["007"].update(Model="x"))


def test_a_restore_that_fails_leaves_the_spare_as_it_was(spare, members):
    stations = spare.settings.device.data_dir / "stations"
    (stations / "007").mkdir(parents=True)
    (stations / "007" / "mine.txt").write_text("kept")

    with pytest.raises(PerchError, match="every"):
        give(spare, members, lambda index: index["settings"]["stations"]["007"].update(every="x"))

    assert ([path.name for path in stations.rglob("*")], spare.settings.stations) == (
        ["007", "mine.txt"],
        {},
    )

import subprocess
import sys
from pathlib import Path

import pytest

PUBLIC_PHOTOS = Path(__file__).parents[2] / "shared" / "data"
PERCH = str(Path(sys.executable).with_name("perch"))


@pytest.fixture(scope="session")
def public_photos():
    if not PUBLIC_PHOTOS.is_dir():
        pytest.skip("the public photos are not in ../shared/data")
    return PUBLIC_PHOTOS


@pytest.fixture(scope="session")
def perch():
    """Run the installed command to its end."""

    def run(*arguments, cwd=None):
        command = [PERCH, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)

    return run


@pytest.fixture(scope="session")
def sieved_photos(tmp_path_factory):
    """A size set whose d50 is a pebble's radius."""
    from tests.rigs.device import pebbles, save_photos

    radii = [10, 12, 14, 16, 18, 20]
    folder = tmp_path_factory.mktemp("sieved")
    save_photos(folder, [pebbles(radius, radius) for radius in radii])
    rows = "".join(f"{number:03}.png,{radius}\n" for number, radius in enumerate(radii))
    (folder / "labels.csv").write_text(f"file,d50\n{rows}")
    return folder


@pytest.fixture(scope="session")
def size_model(perch, sieved_photos, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "pebbles.perch"
    result = perch("train", "size", sieved_photos, "--out", path, "--method", "watershed")
    assert result.returncode == 0, result.stderr
    return path


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    """Fill models, good and bad, and photos of their bin."""
    from tests.rigs.updates import make_stock

    make_stock(folder := tmp_path_factory.mktemp("stock"))
    return folder


@pytest.fixture
def broker(tmp_path):
    from tests.rigs.broker import Broker

    with Broker(tmp_path / "broker") as running:
        yield running


@pytest.fixture
def store(tmp_path):
    from tests.rigs.records import open_store

    with open_store(tmp_path / "data") as opened:
        yield opened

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

import subprocess
import sys

import pytest

from edge.demo.sorting_device import arm_section
from edge.errors import InputError
from edge.settings import read_settings
from tests.rigs.device import write_config


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("/dev/rfcomm0", "tcp://arm.example", "is no port"),
        ("reject_mm: [280.0", "reject_mm: [900", "outside work_area_mm"),
        ("station: table", "station: tabel", "the nearest is 'table'"),
        ("station: shelf", "station: table", "give the trays their own"),
        ("  trays:", "  #trays:", "needs 'trays'"),
        ("bolt:", "unknown:", "strangers go to reject_mm"),
        ("  reject_mm", "  places_mm: {gear: [0, 0]}\n  reject_mm", "keep one of the two"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, message):
    stations = dict.fromkeys(("table", "shelf"), "task: sort, every: 1s")
    config = write_config(tmp_path, stations, arm_section("/dev/rfcomm0").replace(old, new))
    with pytest.raises(InputError, match=rf"device.yaml\D+\d+.*{message}"):
        read_settings(config)


def test_a_device_with_no_arm_needs_no_pyserial():
    code = "import sys, edge.settings; sys.exit('serial' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

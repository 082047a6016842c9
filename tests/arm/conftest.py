import pytest

from edge.arm.settings import ArmSettings
from edge.simulation import parts


@pytest.fixture
def arm_settings(tmp_path):
    def build(**changes):
        keys = {
            "port": str(tmp_path / "tty"),
            "work_area_mm": parts.WORK_AREA,
            "parts": {"station": "table", "origin_mm": parts.TABLE_ORIGIN},
            "places_mm": {"gear": (0, -250)},
            "reject_mm": parts.REJECT,
            "max_age": "60s",
            "settle": "1ms",
            "answer_timeout": "50ms",
        }
        return ArmSettings.model_validate(keys | changes)

    return build

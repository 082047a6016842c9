"""The keys of device.yaml that an update may change. All others are set on the device itself."""

from collections.abc import Iterable

from edge.formats.signatures import RefusedError

# No `region`: it decides what the photos show, and so is part of the consent to upload them.
_STATION = """
    title every trigger watch_every valid_for blind_after timeout method mm_per_px belt_speed_m_s
    nearly_full_pct full_pct hysteresis_pct capacity_m3 density_kg_m3
    basis sieves_mm window belt_runs oversize_mm wear_alarm_pct baseline
    rate_window max_defect_rate_pct most_tiles
"""
# By section, and by how many keys lead to the value. No `mqtt.url`: the unit would take its login
# and its records to whichever host that names.
CHANGEABLE = {
    ("stations", 3): _STATION.split(),
    ("cameras", 3): ["exposure_ms", "gain", "white_balance", "timeout"],
    ("mqtt", 2): ["protocol", "max_rate", "heartbeat", "latest", "retain"],
    ("fleet", 2): ["tags"],
}


def check_changeable(dotted_keys: Iterable[str]) -> None:
    """Raises RefusedError."""
    for dotted in dotted_keys:
        keys = dotted.split(".")
        if keys[-1] not in CHANGEABLE.get((keys[0], len(keys)), ()):
            raise RefusedError(
                "forbidden", f"{dotted}: no update may change this; set it on the device itself"
            )

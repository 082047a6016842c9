"""The longest exposure in which a station's belt does not smear."""

from edge.cameras.protocol import CameraSettings
from edge.optics.frame import MAIN
from edge.station.view_settings import ViewSettings

MOST_SMEAR_PX = 1


def longest_exposure_ms(station: ViewSettings) -> float | None:
    """None without the belt's speed or a scale. Raises InputError if the region cannot work."""
    mm_per_px = station.mm_per_px
    if station.scale is not None:
        mm_per_px = station.geometry.warp(MAIN, {MAIN: station.scale.size}).mm_per_px
    if station.belt_speed_m_s is None or mm_per_px is None:
        return None
    # Metres a second are millimetres a millisecond.
    return MOST_SMEAR_PX * mm_per_px / station.belt_speed_m_s


def smear_warnings(station: ViewSettings, camera: CameraSettings) -> list[str]:
    if station.belt_speed_m_s is None:
        return []
    if (longest := longest_exposure_ms(station)) is None:
        return ["the exposure cannot be checked without a scale; add 'mm_per_px' or 'scale'"]
    if members := getattr(camera, "cameras", None):
        return [
            f"{band}: {warning}"
            for band, member in members.items()
            for warning in smear_warnings(station, member)
        ]
    exposure = getattr(camera, "exposure_ms", None)
    if exposure is None and camera.is_live:
        return [f"the camera picks its own exposure; fix that at {longest:.3g} ms or less"]
    if exposure is not None and exposure > longest:
        smear = f"smears the belt over {MOST_SMEAR_PX * exposure / longest:.1f} px"
        return [f"exposure_ms {exposure:g} {smear}; set {longest:.3g} or less, and add light"]
    return []

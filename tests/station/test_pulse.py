from edge.station import pulse
from tests.rigs.broker import wait_until
from tests.rigs.console import appliance
from tests.rigs.device import pebbles, save_photos, write_config

BELT = "task: size, method: watershed, mm_per_px: 0.5, every: 1h"


def test_a_station_is_stalled_only_while_it_neither_waits_nor_measures(tmp_path, monkeypatch):
    save_photos(tmp_path / "frames", [pebbles()])
    monkeypatch.setattr(pulse, "_SPARE_S", 0)
    quick = "{driver: folder, path: frames, loop: true, timeout: 100ms}"
    stations = {"slow": BELT, "belt": BELT.replace("1h", "50ms")}
    stations = {name: f"{keys}, timeout: 100ms" for name, keys in stations.items()}
    with appliance(write_config(tmp_path, stations, camera=quick)) as device:
        wait_until(lambda: device.station("slow").health()["readings"])
        # As a disk would that never answers.
        with device.store.volume._lock:
            wait_until(lambda: device.stalled_stations() == ["belt"])
        wait_until(lambda: not device.stalled_stations())

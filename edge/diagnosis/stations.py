"""Whether each camera gives frames, each model is good enough, and each station can see."""

import time
from collections.abc import Iterator
from contextlib import closing

from edge.cameras.feed import Feed
from edge.cameras.protocol import CameraError
from edge.diagnosis.cures import CURES
from edge.diagnosis.findings import Finding
from edge.errors import PerchError
from edge.formats.records import Values
from edge.host import Host
from edge.inference.model import Model
from edge.settings import Settings
from edge.station.equipment import load_station_instrument
from edge.web.teaching.verdict import in_words, is_poor


def check_stations(settings: Settings, host: Host | None) -> Iterator[Finding]:
    if not settings.stations:
        yield Finding(
            "stations", "bad", "there is none", "add a camera and a station in the console"
        )
    for name, camera in settings.cameras.items():
        if host:
            yield _camera(name, host.feed(name))
        else:
            with closing(Feed(name, camera)) as feed:
                yield _camera(name, feed)
    for name in settings.stations:
        yield _model(name, settings)
        if host and (health := host.station(name).health())["reason"] != "no_model":
            yield _newest_reading(name, health)


def _camera(name: str, feed: Feed) -> Finding:
    # A new grab would use up a folder's photo.
    since_ns = time.monotonic_ns() if feed.settings.is_live else -1
    try:
        width, height = next(iter(feed.frames_since(since_ns).values())).size
    except CameraError as error:
        cure = "check its power and cable; perch cameras lists those that are attached"
        return Finding(f"camera {name}", "bad", str(error).removeprefix(f"camera {name}: "), cure)
    return Finding(f"camera {name}", "ok", f"gives {width}x{height}")


def _model(name: str, settings: Settings) -> Finding:
    check, station = f"model {name}", settings.stations[name]
    try:
        # From the file, as the next start would: the daemon may still hold one that is gone.
        instrument = load_station_instrument(station)
    except PerchError as error:
        return Finding(check, "bad", str(error), "train the station again, or push a model")
    if instrument.loaded is not None:
        model = instrument.model
        return _score(check, model) if model else Finding(check, "ok", "needs none")
    if station.model is not None:
        return Finding(
            check, "bad", f"{station.model} is not there", "copy it there, or train anew"
        )
    if settings.fleet and settings.fleet.upload_photos:
        return Finding(check, "warn", "none yet", "label its photos on the fleet's dashboard")
    cure = "train one in the console; or allow fleet.upload_photos, to do that from the fleet"
    return Finding(check, "bad", "none yet, so the station only collects photos", cure)


def _score(check: str, model: Model) -> Finding:
    cure = "check its labels, label more photos, and train again"
    if is_poor(model.task, model.accuracy):
        text = " ".join([f"{model.name} is not good enough yet.", *in_words(model.accuracy)])
        return Finding(check, "bad", text, cure)
    if not model.accuracy:
        return Finding(check, "warn", f"{model.name} has no score, so its error is unknown", cure)
    return Finding(check, "ok", f"{model.name} passes its checks")


def _newest_reading(name: str, health: Values) -> Finding:
    check, status, reason = f"station {name}", health["status"], health["reason"]
    again = f"perch tell trigger --station {name}"
    if status == "ok":
        return Finding(check, "ok", "its newest reading is ok")
    if status is None:
        return Finding(check, "warn", "has made no reading yet", f"wait for one, or run {again}")
    unsure = "Label more photos like the present view, and train again."
    cure = CURES.get(reason, unsure if status == "uncertain" else "See the daemon's log.")
    text = f"its newest reading is {status} ({reason})"
    return Finding(check, "bad", text, f"{cure} Then measure again with {again}")

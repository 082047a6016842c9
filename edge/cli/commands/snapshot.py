import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli import options
from edge.cli.output import echo_json
from edge.cli.paths import OutputFile
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.optics.frame import Frames
    from edge.settings import Settings


@click.command()
@click.argument("camera", required=False)
@click.option(
    "--out",
    type=OutputFile(".png", ".jpg", ".jpeg", in_known_folder=True),
    help="A .jpg or .png file.  [default: CAMERA.png]",
)
@click.option("--plain", is_flag=True, help="Draw nothing, and keep the full depth in a PNG.")
@options.config
@options.as_json
def command(camera: str | None, out: Path | None, plain: bool, config: Path, as_json: bool) -> None:
    """Save a frame with the stations' regions drawn. Works while the daemon runs, too."""
    from edge.cameras.overlay import draw_regions
    from edge.config.section import unknown
    from edge.files import write_atomically
    from edge.optics.photos import encode_jpeg, encode_png
    from edge.settings import read_settings

    settings = read_settings(config)
    if camera is None:
        if len(settings.cameras) != 1:
            raise InputError(f"name a camera of {config}: {', '.join(settings.cameras) or 'none'}")
        [camera] = settings.cameras
    if camera not in settings.cameras:
        raise InputError(f"{config}: {unknown('camera', camera, settings.cameras)}")
    out = out or Path(f"{camera}.png")
    encode = encode_png if out.suffix.lower() == ".png" else encode_jpeg

    frames = _grab(settings, camera)
    for band, frame in frames.items():
        regions = {
            name: station.region
            for name, station in settings.stations.items()
            if station.camera == camera and station.region and band not in station.geometry.align
        }
        picture = frame if plain else draw_regions(frame, regions)
        path = out if len(frames) == 1 else out.with_stem(f"{out.stem}-{band}")
        write_atomically(path, encode(picture))
        (width, height), bits = frame.size, 8 * frame.pixels.itemsize
        if as_json:
            echo_json({"file": str(path), "band": band, "size": frame.size, "bits": bits})
        else:
            click.echo(f"{path}: {width}x{height}, {bits} bits")


def _grab(settings: "Settings", camera: str) -> "Frames":
    from edge.cameras.feed import Feed
    from edge.cameras.snapshot import SNAPSHOT, collect_frames
    from edge.control import NoDaemonError, tell

    data_dir = settings.device.data_dir
    try:
        answer = tell(data_dir, {"command": SNAPSHOT, "camera": camera})
    except NoDaemonError:
        with closing(Feed(camera, settings.cameras[camera])) as feed:
            return feed.frames_since(time.monotonic_ns())
    return collect_frames(answer, camera, data_dir)

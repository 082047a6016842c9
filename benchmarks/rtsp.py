"""What it costs to get fresh frames from an RTSP camera, beside OpenCV read without pause."""

import multiprocessing
import os
import statistics
import time
from contextlib import contextmanager
from threading import Event, Thread

import cv2
import numpy as np

from edge.simulation.hall import Hall
from tests.rigs.cameras import feed_of
from tests.rigs.rtsp import FPS, RtspCamera, encode

SIZES = [(640, 480), (1920, 1080)]
KEYFRAME_EVERY = 2 * FPS
GRABS = 3
# Not a multiple of the key frames' period, so that grabs fall early and late between them.
PERIOD_S = 5.3


def serve(size: tuple[int, int], urls: "multiprocessing.Queue[str]") -> None:
    scene = cv2.resize(Hall(0).shoot(0).pixels, size)
    noise = np.random.default_rng(0).integers(0, 7, (size[1] + 99, size[0], 3), np.uint8)

    def film(first: int, length: int) -> list[bytes]:
        pictures = (cv2.add(scene, noise[n : n + size[1]]) for n in range(first, first + length))
        return [packet for _, packet in encode(pictures, KEYFRAME_EVERY)]

    # The changes are played again and again, but a key frame that came twice would be frozen.
    changes = film(0, KEYFRAME_EVERY)[1:]
    packets = [packet for first in range(20) for packet in film(first, 1) + changes]
    with RtspCamera(lambda: enumerate(packets)) as camera:
        urls.put(camera.url)
        Event().wait()


@contextmanager
def perch(url: str):
    with feed_of(driver="rtsp", url=url) as feed:
        yield lambda: feed.frames_since(time.monotonic_ns())


@contextmanager
def opencv(url: str):
    """The usual cure for its buffered frames: grab on a thread, and retrieve on demand."""
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    wanted, ready, done = Event(), Event(), Event()

    def drain() -> None:
        while not done.is_set() and capture.grab():
            if wanted.is_set():
                wanted.clear()
                capture.retrieve()
                ready.set()

    def grab() -> None:
        ready.clear()
        wanted.set()
        ready.wait()

    thread = Thread(target=drain)
    thread.start()
    yield grab
    done.set()
    thread.join()
    capture.release()


def cost(reader, url: str) -> str:
    with reader(url) as grab:
        grab()
        started, cpu_s, waits = time.monotonic(), time.process_time(), []
        for _ in range(GRABS):
            time.sleep(PERIOD_S)
            asked = time.monotonic()
            grab()
            waits.append(time.monotonic() - asked)
        share = (time.process_time() - cpu_s) / (time.monotonic() - started)
    return f"{share:.1%} of a core, {statistics.median(waits) * 1000:.0f} ms for a frame"


def main() -> None:
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp"
    for size in SIZES:
        urls = multiprocessing.get_context("spawn").Queue()
        server = multiprocessing.get_context("spawn").Process(target=serve, args=(size, urls))
        server.start()
        try:
            url = urls.get()
            for reader in (perch, opencv):
                print(f"{size[0]}x{size[1]} {reader.__name__}: {cost(reader, url)}", flush=True)
        finally:
            server.kill()


if __name__ == "__main__":
    main()

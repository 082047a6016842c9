"""What the tests of all camera drivers share."""

import time
from contextlib import closing

import numpy as np
from pydantic import TypeAdapter

from edge.cameras.feed import Feed
from edge.cameras.protocol import CameraError
from edge.cameras.registry import AnyCameraSettings
from edge.optics.frame import MAIN
from tests.rigs.broker import wait_until

COLOURS = [(220, 30, 30), (30, 220, 30), (30, 30, 220)]


def settings_of(**keys):
    return TypeAdapter(AnyCameraSettings).validate_python(keys)


def feed_of(**keys):
    return closing(Feed("hall", settings_of(**keys)))


def stripes(size=(96, 64)):
    """Red, green and blue, from left to right."""
    return np.uint8([COLOURS]).repeat(size[0] // 3, axis=1).repeat(size[1], axis=0)


def stripe_colours(pixels):
    """In levels of 255."""
    middles = pixels[len(pixels) // 2, pixels.shape[1] // 6 :: pixels.shape[1] // 3]
    return middles / np.iinfo(pixels.dtype).max * 255


def outcome(feed):
    """The pixels of a fresh frame, or the error."""
    try:
        return feed.frames_since(time.monotonic_ns())[MAIN].pixels
    except CameraError as error:
        return error


def next_pixels(feed):
    return wait_until(lambda: isinstance(got := outcome(feed), np.ndarray) and [got])[0]


def next_error(feed, text=""):
    return wait_until(
        lambda: isinstance(got := outcome(feed), CameraError) and text in str(got) and got
    )

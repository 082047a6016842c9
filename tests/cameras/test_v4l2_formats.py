import numpy as np
import pytest

from edge.cameras.live import BadFrameError
from edge.cameras.v4l2_formats import decode
from edge.optics.frame import Frame
from edge.optics.photos import encode_jpeg
from tests.rigs.cameras import COLOURS, stripe_colours, stripes


def without_huffman_tables(jpeg):
    """As many webcams send their frames."""
    while (start := jpeg.find(b"\xff\xc4")) >= 0:
        jpeg = jpeg[:start] + jpeg[start + 2 + int.from_bytes(jpeg[start + 2 : start + 4], "big") :]
    return jpeg


@pytest.mark.parametrize("as_sent", [bytes, without_huffman_tables, lambda jpeg: jpeg + bytes(99)])
def test_red_is_red_in_mjpeg(as_sent):
    pixels = decode(as_sent(encode_jpeg(Frame(stripes()))), "MJPG", (96, 64), 0)
    assert stripe_colours(pixels) == pytest.approx(np.array(COLOURS), abs=4)


@pytest.mark.parametrize("code", ["MJPG", "YUYV"])
@pytest.mark.parametrize("kept", [0, 0.9])
def test_a_frame_that_is_cut_short_is_bad(code, kept):
    jpeg = encode_jpeg(Frame(stripes()))
    with pytest.raises(BadFrameError):
        decode(jpeg[: int(kept * len(jpeg))], code, (96, 64), 192)


@pytest.mark.parametrize(("code", "bits", "used"), [("Y10", None, 10), ("Y16", 14, 14)])
def test_no_bit_is_lost_white_stays_white_and_padding_is_dropped(code, bits, used):
    rows = np.array([[0, 1, 2**used - 1, 999]] * 2, "<u2")
    pixels = decode(rows.tobytes(), code, (3, 2), 8, bits)
    assert pixels.tolist() == [[0, 2 ** (16 - used), 65535]] * 2

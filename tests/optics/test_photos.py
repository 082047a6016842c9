import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from edge.errors import InputError
from edge.optics.frame import Frame
from edge.optics.photos import encode_jpeg, encode_png, list_photos, read_mask, read_photo

RGB = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


def test_red_is_red_both_ways(tmp_path):
    Image.new("RGB", (16, 16), "red").save(tmp_path / "red.png")
    frame = read_photo(tmp_path / "red.png")
    assert frame.pixels[0, 0].tolist() == [255, 0, 0]
    (tmp_path / "again.jpg").write_bytes(encode_jpeg(frame))
    assert read_photo(tmp_path / "again.jpg").pixels[0, 0] == pytest.approx([255, 0, 0], abs=3)


@pytest.mark.parametrize("pixels", [RGB, RGB[..., 0], RGB * np.uint16(255)])
def test_a_png_keeps_every_level(tmp_path, pixels):
    (tmp_path / "kept.png").write_bytes(encode_png(Frame(pixels)))
    assert np.array_equal(read_photo(tmp_path / "kept.png").pixels, pixels)


def test_alpha_is_dropped(tmp_path):
    Image.fromarray(RGB).convert("RGBA").save(tmp_path / "alpha.png")
    assert np.array_equal(read_photo(tmp_path / "alpha.png").pixels, RGB)


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_sixteen_bits_are_kept(tmp_path, name):
    cv2.imwrite(str(tmp_path / name), RGB[..., ::-1].astype(np.uint16) * 257)
    frame = read_photo(tmp_path / name)
    assert frame.pixels.dtype == np.uint16
    assert np.array_equal(frame.rgb8(), RGB)


@pytest.mark.parametrize("name", ["Größe 1.JPG", "turned.png"])
def test_exif_rotation_is_applied(tmp_path, name):
    upright = np.zeros((40, 60), np.uint8)
    upright[:16, :16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / name, exif=exif, quality=100)
    assert np.abs(read_photo(tmp_path / name).pixels.astype(int) - upright).max() < 16


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("exif", [b"", b"Exif\0\0II*\0\x08"], ids=["no exif", "exif cut short"])
def test_every_kind_of_jpeg_gives_the_pixels_that_opencv_does(tmp_path, mode, exif):
    Image.fromarray(RGB).convert(mode).save(tmp_path / "a.jpg", exif=exif, dpi=(72, 72))
    expected = cv2.imread(str(tmp_path / "a.jpg"), cv2.IMREAD_COLOR_RGB)
    assert np.array_equal(read_photo(tmp_path / "a.jpg").rgb8(), expected)


@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_is_turned_as_opencv_does(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif)
    expected = cv2.imread(str(tmp_path / "a.jpg"), cv2.IMREAD_COLOR_RGB)
    assert np.array_equal(read_photo(tmp_path / "a.jpg").pixels, expected)


def test_an_orientation_that_only_xmp_holds_turns_nothing(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", xmp=b'<rdf:Description tiff:Orientation="6"/>')
    assert read_photo(tmp_path / "a.jpg").pixels.shape == RGB.shape


@pytest.mark.parametrize("pixels", [RGB, RGB[..., 0]], ids=["colour", "grey"])
def test_stray_bytes_between_the_parts_of_a_jpeg_do_no_harm(tmp_path, pixels):
    content = encode_jpeg(Frame(pixels))
    (tmp_path / "clean.jpg").write_bytes(content)
    (tmp_path / "padded.jpg").write_bytes(content.replace(b"\xff\xda", bytes(3) + b"\xff\xda"))
    assert np.array_equal(*(read_photo(path).pixels for path in list_photos(tmp_path)))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".webp"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.9])
def test_a_truncated_photo_is_one_error_and_no_noise(tmp_path, capfd, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(RGB).save(path)
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(InputError, match=f"cut{suffix}"):
        read_photo(path)
    assert capfd.readouterr().err == ""


def test_a_huge_photo_is_refused_on_its_header(tmp_path):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 10_001, 10_000, 8, 0, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(InputError, match="100 megapixels"):
        read_photo(tmp_path / "huge.png")


def test_a_listing_has_photos_only(tmp_path):
    (tmp_path / "day 2").mkdir()
    for name in ("b.JPG", "day 2/a.png", "b.mask.png", "._b.JPG", "Thumbs.db", "labels.csv"):
        (tmp_path / name).touch()
    assert list_photos(tmp_path) == [tmp_path / "b.JPG", tmp_path / "day 2/a.png"]


def test_a_mask_in_colours_has_a_number_a_colour(tmp_path):
    colours = np.array([[[0, 0, 0], [255, 0, 0], [0, 255, 0], [255, 0, 0]]], np.uint8)
    Image.fromarray(colours).save(tmp_path / "mask.png")
    background, red, green, red_again = read_mask(tmp_path / "mask.png")[0]
    assert background == 0
    assert 0 != red == red_again != green != 0


@pytest.mark.parametrize("tail", [bytes(5000), b"\xff\xd9"], ids=["zeroed", "closed"])
def test_a_jpeg_that_decoders_would_paint_over_is_refused(tmp_path, tail):
    content = encode_jpeg(Frame(RGB))
    (tmp_path / "cut.jpg").write_bytes(content[: len(content) * 2 // 3] + tail)
    with pytest.raises(InputError, match="damaged"):
        read_photo(tmp_path / "cut.jpg")


def test_twelve_bits_are_scaled_and_a_dark_photo_stays_dark(tmp_path):
    grey = RGB[..., 0].astype(np.uint16)
    cv2.imwrite(str(tmp_path / "twelve.png"), grey * 16)
    cv2.imwrite(str(tmp_path / "dark.png"), grey // 20 * 257)
    assert np.array_equal(read_photo(tmp_path / "twelve.png").pixels >> 8, grey)
    assert np.array_equal(read_photo(tmp_path / "dark.png").pixels >> 8, grey // 20)


def test_a_palette_mask_gives_its_indices(tmp_path):
    mask = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    mask.putpalette([68, 1, 84, 0, 0, 0, 255, 0, 0])
    mask.save(tmp_path / "mask.png")
    assert read_mask(tmp_path / "mask.png").tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(("name", "expected"), [("m.jpg", "as PNG"), ("m.png", "background black")])
def test_a_mask_that_would_be_misread_is_refused(tmp_path, name, expected):
    Image.fromarray(np.array([[[255, 255, 255], [255, 0, 0]]], np.uint8)).save(tmp_path / name)
    with pytest.raises(InputError, match=expected):
        read_mask(tmp_path / name)

import resource
import struct
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from edge_shape.errors import InputError
from edge_shape.sources import pictures
from edge_shape.sources.pictures import read_header, read_picture

FORMATS = [
    (".jpg", {}),
    (".jpg", {"progressive": True}),
    (".png", {}),
    (".bmp", {}),
    (".gif", {}),
    (".ppm", {}),
    (".tif", {}),
    (".tif", {"compression": "tiff_lzw"}),
    (".tif", {"big_tiff": True}),
    (".avif", {"quality": 90, "speed": 10}),
    (".webp", {}),
    (".webp", {"lossless": True}),
    (".webp", {"xmp": b"<x/>"}),
]


@pytest.fixture(scope="module")
def picture(astronaut):
    return astronaut[40:190, 130:330]


@pytest.fixture(scope="module", params=FORMATS, ids=str)
def saved(request, picture, tmp_path_factory):
    suffix, options = request.param
    path = tmp_path_factory.mktemp("formats") / f"Grüße 顔{suffix.upper()}"
    Image.fromarray(picture[..., ::-1]).save(path, **options)
    return path


def test_each_format_is_read_in_colour_and_grey(saved, picture):
    assert cv2.absdiff(read_picture(saved), picture).mean() < 5
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    assert cv2.absdiff(read_picture(saved, grey=True), grey).mean() < 5


def test_the_limit_is_checked_before_decoding(saved, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 200 * 150 - 1)
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match="200x150 is past the limit"):
        read_picture(saved)


@pytest.mark.parametrize("kept", [0.001, 0.02, 0.5, 0.95])
def test_a_truncated_picture_is_refused(saved, kept, tmp_path):
    whole = saved.read_bytes()
    (tmp_path / "cut").write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(InputError, match="cut: "):
        read_picture(tmp_path / "cut")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.dictionaries(st.integers(2, 200), st.integers(0, 255), max_size=4))
def test_a_damaged_header_gives_a_picture_or_a_clear_error(saved, changes):
    data = bytearray(saved.read_bytes())
    for at, value in changes.items():
        data[at] = value
    damaged = saved.with_name("damaged")
    damaged.write_bytes(data)
    try:
        outcome = read_picture(damaged).dtype.name
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(("uint8", str(damaged)))


def png_header(side):
    chunk = b"IHDR" + struct.pack(">IIB4x", side, side, 8)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + chunk + zlib.crc32(chunk).to_bytes(4) + b"\0\0\0\0IDAT"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "is empty"),
        (b"<html>Not found</html>", "not a JPEG"),
        (png_header(20000), "120 megapixels"),
    ],
)
def test_bad_files_are_named(tmp_path, content, message):
    path = tmp_path / "bad.png"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"bad.png: .*{message}"):
        read_picture(path)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_pillow_does(tmp_path, picture, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"turned{suffix}"
    Image.fromarray(picture).save(path, exif=exif)
    with Image.open(path) as image:
        upright = np.array(ImageOps.exif_transpose(image))[..., ::-1]
    assert cv2.absdiff(read_picture(path), upright).mean() < 2
    assert read_header(path).size == upright.shape[1::-1]


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_deep_pictures_keep_their_contrast(tmp_path, picture, suffix, bits):
    grey = picture[..., 1]
    cv2.imwrite(str(tmp_path / f"deep{suffix}"), grey.astype(np.uint16) << (bits - 8))
    np.testing.assert_allclose(read_picture(tmp_path / f"deep{suffix}", grey=True), grey, atol=1)
    np.testing.assert_allclose(read_picture(tmp_path / f"deep{suffix}")[..., 0], grey, atol=1)


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("colour", [False, True])
def test_floating_point_pictures_are_read(tmp_path, picture, colour, grey):
    plain = picture if colour else picture[..., 1]
    uncompressed = [cv2.IMWRITE_TIFF_COMPRESSION, 1]
    cv2.imwrite(str(tmp_path / "float.tif"), plain.astype(np.float32) / 255, uncompressed)
    cv2.imwrite(str(tmp_path / "plain.tif"), plain)
    found, expected = (read_picture(tmp_path / n, grey=grey) for n in ["float.tif", "plain.tif"])
    np.testing.assert_allclose(found, expected, atol=1)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"byteorder": ">"}, {"compression": "zlib"}, {"tile": (32, 32)}, {"bigtiff": True}],
    ids=str,
)
@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(4), np.float32(1 / 255)], ids=repr)
def test_every_layout_of_tiff(tmp_path, picture, factor, options, planar):
    rgb = picture[..., ::-1].astype(factor.dtype) * factor
    stored, layout = (rgb.transpose(2, 0, 1), "separate") if planar else (rgb, "contig")
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", planarconfig=layout, **options)
    np.testing.assert_allclose(read_picture(tmp_path / "a.tif"), picture, atol=1)


@pytest.mark.parametrize(("kind", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_a_tiff_whose_zero_is_white_is_no_negative(tmp_path, picture, kind, white):
    grey = picture[..., 1]
    stored = ((255 - grey) * (white / 255)).astype(kind)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    read = read_picture(tmp_path / "a.tif", grey=True)
    assert np.corrcoef(read.ravel(), grey.ravel())[0, 1] > 0.99


def test_a_tiff_of_half_floats_is_not_said_to_be_no_tiff(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((8, 8), np.float16))
    with pytest.raises(InputError, match=r"a\.tif: .* kind of pixel is not read"):
        read_picture(tmp_path / "a.tif")


def test_heic_is_read_upright_or_the_extra_is_named(tmp_path, picture, monkeypatch):
    pytest.importorskip("pillow_heif").register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture[..., ::-1]).save(tmp_path / "a.heic", exif=exif.tobytes(), quality=90)
    assert cv2.absdiff(read_picture(tmp_path / "a.heic"), np.rot90(picture, -1)).mean() < 5
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"a\.heic: .*\[heic\]"):
        read_picture(tmp_path / "a.heic")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_running_out_of_memory_is_not_damage(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((6000, 6000), np.uint8))
    limits = resource.getrlimit(resource.RLIMIT_AS)
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**24, limits[1]))
    try:
        with pytest.raises(InputError, match="not enough memory"):
            read_picture(tmp_path / "a.png")
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK"])
def test_every_pixel_layout_becomes_bgr(tmp_path, picture, mode):
    image = Image.fromarray(picture).convert(mode)
    path = tmp_path / ("a.jpg" if mode == "CMYK" else "a.png")
    image.save(path)
    assert cv2.absdiff(read_picture(path), np.array(image.convert("RGB"))[..., ::-1]).mean() < 5

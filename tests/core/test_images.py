import io
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import fz

RGB = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)
GREY = RGB[..., 0]
OPAQUE = np.dstack([RGB, np.full_like(GREY, 255)])


def with_pillow(array, file_format, mode=None, **options):
    picture = Image.fromarray(array)
    return lambda path: (picture.convert(mode) if mode else picture).save(path, file_format, **options)


def with_tifffile(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


def encoded(codec, array, **options):
    return lambda path: path.write_bytes(getattr(imagecodecs, f"{codec}_encode")(array, **options))


def deep_png(array):
    return encoded("png", array)


def deep_ppm(array, top):
    return lambda path: path.write_bytes(b"P6 56 40 %d\n" % top + array.astype(">u2").tobytes())


def psd(array):
    header = b"8BPS" + struct.pack(">H6xHIIHH", 1, 3, 40, 56, 8 * array.itemsize, 3) + bytes(14)
    return lambda path: path.write_bytes(header + np.moveaxis(array, 2, 0).astype(f">u{array.itemsize}").tobytes())


COLOUR_FORMS = {
    "png": with_pillow(RGB, "PNG"),
    "bmp": with_pillow(RGB, "BMP"),
    "webp": with_pillow(RGB, "WEBP", lossless=True),
    "tiff": with_pillow(RGB, "TIFF", compression="tiff_lzw"),
    "alpha": with_pillow(OPAQUE, "PNG"),
    "cmyk": with_pillow(RGB, "TIFF", "CMYK"),
    "png 16": deep_png(RGB * np.uint16(257)),
    "png 16 alpha": deep_png(OPAQUE * np.uint16(257)),
    "png 12 in 16": deep_png(RGB * np.uint16(16)),
    "tiff 16": with_tifffile(RGB * np.uint16(257), compression="lzw"),
    "tiff 12 in 16": with_tifffile(np.rint(RGB * (4095 / 255)).astype(np.uint16)),
    "tiff planar": with_tifffile(np.moveaxis(RGB * np.uint16(256), 2, 0), photometric="rgb", planarconfig="separate"),
    "ppm": with_pillow(RGB, "PPM"),
    "ppm 12 in 16": deep_ppm(RGB * np.uint16(16), 65535),
    "ppm 12": deep_ppm(RGB * np.uint16(16) + 8, 4095),
    "jpeg 2000": with_pillow(RGB, "JPEG2000"),
    "jpeg 2000 raw": with_pillow(RGB, "JPEG2000", no_jp2=True),
    "jpeg 2000 12 in 16": encoded("jpeg2k", RGB * np.uint16(16), level=0),
    "jpeg 2000 12": encoded("jpeg2k", RGB * np.uint16(16), level=0, bitspersample=12),
    "jpeg xl": encoded("jpegxl", RGB, lossless=True),
    "jpeg xl 16 in a box": encoded("jpegxl", RGB * np.uint16(257), lossless=True, usecontainer=True),
    "tga": with_pillow(RGB, "TGA", compression="tga_rle"),
    "psd": psd(RGB),
    "psd 16": psd(RGB * np.uint16(257)),
    "float to 1": with_tifffile(RGB / np.float32(255), photometric="rgb"),
    "float to 255": with_tifffile(RGB.astype(float), photometric="rgb"),
}
GREY_FORMS = {
    "png": with_pillow(GREY, "PNG"),
    "gif": with_pillow(GREY, "GIF"),
    "palette": with_pillow(GREY, "PNG", "P"),
    "alpha": with_pillow(GREY, "PNG", "LA"),
    "png 16": with_pillow(GREY * np.uint16(257), "PNG"),
    "png 12 in 16": with_pillow(GREY * np.uint16(16), "PNG"),
    "tiff white is zero": with_tifffile(~(GREY * np.uint16(257)), photometric="miniswhite"),
}


@pytest.mark.parametrize("form", COLOUR_FORMS)
def test_lossless_colour_forms_read_alike_whatever_the_name(form, tmp_path):
    COLOUR_FORMS[form](tmp_path / "picture.jpg")
    assert np.array_equal(fz.read_image(tmp_path / "picture.jpg").pixels, RGB)


@pytest.mark.parametrize("form", GREY_FORMS)
def test_lossless_grey_forms_read_alike(form, tmp_path):
    GREY_FORMS[form](tmp_path / "picture")
    assert np.array_equal(fz.read_image(tmp_path / "picture").grey, GREY)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_orientation_is_applied_once(orientation, file_format, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(tmp_path / "picture", file_format, exif=exif)
    with (tmp_path / "picture").open("rb") as file:
        displayed = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert displayed.shape[:2] == ((56, 40) if orientation > 4 else (40, 56))
    assert np.array_equal(fz.read_image(tmp_path / "picture").pixels, displayed)


def test_a_deep_tiff_is_oriented(tmp_path):
    tifffile.imwrite(tmp_path / "deep.tif", RGB * np.uint16(257), extratags=[(274, "H", 1, 6)])
    assert np.array_equal(fz.read_image(tmp_path / "deep.tif").pixels, np.rot90(RGB, -1))


@pytest.mark.parametrize("values", [GREY + np.uint16(30_000), GREY * 1e-5, GREY * 40.0 - 3000, GREY * np.int32(9999)])
def test_data_in_an_unusual_range_keeps_its_content(values):
    values = values.copy()
    values[0, 0] = values.max() * 2  # a hot pixel
    grey = fz.Image.from_array(values).grey
    assert np.abs(grey.astype(int) - GREY).ravel()[1:].max() <= 2


def test_a_picture_held_in_alpha_alone_is_seen():
    stencil = np.dstack([np.zeros_like(RGB), GREY])
    assert np.array_equal(fz.Image.from_array(stencil).grey, 255 - GREY)


def test_what_lies_under_clear_pixels_is_not_analysed():
    cut_out = OPAQUE.copy()
    cut_out[:10, :, 3] = 0
    pixels = fz.Image.from_array(cut_out).pixels
    assert (pixels[:10] == 255).all() and np.array_equal(pixels[10:], RGB[10:])


@given(st.sampled_from(["PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF", "AVIF"]), st.floats(0, 0.9))
def test_a_cut_file_gets_a_one_line_reason(tmp_path_factory, file_format, share):
    whole, path = io.BytesIO(), tmp_path_factory.mktemp("cut") / "picture"
    Image.fromarray(RGB).save(whole, file_format)
    path.write_bytes(whole.getvalue()[: int(share * whole.tell())])
    with pytest.raises(fz.MediaError) as error:
        fz.read_image(path)
    assert "\n" not in str(error.value)


def png_declaring(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(bytes(100))) + chunk(b"IEND")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"a shopping list", "not a picture"),
        (b"%PDF-1.7\n", "The PDF is damaged"),
        (b"II*\0\x10\0\0\0CR\2\0", "RAW"),
        (b"\xff\x0a" + (3 << 1 | 99_999 << 3 | 1 << 33).to_bytes(10, "little"), "100000×100000"),
        (png_declaring(16_000, 16_000), "250 MP"),
        (png_declaring(100_000, 100_000), "250 MP"),
    ],
)
def test_what_cannot_be_read_says_why(content, words, tmp_path):
    (tmp_path / "picture.png").write_bytes(content)
    with pytest.raises(fz.MediaError, match=words):
        fz.read_image(tmp_path / "picture.png")


def test_a_raw_file_is_developed_and_its_thumbnail_never_stands_in(tmp_path, monkeypatch):
    light = np.kron(GREY[:6, :8], np.ones((16, 16)))
    dng = [(50706, "B", 4, (1, 4, 0, 0), True), (271, "s", 0, "Maker", True), (272, "s", 0, "Model", True)]
    mosaic = [(33421, "H", 2, (2, 2), True), (33422, "B", 4, (0, 1, 1, 2), True)]
    with tifffile.TiffWriter(tmp_path / "camera.dng") as tiff:
        tiff.write(RGB, subifds=1, subfiletype=1, extratags=dng)
        tiff.write((light * 200).astype(np.uint16), photometric="cfa", subfiletype=0, extratags=mosaic)
    developed = fz.read_image(tmp_path / "camera.dng").grey
    assert developed.shape == light.shape and np.corrcoef(developed.ravel(), light.ravel())[0, 1] > 0.9
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(fz.MediaError, match=r"\[raw\]"):
        fz.read_image(tmp_path / "camera.dng")


@given(st.sampled_from([-9999.0, -3.4e38, 1e30, np.nan]), st.integers(1, 20))
def test_a_no_data_value_does_not_flatten_the_rest(no_data, rows):
    values = (GREY * 0.01 + 20).astype(np.float32)
    values[:rows] = no_data
    assert np.abs(fz.Image.from_array(values).grey.astype(int) - GREY)[rows:].max() <= 3


@given(st.integers(1, 12), st.sampled_from([1, 4, 16]), st.booleans())
def test_a_burnt_in_bar_does_not_flatten_the_rest(rows, gain, lettered):
    values = GREY * np.uint16(gain)
    values[-rows:, 10:40] = 65535
    if lettered:
        values[-rows - 1, 10:40] = np.linspace(5000, 60000, 30)  # a smoothed edge
    assert np.abs(fz.Image.from_array(values).grey.astype(int) - GREY)[:25].max() <= 3


def test_heic_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    with pytest.raises(fz.MediaError, match=r"\[heic\]"):
        fz.read_image(tmp_path / "phone.heic")


def test_real_files_in_many_encodings_keep_their_content(data):
    for path in sorted((data / "formats").iterdir()):
        image = fz.read_image(path)
        assert image.grey.std() > 10 or image.grey.size == 1, path.name
    upright, turned = (fz.read_image(data / f"formats/Landscape_{tag}.jpg").grey for tag in (1, 6))
    assert np.median(np.abs(upright.astype(int) - turned)) < 3

"""Files of several pictures, and files that are not whole: all is analysed, or named as unread."""

import io
import struct

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import fz

RNG = np.random.default_rng(0)
PLANES = RNG.integers(0, 200, (6, 48, 64), np.uint8)
SCENE = cv2.resize(RNG.integers(30, 220, (6, 8, 3), np.uint8), (128, 96), interpolation=cv2.INTER_CUBIC)
QUIET = fz.Method("quiet", lambda *_: fz.Detection("not-found"))


def parts(path):
    with fz.open_file(path) as contents:
        return {part.name: part.image().pixels for part in contents.pictures}


def greys(path):
    return {name: pixels[..., 0].tolist() for name, pixels in parts(path).items()}


def check(path):
    return fz.detect(path, QUIET, threads=1)[0]


GREY = {"photometric": "minisblack"}
STACKS = {
    "pages": (PLANES, GREY | {"metadata": None}, "page 6"),
    "imagej": (PLANES, {"imagej": True, "metadata": {"axes": "ZYX"}}, "plane 6"),
    "imagej in one directory": (PLANES, {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}}, "plane 6"),
    "hyperstack": (PLANES.reshape(3, 2, 48, 64), {"imagej": True, "metadata": {"axes": "TCYX"}}, "time 3, channel 2"),
    "ome": (PLANES, GREY | {"ome": True}, "page 6"),
    "volume": (PLANES, GREY | {"volumetric": True, "tile": (2, 16, 16)}, "plane 6"),
    "planar channels": (PLANES, GREY | {"planarconfig": "separate"}, "channel 6"),
    "interleaved channels": (np.moveaxis(PLANES, 0, 2), GREY | {"planarconfig": "contig"}, "channel 6"),
}


@pytest.mark.parametrize("form", STACKS)
@pytest.mark.parametrize("byteorder", "<>")
def test_every_plane_of_a_tiff_is_a_part(tmp_path, form, byteorder):
    array, options, last = STACKS[form]
    tifffile.imwrite(tmp_path / "a.tif", array * np.uint16(257), byteorder=byteorder, **options)
    read = greys(tmp_path / "a.tif")
    assert list(read.values()) == PLANES.tolist() and list(read)[-1] == last


def test_a_finding_names_its_plane(tmp_path):
    stack = PLANES.copy()
    stack[4, 5:9, 10:20] = 255
    tifffile.imwrite(tmp_path / "a.tif", stack, **STACKS["imagej in one directory"][1])
    [result] = fz.detect(tmp_path / "a.tif", fz.Method("lit", lambda image, *_: image.grey > 250))
    assert result.findings[0].regions == (fz.Region((10, 5, 10, 4), "altered", page=4),)
    assert result.media["parts"][4]["name"] == "plane 5" and result.marked(4).sum() == 40


def test_a_stack_that_is_cut_short_is_not_cleared(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", PLANES, **STACKS["imagej in one directory"][1])
    path.write_bytes(path.read_bytes()[:-5000])
    assert check(path).status == "inconclusive"


@pytest.mark.parametrize(("meaning", "count"), [("unspecified", 2), ("unassalpha", 1)])
def test_an_extra_sample_is_alpha_only_if_it_says_so(tmp_path, meaning, count):
    extra = np.zeros(SCENE.shape[:2], np.uint8)
    extra[:10] = 255
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([SCENE, extra]), photometric="rgb", extrasamples=[meaning])
    read = list(parts(tmp_path / "a.tif").values())
    assert len(read) == count and np.array_equal(read[0], SCENE) == (meaning == "unspecified")


@pytest.mark.parametrize("layout", ["thumbnail first", "reduced page", "pyramid in SubIFDs", "undeclared pyramid"])
def test_reduced_copies_are_named_and_not_analysed(tmp_path, layout):
    half = cv2.resize(SCENE, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    writes = {
        "thumbnail first": [(half, {"subifds": 1, "subfiletype": 1}), (SCENE, {"subfiletype": 0})],
        "reduced page": [(SCENE, {}), (half[:20], {"subfiletype": 1})],
        "pyramid in SubIFDs": [(SCENE, {"subifds": 1}), (half, {"subfiletype": 1})],
        "undeclared pyramid": [(SCENE, {"metadata": None}), (half, {"metadata": None})],
    }
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for array, options in writes[layout]:
            tiff.write(array, **options)
    result = check(tmp_path / "a.tif")
    assert (result.status, result.media["sizes"]) == ("not-found", [[128, 96]]) and "Reduced copies" in result.reason


def test_pages_keep_their_order_and_one_of_half_the_size_is_a_page(tmp_path):
    pages = [PLANES[0], PLANES[1, :24, :32], PLANES[2]]
    for number in range(2, 4):
        with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
            for page in pages[:number]:
                tiff.write(page, metadata=None)
        assert list(greys(tmp_path / "a.tif").values()) == [page.tolist() for page in pages[:number]]


def test_a_page_appended_to_a_described_stack_is_read(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANES[:5], imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(tmp_path / "a.tif", PLANES[5], append="force", metadata=None)
    assert list(greys(tmp_path / "a.tif").values()) == PLANES.tolist()


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("space", ["cielab", "icclab", "ycbcr"])
def test_other_colour_spaces_are_shown_as_rgb(tmp_path, space, bits):
    ycbcr = np.asarray(PIL.Image.fromarray(SCENE).convert("YCbCr"))
    samples = ycbcr if space == "ycbcr" else cv2.cvtColor(SCENE, cv2.COLOR_RGB2Lab)
    samples = samples ^ np.array([0, 128, 128], np.uint8) if space == "cielab" else samples
    options = {"subsampling": (1, 1)} if space == "ycbcr" else {}
    tifffile.imwrite(tmp_path / "a.tif", samples.astype(f"u{bits // 8}") << bits - 8, photometric=space, **options)
    assert np.abs(fz.read_image(tmp_path / "a.tif").pixels.astype(int) - SCENE).mean() < 2


@pytest.mark.parametrize("dtype", ["i1", "u4", "i8", "f2", "f8", "c8"])
def test_tiffs_of_any_number_type_are_read(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", (PLANES[0] // 2).astype(dtype), bigtiff=True, compression="zstd")
    assert np.corrcoef(fz.read_image(tmp_path / "a.tif").grey.ravel(), PLANES[0].ravel())[0, 1] > 0.99


def jpeg(pixels=None, **options):
    data = io.BytesIO()
    pixels = np.clip(SCENE + RNG.integers(-20, 20, SCENE.shape), 0, 255).astype(np.uint8) if pixels is None else pixels
    PIL.Image.fromarray(pixels).save(data, "JPEG", quality=90, **options)
    return data.getvalue()


JPEGS = [jpeg(), jpeg(progressive=True), jpeg(restart_marker_rows=1)]


@pytest.mark.parametrize("data", JPEGS, ids=["baseline", "progressive", "restarts"])
@pytest.mark.parametrize("ending", [b"", b"\xff\xc4\0\1junk", b"\xff\x02"])
def test_a_jpeg_that_only_lacks_its_end_marker_is_read_whole(tmp_path, data, ending):
    (tmp_path / "a.jpg").write_bytes(data[:-2] + ending)
    result = check(tmp_path / "a.jpg")
    assert result.status == "not-found" and "no end marker" in result.reason
    assert np.array_equal(fz.read_image(tmp_path / "a.jpg").pixels, np.asarray(PIL.Image.open(io.BytesIO(data))))


@given(st.sampled_from(JPEGS), st.floats(0.4, 0.95), st.sampled_from([None, b"\xff\xd9", b"\xff\xd8", b"\xff\x5a"]))
def test_a_damaged_jpeg_is_analysed_as_far_as_it_decodes(tmp_path_factory, data, share, stray):
    cut, path, seen = int(share * len(data)), tmp_path_factory.mktemp("damaged") / "a.jpg", []
    path.write_bytes(data[:cut] + (stray + data[cut:] if stray else b""))
    [result] = fz.detect(path, fz.Method("see", lambda image, *_: seen.append(image.pixels) or QUIET.run()))
    assert result.status == "inconclusive" and "The JPEG is damaged" in result.reason
    assert np.abs(seen[0][:8].astype(int) - SCENE[:8]).mean() < 12
    with pytest.raises(fz.MediaError, match="damaged"):
        fz.read_image(path)


def test_two_jpegs_in_a_row_are_two_pictures_but_a_preview_is_none(tmp_path):
    (tmp_path / "two.jpg").write_bytes(JPEGS[0] + JPEGS[1])
    (tmp_path / "preview.jpg").write_bytes(JPEGS[0] + jpeg(SCENE[:24, :32]))
    first = PIL.Image.fromarray(SCENE)
    first.save(tmp_path / "camera.jpg", "MPO", save_all=True, append_images=[first, first])
    assert [len(parts(tmp_path / name)) for name in ("two.jpg", "preview.jpg", "camera.jpg")] == [2, 1, 1]


def test_only_real_metadata_files_of_macos_are_passed_over(tmp_path):
    (tmp_path / "._real.jpg").write_bytes(JPEGS[0])
    (tmp_path / "._meta.jpg").write_bytes(struct.pack(">II", 0x00051607, 0x00020000) + bytes(100))
    assert fz.may_be_media(str(tmp_path / "._real.jpg")) and not fz.may_be_media(str(tmp_path / "._meta.jpg"))


def test_a_method_that_compares_pictures_gets_them_all(tmp_path):
    def same(described, options, runtime):
        first, second = (one.part for one in described if one.description == PLANES[1].sum())
        regions = fz.Region((0, 0, 8, 8), part=first), fz.Region((4, 4, 8, 8), part=second)
        return fz.Detection(
            "found", 1, (fz.Finding(1, regions),), details={"series": [one.series for one in described]}
        )

    tifffile.imwrite(tmp_path / "a.tif", PLANES[[0, 1, 2, 1]], photometric="minisblack", metadata=None)
    [result] = fz.detect(tmp_path / "a.tif", fz.Method("same", same, describe=lambda image, *_: image.grey.sum()))
    assert [region.page for region in result.findings[0].regions] == [1, 3] and result.details["series"] == [None] * 4
    assert [result.marked(page).sum() for page in range(4)] == [0, 64, 0, 64]

import io

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageEnhance
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st

PLACE = 260, 120, 70, 70


def altered(photo):
    x, y, width, height = PLACE
    pixels = photo.copy()
    pixels[y : y + height, x : x + width] = skimage.data.astronaut()[60 : 60 + height, 280 : 280 + width]
    return pixels


def read(files, pixels, thumbnail, orientation=1):
    result, facts = files.read(files.jpeg(pixels, quality=90, exif=files.exif_with(thumbnail, orientation)))
    return result, facts["EXIF thumbnail"]


def assert_near(box, expected):
    assert np.abs(np.subtract(box, expected)).max() <= 16, box


def test_a_preview_that_differs_in_one_place_is_found_and_shown_beside_the_picture(files, photo):
    result, fact = read(files, altered(photo), files.thumbnail(photo))
    [finding] = result.findings
    assert result.status == "found" and "differs from the picture in one place" in fact
    assert_near(finding.regions[0].box, PLACE)
    assert result.marked()[150, 290] and not result.marked()[20, 20]
    assert [(one.finding, one.pixels.shape[1]) for one in result.illustrations] == [(1, 160), (1, 600)]


def test_the_place_is_that_in_the_picture_as_displayed(files, photo):
    result, fact = read(files, altered(photo), files.thumbnail(photo), orientation=6)
    assert_near(result.findings[0].regions[0].box, (400 - 120 - 70, 260, 70, 70))
    assert "turned" not in fact


def test_it_is_found_also_after_a_crop_and_toning(files, photo):
    result, fact = read(
        files, (255 * (altered(photo)[30:, 50:-20] / 255) ** 0.8).astype(np.uint8), files.thumbnail(photo)
    )
    assert_near(result.findings[0].regions[0].box, (210, 90, 70, 70))
    assert "shows more" in fact


def enhanced(kind, factor):
    return lambda pixels: np.asarray(kind(PIL.Image.fromarray(pixels)).enhance(factor))


def stamped(pixels):
    picture = PIL.Image.fromarray(pixels)
    PIL.ImageDraw.Draw(picture).text((380, 352), "2019 07 14", "white", font_size=34, stroke_width=4)
    return np.asarray(picture)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda pixels: pixels, "matches the picture"),
        (lambda pixels: pixels[40:-30, 100:-60], "shows more"),
        (np.rot90, "(turned)"),
        (np.fliplr, "(turned)"),
        (enhanced(PIL.ImageEnhance.Brightness, 1.4), "toned"),
        (enhanced(PIL.ImageEnhance.Color, 0), "toned"),
        (stamped, "a strip at the edge"),
        (lambda _: skimage.data.astronaut(), "could not be matched"),
    ],
)
def test_other_changes_to_the_picture_are_facts(files, photo, change, words):
    result, fact = read(files, change(photo), files.thumbnail(photo))
    assert result.status == "not-found" and words in fact


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda pixels: np.pad(pixels, ((25,), (0,), (0,))), "(padded)"),
        (lambda pixels: pixels[:, 100:-100], "(cropped)"),
        (np.zeros_like, "is blank"),
    ],
)
def test_how_the_preview_was_framed_is_a_fact(files, photo, change, words):
    result, fact = read(files, photo, files.thumbnail(change(photo)))
    assert result.status == "not-found" and words in fact


@settings(max_examples=15)
@given(
    margins=st.tuples(*[st.integers(0, 80)] * 4),
    quarters=st.integers(0, 3),
    gamma=st.floats(0.5, 1.8),
    resample=st.sampled_from(PIL.Image.Resampling),
)
def test_no_mix_of_crop_turn_tone_and_resampling_is_found(files, photo, margins, quarters, gamma, resample):
    top, bottom, left, right = margins
    pixels = np.rot90(255 * (photo[top : 400 - bottom, left : 600 - right] / 255) ** gamma, quarters)
    assert read(files, pixels.astype(np.uint8), files.thumbnail(photo, resample))[0].status == "not-found"


def test_damage_to_either_is_no_difference(files, photo):
    thumbnail = files.thumbnail(photo)
    result, fact = read(files, photo, thumbnail[: len(thumbnail) * 4 // 5] + b"\xff\xd9")
    assert result.status == "not-found" and "damaged" in fact
    whole = files.jpeg(photo, exif=files.exif_with(thumbnail))
    result, facts = files.read(whole[: len(whole) * 5 // 6])
    assert (result.status, result.findings) == ("inconclusive", ()) and "damaged" in facts["EXIF thumbnail"]


def test_photoshops_own_thumbnail_counts_too(files, photo):
    resource = bytes(28) + files.thumbnail(photo)
    block = b"Photoshop 3.0\0" + b"8BIM\x04\x0c\0\0" + len(resource).to_bytes(4) + resource
    result, _ = files.read(files.with_segment(files.jpeg(altered(photo)), 0xED, block))
    assert "Photoshop thumbnail" in result.findings[0].description


def test_a_further_picture_is_compared_only_if_it_is_listed_as_a_preview(files, photo):
    main, other = PIL.Image.fromarray(altered(photo)), PIL.Image.fromarray(photo)
    main.save(stream := io.BytesIO(), "MPO", save_all=True, append_images=[other])
    result, facts = files.read(data := stream.getvalue())
    assert result.status == "not-found" and "not compared" in facts["Further pictures"]
    second_entry = data.index(b"MPF\0") + 4 + 50 + 16  # past the lead, the directory and the first entry
    result, facts = files.read(data[:second_entry] + b"\1\0\1\0" + data[second_entry + 4 :])
    assert result.status == "found" and "in one place" in facts["Large preview 1"]

"""PDF, DOCX and PPTX: each embedded picture, at its own resolution, as the page shows it."""

import io
import re
import zlib

import docx
import numpy as np
import PIL.Image
import pptx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pptx.util import Pt

import fz

RNG = np.random.default_rng(0)
FIRST, SECOND = RNG.integers(0, 200, (2, 60, 90, 3), np.uint8)
LOGO = RNG.integers(0, 200, (20, 20, 3), np.uint8)
QUIET = fz.Method("quiet", lambda *_: fz.Detection("not-found"))


def stream(entries, data):
    return b"<< %s /Length %d >>\nstream\n%s\nendstream" % (entries.encode(), len(data), data)


def image(pixels, more=""):
    space = "DeviceRGB" if pixels.ndim == 3 else "DeviceGray"
    size = f"/Width {pixels.shape[1]} /Height {pixels.shape[0]}"
    entries = f"/Subtype /Image {size} /ColorSpace /{space} /BitsPerComponent 8 /Filter /FlateDecode {more}"
    return stream(entries, zlib.compress(pixels.tobytes()))


def pdf(path, pages, objects, page="", trailer=""):
    """`objects` are numbered from 3, and the content streams in `pages` know them as /X3, /X4 and so on."""
    names = " ".join(f"/X{number} {number} 0 R" for number in range(3, 3 + len(objects)))
    font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    first = 3 + len(objects)
    kids = " ".join(f"{first + 2 * number} 0 R" for number in range(len(pages)))
    bodies = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode(),
        *objects,
    ]
    for content in pages:
        entries = f"/MediaBox [0 0 400 600] /Resources << /XObject << {names} >> {font} >> {page}"
        bodies += [f"<< /Type /Page /Parent 2 0 R {entries} /Contents {len(bodies) + 2} 0 R >>".encode()]
        bodies += [stream("", content.encode())]
    data, offsets = b"%PDF-1.7\n", []
    for number, body in enumerate(bodies, 1):
        offsets.append(len(data))
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    end = f"trailer\n<< /Size {len(bodies) + 1} /Root 1 0 R {trailer} >>\nstartxref\n{len(data)}\n%%EOF\n"
    path.write_bytes(data + f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n{table}{end}".encode())
    return path


def draw(number, *matrix):
    return f"q {' '.join(f'{value:.4f}' for value in matrix)} cm /X{number} Do Q "


def text(words, x, y):
    return f"BT /F 9 Tf {x} {y} Td ({words}) Tj ET "


def read(path):
    with fz.open_file(path) as contents:
        return [(part.name, part.box, part.image().pixels) for part in contents.pictures]


def check(path):
    return fz.detect(path, QUIET, threads=1)[0]


@given(st.floats(20, 150), st.floats(20, 150), st.integers(0, 3), st.booleans(), st.sampled_from([0, 90, 180, 270]))
def test_a_picture_keeps_its_very_pixels_as_the_page_turns_it(tmp_path_factory, width, height, turns, flip, page_turn):
    linear = np.linalg.matrix_power([[0, -1], [1, 0]], turns) @ np.diag([-width if flip else width, height])
    content = draw(3, *linear.T.ravel(), 200.37, 300.81) + "0 0 400 600 re f " + text("over it", 190, 300)
    path = pdf(tmp_path_factory.mktemp("pdf") / "a.pdf", [content], [image(FIRST)], f"/Rotate {page_turn}")
    [(_, _, pixels)] = read(path)
    assert np.array_equal(pixels, np.rot90(FIRST[:, :: -1 if flip else 1], turns - page_turn // 90))


def test_what_is_clipped_masked_or_off_the_page_is_not_analysed(tmp_path):
    mask = np.full(FIRST.shape[:2], 255, np.uint8)
    mask[:, 60:] = 0
    form = stream(
        "/Subtype /Form /BBox [0 0 500 500] /Matrix [1 0 0 1 5 5]",
        f"10 20 40 30 re W n {draw(3, 90, 0, 0, 60, 0, 0)}".encode(),
    )
    content = draw(6, 2, 0, 0, 2, 50, 400) + draw(4, 90, 0, 0, 60, 100, 100) + draw(3, 90, 0, 0, 60, 900, 0)
    objects = [image(FIRST), image(SECOND, "/SMask 5 0 R"), image(mask), form]
    (_, box, clipped), (_, _, masked) = read(pdf(tmp_path / "a.pdf", [content], objects))
    assert np.array_equal(clipped, FIRST[10:40, 10:50]) and box == pytest.approx((160, 180, 160, 120), abs=0.1)
    assert np.array_equal(masked[:, :60], SECOND[:, :60]) and (masked[:, 60:] == 255).all()


def test_a_tilted_picture_is_shown_tilted(tmp_path):
    [(_, _, pixels)] = read(pdf(tmp_path / "a.pdf", [draw(3, 63.64, 63.64, -42.43, 42.43, 200, 200)], [image(FIRST)]))
    assert pixels.shape[:2] == (107, 107) and (pixels[0, 0] == 255).all() and pixels[40:60, 40:60].mean() < 120


@pytest.mark.parametrize(("rows", "columns"), [(1, 90), (7, 90), (25, 32)])
def test_strips_and_tiles_are_joined(tmp_path, rows, columns):
    tiles = {(x, y): FIRST[y : y + rows, x : x + columns] for y in range(0, 60, rows) for x in range(0, 90, columns)}
    content = "".join(
        draw(number, 0.48 * tile.shape[1], 0, 0, 0.48 * len(tile), 50.3 + 0.48 * x, 500.1 - 0.48 * (y + len(tile)))
        for number, ((x, y), tile) in enumerate(tiles.items(), 3)
    )
    [(_, _, pixels)] = read(pdf(tmp_path / "a.pdf", [content], [*map(image, tiles.values())]))
    assert np.array_equal(pixels, FIRST)


def test_places_are_named_by_figure_and_page_and_logos_are_left_out(tmp_path):
    logo, figure = draw(5, 20, 0, 0, 20, 10, 570), draw(3, 180, 0, 0, 120, 50, 400)
    words = text("Figure 3. Cells.", 50, 380) + text("Fig. 9A shows it", 50, 395) + text("FIG. 4: Blots", 50, 80)
    pages = [logo + figure, logo, logo + figure + draw(4, 180, 0, 0, 120, 50, 100) + words, logo]
    path = pdf(tmp_path / "a.pdf", pages, [image(FIRST), image(SECOND), image(LOGO)])
    assert [name for name, _, _ in read(path)] == ["page 1", "Figure 3, page 3", "Figure 4, page 3"]
    assert "recur in one place" in check(path).reason


def test_a_region_is_given_in_the_units_of_its_page(tmp_path):
    lit = FIRST.copy()
    lit[10:20, 30:60] = 255
    path = pdf(tmp_path / "a.pdf", ["", draw(3, 180, 0, 0, 120, 50, 400)], [image(lit)])
    [result] = fz.detect(path, fz.Method("lit", lambda image, *_: image.grey > 250))
    assert result.media["kind"] == "document" and result.media["sizes"] == [[800, 1200]] * 2
    assert result.findings[0].regions == (fz.Region((220, 200, 120, 40), "altered", page=1, part=0),)
    assert fz.bounding_box(result.marked(1)) == (220, 200, 120, 40) and not result.marked(0).any()


def test_a_document_without_pictures_says_so(tmp_path):
    result = check(pdf(tmp_path / "a.pdf", [text("Only words", 50, 50)], []))
    assert result.status == "not-found" and "holds no picture" in result.reason


def test_a_picture_that_cannot_be_decoded_is_named(tmp_path):
    broken = stream(
        "/Subtype /Image /Width 50 /Height 50 /ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter /DCTDecode", b"junk"
    )
    result = check(
        pdf(tmp_path / "a.pdf", [draw(3, 90, 0, 0, 60, 9, 9), draw(4, 50, 0, 0, 50, 9, 9)], [image(FIRST), broken])
    )
    assert result.status == "inconclusive" and result.reason.startswith("Page 2: The picture is damaged")


@given(st.floats(0.05, 0.95))
def test_a_pdf_that_is_cut_short_is_never_cleared(tmp_path_factory, share):
    path = pdf(tmp_path_factory.mktemp("cut") / "a.pdf", [draw(3, 90, 0, 0, 60, 9, 9)] * 2, [image(LOGO)])
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert check(path).status in ("failed", "inconclusive") and "cut short" in check(path).reason


def test_what_cannot_be_analysed_is_refused_with_its_cause(tmp_path):
    keys = f"/O <{'11' * 32}> /U <{'22' * 32}>"
    locked = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 {keys} >> /ID [<00> <00>]"
    huge = image(LOGO).replace(b"/Width 20 /Height 20", b"/Width 60000 /Height 60000")
    (tmp_path / "old.doc").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    (tmp_path / "locked.docx").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    (tmp_path / "cut.pptx").write_bytes(b"PK\3\4" + bytes(100))
    causes = {
        pdf(tmp_path / "locked.pdf", [""], [], trailer=locked): "encrypted",
        pdf(tmp_path / "long.pdf", [""] * 2001, []): "limit of 2,000",
        pdf(tmp_path / "huge.pdf", [draw(3, 90, 0, 0, 60, 9, 9)], [huge]): "limit of 2,000 MP",
        tmp_path / "old.doc": "old binary format",
        tmp_path / "locked.docx": "encrypted",
        tmp_path / "cut.pptx": "damaged",
    }
    for path, cause in causes.items():
        assert check(path).status == "failed" and cause in check(path).reason


def png(pixels):
    PIL.Image.fromarray(pixels).save(data := io.BytesIO(), "PNG")
    return data


def test_slides_show_pictures_cropped_flipped_turned_and_grouped(tmp_path):
    deck = pptx.Presentation()
    one, two = (deck.slides.add_slide(deck.slide_layouts[6]).shapes for _ in range(2))
    picture = one.add_picture(png(FIRST), Pt(100), Pt(100), Pt(80), Pt(40))
    picture.crop_left, picture.crop_bottom, picture.rotation = 1 / 3, 0.5, 90
    picture.element.spPr.xfrm.set("flipH", "1")
    one.add_textbox(Pt(100), Pt(200), Pt(200), Pt(20)).text_frame.text = "Figure EV2. Blots"
    group = two.add_group_shape()
    group.shapes.add_picture(png(SECOND), Pt(10), Pt(20), Pt(90), Pt(60))
    group.left, group.width = Pt(200), Pt(180)
    deck.save(tmp_path / "deck")
    first, second = read(tmp_path / "deck")
    assert first[0] == "Figure EV2, slide 1" and first[1] == pytest.approx((240, 160, 80, 160))
    assert np.array_equal(first[2], np.rot90(FIRST[:30, :29:-1], -1))
    assert second[:2] == ("slide 2", pytest.approx((400, 40, 360, 120))) and np.array_equal(second[2], SECOND)


def test_word_pictures_get_the_caption_that_follows_and_links_are_not_fetched(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].add_run().add_picture(png(LOGO))
    document.add_picture(png(FIRST))
    document.add_page_break()
    document.add_page_break()
    for pixels in (SECOND, FIRST):
        document.add_picture(png(pixels), width=Pt(300))
    document.add_paragraph("Figure 2: Both.")
    document.save(tmp_path / "a.docx")
    parts = read(tmp_path / "a.docx")
    assert [name for name, _, _ in parts] == ["page 1", "Figure 2, page 3", "Figure 2, page 3"]
    assert all(map(np.array_equal, (pixels for _, _, pixels in parts), (FIRST, SECOND, FIRST)))
    linked = document.part.relate_to(
        "file:///nowhere.png", docx.opc.constants.RELATIONSHIP_TYPE.IMAGE, is_external=True
    )
    blip = next(document.element.iter("{*}blip"))
    blip.set(next(name for name in blip.attrib if re.search("embed$", name)), linked)
    document.save(tmp_path / "linked.docx")
    assert (
        check(tmp_path / "linked.docx").status == "inconclusive"
        and "not fetched" in check(tmp_path / "linked.docx").reason
    )

import datetime
import io
import re
import time

import docx
import PIL.Image
import pptx

from fz_history.documents import revision_ends


def pdf():
    made = time.strptime("2020-01-02 03:04:05", "%Y-%m-%d %H:%M:%S")
    about = {"producer": "Press 7", "creator": "Writer 3", "author": "The Harbour office", "creationDate": made}
    PIL.Image.new("RGB", (40, 40), "teal").save(data := io.BytesIO(), "PDF", **about)
    return data.getvalue()


def test_a_pdf_names_its_producer_and_dates(files):
    result, facts = files.read(pdf(), "a.pdf")
    assert (result.status, result.media["kind"]) == ("not-found", "document")
    assert (facts["Producer"], facts["Software"], facts["Created"]) == ("Press 7", "Writer 3", "2020-01-02 03:04:05Z")
    assert facts["Later revisions"] == "None appended" and "Harbour" not in result.to_json()


def test_a_later_revision_is_a_fact_that_says_where_the_earlier_version_ends(files):
    path = files.write(first := pdf(), "a.pdf")
    PIL.Image.new("RGB", (40, 40)).save(path, append=True)
    result, facts = files.read(path)
    assert result.status == "not-found" and facts["Later revisions"].startswith("1, ")
    assert facts["Later revisions"].endswith(f"byte {len(first.rstrip()):,}")


def test_other_end_markers_are_no_revisions():
    whole = pdf()
    empty_table = b"\nxref\n0 0\ntrailer\n<<>>\nstartxref\n%d\n%%%%EOF" % (len(whole) + 1)
    assert len(revision_ends(whole + empty_table)) == 1
    for inner in (b"startxref\n0\n%%EOF\n", whole):  # a linearised first page, and an attachment
        table = int(re.search(rb"startxref\s+(\d+)", whole)[1])
        moved = whole.replace(b"startxref\n%d" % table, b"startxref\n%d" % (table + len(inner)))
        assert len(revision_ends(moved[:9] + inner + moved[9:])) == 1


def test_word_and_powerpoint(files):
    document, deck = docx.Document(), pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    paragraph = document.add_paragraph("Text")._p
    paragraph.append(paragraph.makeelement(paragraph.tag[:-1] + "ins", {paragraph.tag[:-1] + "id": "1"}))
    for name, one in (("a.pptx", deck), ("a.docx", document)):
        one.core_properties.modified, one.core_properties.revision = datetime.datetime(2021, 2, 3), 7
        one.core_properties.author = "The Harbour office"
        one.save(files.folder / name)
        result, facts = files.read(files.folder / name)
        assert (facts["Modified"], facts["Revision number"]) == ("2021-02-03T00:00:00Z", "7")
        assert "Microsoft" in facts["Software"] and "Harbour" not in result.to_json()
    assert facts["Tracked changes"] == "1 insertion and 0 deletions"

import io
import struct

import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag
from PIL.PngImagePlugin import PngInfo

import fz

PIXELS = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="r"><rdf:Description xmlns:a="a" {}>{}
</rdf:Description></rdf:RDF></x:xmpmeta>"""
HISTORY = """<a:History><rdf:Seq><rdf:li a:action="created" a:softwareAgent="Editor 1" a:when="2020-01-02"/>
<rdf:li><a:action>saved</a:action><a:parameters>to Harbour Lane</a:parameters></rdf:li></rdf:Seq></a:History>
<a:Pantry><rdf:Bag><rdf:li a:CreatorTool="Another file's"/></rdf:Bag></a:Pantry>"""


def camera_exif():
    exif = PIL.Image.Exif()
    exif.update({Tag.Make: "Acme", Tag.Model: "Acme X1", Tag.Software: "Firmware 2 of 7734001"})
    exif[Tag.ImageDescription] = "At Harbour Lane"
    exif[IFD.Exif] = {
        Tag.DateTimeOriginal: "2021:03:04 05:06:07",
        Tag.OffsetTimeOriginal: "+01:00",
        Tag.BodySerialNumber: "7734001",
    }
    exif[IFD.GPSInfo] = {GPS.GPSLatitude: (48, 30, 0), GPS.GPSLatitudeRef: "N"}
    exif[IFD.GPSInfo] |= {GPS.GPSLongitude: (2, 15, 0), GPS.GPSLongitudeRef: "W"}
    return exif.tobytes()


def saved(format, **settings):
    PIL.Image.fromarray(PIXELS).save(data := io.BytesIO(), format, **settings)
    return data.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_exif_is_read_in_every_format(files, format):
    result, facts = files.read(saved(format, exif=camera_exif()))
    assert (result.status, facts["Camera"], facts["Taken"]) == ("not-found", "Acme X1", "2021:03:04 05:06:07+01:00")
    assert facts["Content credentials"] == "Absent" and "Damaged or unusual" not in facts


def test_what_is_personal_is_named_but_printed_only_when_asked(files):
    data = saved(
        "JPEG", exif=camera_exif(), xmp=XMP.format('a:City="Harbour Town"', HISTORY).encode(), comment="Harbour"
    )
    result, facts = files.read(data)
    assert {"Place", "Serial number", "Free text"} <= set(facts)
    assert not any(secret in result.to_json() for secret in ("7734001", "48.5", "Harbour"))
    _, facts = files.read(data, personal=True)
    assert (facts["Place"], facts["Serial number"]) == ("48.500000° N, 2.250000° W; Harbour Town", "7734001")


@pytest.mark.parametrize(
    ("make", "note"),
    [
        ("NIKON", b"Nikon\0\2\x10\0\0MM\0*\0\0\0\x08" + struct.pack(">HHHLLL", 1, 0x1D, 2, 8, 26, 0) + b"5550123\0"),
        ("Canon", struct.pack("<HHHLLL", 1, 0x0C, 4, 1, 5550123, 0)),
    ],
)
def test_a_serial_number_in_a_maker_note_is_noticed(files, make, note):
    exif = PIL.Image.Exif()
    exif.update({Tag.Make: make, IFD.Exif: {Tag.MakerNote: note}})
    assert files.read(saved("JPEG", exif=exif), personal=True)[1]["Serial number"] == "5550123"


def test_an_editors_name_and_history_accuse_nobody(files):
    result, facts = files.read(saved("JPEG", xmp=XMP.format('a:CreatorTool="Adobe Photoshop"', HISTORY).encode()))
    assert (result.status, result.score, facts["Software"]) == ("not-found", 0, "Adobe Photoshop")
    assert facts["Edit history"] == "created by Editor 1 at 2020-01-02; saved"


@given(st.integers(1, 100))
def test_the_quality_of_standard_tables_is_exact(files, quality):
    data = saved("JPEG", quality=quality)
    facts = files.read(data)[1]
    assert facts["JPEG quality"].startswith(f"{quality}, with the standard")
    assert [int(word) for word in facts["JPEG table 0"].split() if word != "/"] == list(
        PIL.Image.open(io.BytesIO(data)).quantization[0]
    )


def test_other_tables_get_an_estimate(files):
    facts = files.read(saved("JPEG", qtables=[[10] * 64] * 2, progressive=True, subsampling=1))[1]
    assert facts["JPEG quality"].startswith("About 8") and facts["JPEG coding"] == "Progressive, 8 bits, 4:2:2"


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_trailing_data_is_measured(files, format):
    data = saved(format)
    assert "Trailing data" not in files.read(data)[1]
    fact = files.read(data + b"PK\x03\x04secret")[1]["Trailing data"]
    assert fact == f"10 bytes from byte {len(data):,}, with the signature of a ZIP archive"


def png_with(key, value):
    info = PngInfo()
    info.add_itxt(key, value, zip=True)
    return saved("PNG", pnginfo=info)


@pytest.mark.parametrize(
    ("data", "declared"),
    [
        (png_with("XML:com.adobe.xmp", XMP.format('a:DigitalSourceType="x/trainedAlgorithmicMedia"', "")), True),
        (png_with("XML:com.adobe.xmp", XMP.format('a:DigitalSourceType="x/digitalCapture"', "")), False),
        (png_with("parameters", "a cat\nSteps: 20, Sampler: Euler"), True),
        (png_with("Software", "NovelAI"), True),
        (png_with("Description", "A talk on Midjourney"), False),
    ],
    ids=range(5),
)
def test_a_mark_that_declares_the_picture_generated_is_a_fact(files, data, declared):
    result, facts = files.read(data)
    assert (result.status, "Declared generated" in facts) == ("not-found", declared)


@pytest.mark.parametrize("xmp", [b"<x:xmpmeta><open>", b'<!DOCTYPE a [<!ENTITY e "swell">]><a CreatorTool="&e;"/>'])
def test_damaged_xmp_costs_nothing_else(files, xmp):
    result, facts = files.read(saved("JPEG", exif=camera_exif(), xmp=xmp))
    assert (result.status, facts["Camera"]) == ("not-found", "Acme X1")
    assert "XMP" in facts["Damaged or unusual"] and "swell" not in result.to_json()


@settings(max_examples=60)
@given(changes=st.lists(st.tuples(st.integers(14, 340), st.integers(0, 255)), max_size=12))
def test_no_damage_to_the_exif_fails_or_accuses(files, changes):
    exif = bytearray(camera_exif().ljust(341, b"\0"))
    for position, value in changes:
        exif[position] = value
    result, _ = files.read(files.with_segment(saved("JPEG"), 0xE1, bytes(exif)))
    assert result.status == "not-found" or not result.media, result.reason  # without media, the reader refused it


def test_a_first_page_that_cannot_be_decoded_leaves_the_facts(files):
    pages = {"save_all": True, "append_images": [PIL.Image.fromarray(PIXELS)], "compression": "tiff_adobe_deflate"}
    data = saved("TIFF", software="Scan 5", **pages)
    result, facts = files.read(data[:8] + bytes(64) + data[72:], "a.tif")
    assert (result.status, facts["Software"]) == ("inconclusive", "Scan 5")


def test_it_comes_last_among_the_defaults_and_leaves_arrays_alone(files):
    assert fz.detect(files.write(saved("JPEG")), threads=1)[-1].method == "history"
    assert "history" not in [result.method for result in fz.detect(PIXELS, threads=1)]

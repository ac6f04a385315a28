"""Marks by which a file declares that a program generated its content. Their absence says nothing."""

import re
from collections.abc import Iterable, Mapping

from fz_history.facts import Sheet

NAME = "Declared generated"
SOURCE_TYPES = {  # IPTC's vocabulary, which XMP and C2PA share
    "trainedalgorithmicmedia": "made by a trained model",
    "compositewithtrainedalgorithmicmedia": "edited with a trained model",
    "compositedwithtrainedalgorithmicmedia": "edited with a trained model",
    "compositesynthetic": "a composite with generated parts",
    "algorithmicmedia": "made by an algorithm",
}
GENERATORS = re.compile(
    r"Midjourney|DALL[-·]?E|Stable ?Diffusion|Adobe Firefly|NovelAI|ComfyUI|InvokeAI|Ideogram AI"
    r"|(Made|Edited|Imagined) with (Google )?AI",
    re.IGNORECASE,
)
SETTINGS = re.compile(r'Steps: \d+, Sampler: |"class_type": ?"|"sui_image_params"|Job ID: [0-9a-f-]{36}')
OWN_KEYS = ("invokeai_metadata", "sd-metadata", "fooocus_scheme", "aigc")  # the last is China's statutory label


def note_source_types(addresses: Iterable[str], where: str, sheet: Sheet) -> None:
    for term in (address.rpartition("/")[2] for address in addresses):
        if meaning := SOURCE_TYPES.get(term.lower()):
            sheet.add(NAME, f"{meaning.capitalize()}, says {where} ({term})", notable=True)


def note_generators(programs: Iterable[str], sheet: Sheet) -> None:
    """Give only fields that name a program or a credit: a caption may speak of a generator for any reason."""
    for match in filter(None, map(GENERATORS.search, programs)):
        sheet.add(NAME, f"The metadata says “{match[0]}”", notable=True)


def note_settings(texts: Mapping[str, str], sheet: Sheet) -> None:
    for key, value in texts.items():
        if key.lower() in OWN_KEYS or SETTINGS.search(value):
            sheet.add(NAME, f"The field “{key}” holds a generator's settings or label", notable=True)

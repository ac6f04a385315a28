"""Gathers the examples of each training picture, and keeps them, as searching takes nearly all of training's time."""

import hashlib
from functools import cache
from pathlib import Path

import cv2
import msgspec
import numpy as np

import fz
from fz_copymove.clone.examples import Example, Truth, make_example
from fz_copymove.clone.parts import Part, find_parts
from fz_copymove.clone.plugin import TrainOptions
from fz_copymove.clone.variants import degrade, overlay, printed_page, stickered, with_bold_copy
from fz_copymove.layout import find_layout
from fz_copymove.layout.network import load_network
from fz_copymove.shared.arrays import Bytes, Mask

PACKAGE = Path(__file__).parents[1]
# Modules that only use the examples or the model, so that a change of judge needs no new search.
LATER_STAGES = {"closeup", "detect", "findings", "fitting", "judges", "model", "plugin", "suspects", "training", "veto"}
OVERLAID_SHARE = {True: 0.35, False: 0.5}  # of the versions of forged and of authentic pictures
STICKERED, BOLD_COPIES = 3, 3  # versions of an authentic photograph, for each of `variants`
PRINTED_SHARE = 0.15  # of authentic pictures, which lend themselves to a page too


@cache
def code_digest() -> str:
    """Changes with any code that an example depends on."""
    files = (file for folder in ("clone", "layout", "shared") for file in (PACKAGE / folder).rglob("*.py"))
    sources = sorted(file for file in files if file.parent.name != "clone" or file.stem not in LATER_STAGES)
    libraries = f"{np.__version__} {cv2.__version__}".encode()
    return hashlib.sha256(libraries + b"".join(file.read_bytes() for file in sources)).hexdigest()


def gather_examples(sample: fz.Sample, out: Path, options: TrainOptions, seed: int) -> list[Example]:
    """With the layout weights in `out`, if there are any. A run that was stopped finds its examples there."""
    try:
        pixels = fz.read_image(sample.path).pixels
    except fz.MediaError as error:
        raise fz.UsageError(f"'{sample.path}' cannot be trained on. {error}") from error
    shape = pixels.shape[0], pixels.shape[1]
    truth = fz.read_truth(sample, shape) if sample.forged else np.zeros(shape, bool)
    recipe = f"{shape} {options.variants} {options.hard_variants} {seed}"
    content = hashlib.sha256(pixels.tobytes() + truth.tobytes() + recipe.encode()).hexdigest()
    key = hashlib.sha256(f"{content} {code_digest()} {load_network(str(out)).sha256}".encode()).hexdigest()
    file = out / "examples" / f"{key[:32]}.json"
    if file.exists():
        return msgspec.json.decode(file.read_bytes(), type=list[Example])
    examples = _examples(pixels, truth, str(out), options, np.random.default_rng(int(content, 16)))
    file.parent.mkdir(exist_ok=True)
    with fz.whole_file(file) as draft:
        draft.write_bytes(msgspec.json.encode(examples))
    return examples


def _examples(
    pixels: Bytes, forged: Mask, weights: str, options: TrainOptions, rng: np.random.Generator
) -> list[Example]:
    def parts_of(picture: Bytes) -> list[Part]:
        image = fz.Image.from_array(picture)
        return find_parts(image, find_layout(image, weights))

    parts, truth = parts_of(pixels), Truth(forged, np.zeros_like(forged))
    examples = [make_example(parts, truth, rng, degraded=False)]
    is_authentic, is_photograph = not forged.any(), len(parts) == 1
    is_hard = examples[0].has_look_alike and is_photograph  # among a figure's many panels, some always have one
    versions = []
    for _ in range(options.hard_variants if is_hard else options.variants):
        is_overlaid = rng.random() < OVERLAID_SHARE[not is_authentic]
        versions.append(degrade(*overlay(pixels, truth, rng) if is_overlaid else (pixels, truth), rng))
    if is_authentic and is_photograph:
        versions += [stickered(pixels, rng) for _ in range(STICKERED * options.variants)]
        versions += [with_bold_copy(pixels, weights, rng) for _ in range(BOLD_COPIES * options.variants)]
    examples += [make_example(parts_of(version), own, rng, degraded=True) for version, own in versions]
    if is_authentic and rng.random() < PRINTED_SHARE:
        page = printed_page(pixels, rng)  # taken for a photograph, as the layout now and then takes one
        whole, nothing = Part((0, 0, page.shape[1], len(page)), "photograph", page), np.zeros(page.shape[:2], bool)
        examples.append(make_example([whole], Truth(nothing, ~nothing), rng, degraded=True))
    return examples

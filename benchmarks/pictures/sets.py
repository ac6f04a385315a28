"""Writes the test sets, each in fz's layout, and once."""

import itertools
import os
from pathlib import Path

import numpy as np
from benchmarks.pictures.scenes import UNSEEN, fold_of, public_samples, set_of
from benchmarks.pictures.surroundings import KINDS, placed, surround
from PIL import Image

import fz

LONGEST, QUALITY = 800, 85  # of a picture in its surroundings
RETOUCHED_QUALITY = 92
TOOLS = {"stamp": ("stamped", 64), "healing": ("healed", 64), "fill": ("filled", 88), "tiles": ("tiled", 88)}
TOOLS |= {"tiny": ("square", 18)}
LARGE_COPY, LARGE_COPIES, LEAST_SPREAD = 64, 10, 2  # pixels; for each file and size; grey levels in a source


def unseen_samples():
    """Every third of CoMoFoD's forgeries, which would otherwise outweigh all the rest."""
    unseen = [one for one in public_samples() if fold_of(one) == UNSEEN and (one.masks or not one.forged)]
    many = [one for one in unseen if one.forged and set_of(one) == "comofod"]
    return [one for one in unseen if one not in many] + many[::3]


def _save(folder, name, picture, mask, quality):
    for part in ("forged", "masks", "authentic"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    picture.save(folder / ("forged" if mask else "authentic") / f"{name}.jpg", quality=quality)
    if mask:
        mask.save(folder / f"masks/{name}.png")


def write_surroundings(work):
    samples = unseen_samples()
    authentic = [one for one in samples if not one.forged]
    small = [one for one in authentic if set_of(one) == "casia1"]
    samples = [one for one in samples if one not in small] + small[::5]
    pictures = [Image.fromarray(fz.read_image(one.path).pixels) for one in samples]
    for picture in pictures:
        picture.thumbnail((LONGEST, LONGEST), Image.Resampling.LANCZOS)
    for kind in (one for one in KINDS if not (work / one).exists()):
        jobs = [(kind, picture, seed) for seed, picture in enumerate(pictures)]
        pages = [(picture, (0, 0)) for picture in pictures] if kind == "bare" else surround(jobs)
        for sample, picture, (page, place) in zip(samples, pictures, pages, strict=True):
            truth = Image.fromarray(fz.read_truth(sample)).resize(picture.size) if sample.forged else None
            mask = truth and placed(truth, page.size, place)
            _save(work / kind, f"{set_of(sample)}-{sample.path.stem}", page, mask, QUALITY)


def write_retouched(work):
    sources = [one.path for one in unseen_samples() if not one.forged]
    for name, (kind, side) in TOOLS.items():
        if not (work / name).exists():
            options = {"count": 1, "kinds": kind, "min_size": side, "max_size": side, "crop": 640, "post": "jpeg"}
            options |= {"min_quality": RETOUCHED_QUALITY, "max_quality": RETOUCHED_QUALITY}
            fz.forge(sources, work / name, options=options, seed=1, threads=1)


def write_large(work):
    """Copies in camera files, and in those files enlarged to 48 MP and given grain."""
    rng = np.random.default_rng(0)
    for zoom, file in itertools.product((1, 2), sorted(Path(os.environ["FZ_DATA"], "large").iterdir())):
        folder, original = work / f"{12 * zoom**2} MP", Image.fromarray(fz.read_image(file).pixels)
        if (folder / f"authentic/{file.stem}.jpg").exists():
            continue
        pixels = np.array(original.resize((original.width * zoom, original.height * zoom)))
        if zoom > 1:
            pixels = np.clip(pixels, 4, 251) + rng.integers(-4, 5, (*pixels.shape[:2], 1), np.int8).view(np.uint8)
        for number in range(LARGE_COPIES // zoom):
            squares = (rng.integers(0, np.array(pixels.shape[:2]) - LARGE_COPY) for _ in itertools.count())
            windows = (np.s_[y : y + LARGE_COPY, x : x + LARGE_COPY] for y, x in squares)
            source, target = next(w for w in windows if pixels[w][..., 1].std() > LEAST_SPREAD), next(windows)
            forged, mask = pixels.copy(), np.zeros(pixels.shape[:2], bool)
            forged[target], mask[source], mask[target] = pixels[source], True, True
            _save(folder, f"{file.stem}-{number}", Image.fromarray(forged), Image.fromarray(mask), RETOUCHED_QUALITY)
        _save(folder, file.stem, Image.fromarray(pixels), None, RETOUCHED_QUALITY)

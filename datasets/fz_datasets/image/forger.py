"""Writes forged pictures, their masks, their authentic twins and a manifest."""

import json
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import fz
from fz_datasets.image import attacks
from fz_datasets.image.attacks import Pixels
from fz_datasets.image.clones import Clone, forge_picture
from fz_datasets.image.layouts import MANIFEST, MANIFEST_FORMAT
from fz_datasets.image.options import ForgeOptions

Record = dict[str, Any]


def forge(
    sources: list[Path], out: Path, options: ForgeOptions, runtime: fz.Runtime, report: Callable[[str], None]
) -> None:
    for name in ("forged", "masks", "authentic"):
        (out / name).mkdir()
    records: list[Record] = []
    with ThreadPoolExecutor(runtime.threads) as pool:
        for position, (source, scene) in enumerate(_scenes(sources)):
            try:
                image = _cropped(fz.read_image(source), options.crop)
            except fz.MediaError as error:
                report(f"Passed over {source}: {error}")
                continue
            turns = range(position * options.count, (position + 1) * options.count)
            kinds = [options.kinds[turn % len(options.kinds)] for turn in turns]
            write = partial(_write, image, scene, out, options, [runtime.seed, zlib.crc32(image.pixels.data)])
            results = list(pool.map(write, count(1), kinds))
            made = [{"scene": scene, "original": source.name} | record for record in results if record]
            if any(not record["post"] for record in made):
                _save(out / f"authentic/{scene}.png", image.pixels)
            records += made
            missed = ", ".join(dict.fromkeys(kind for kind, record in zip(kinds, results, strict=True) if not record))
            report(f"{source}: {len(made)} forged" + (f"; no room or no fit source for {missed}" if missed else ""))
    if not records:
        raise fz.UsageError(
            "Nothing could be forged. Use larger pictures, or lower min_size, min_shift or min_variance."
        )
    manifest = {"format": MANIFEST_FORMAT, "seed": runtime.seed, "options": asdict(options), "forgeries": records}
    (out / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")


def _scenes(sources: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each source with a name that no other has, even on a disk that ignores letter case."""
    used = set()
    for source in sources:
        stem = source.stem.lstrip(".")[:60].replace("~", "-")  # "~" sets off a forgery's number
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name and name.casefold() not in used)
        used.add(name.casefold())
        yield source, name


def _cropped(image: fz.Image, side: int) -> fz.Image:
    if not side:
        return image
    top, left = (max(0, length - side) // 2 for length in image.grey.shape)
    return fz.Image.from_array(image.pixels[top : top + side, left : left + side])


def _write(
    image: fz.Image, scene: str, out: Path, options: ForgeOptions, seed: list[int], number: int, kind: str
) -> Record | None:
    rng = np.random.default_rng([*seed, number])
    forgery = forge_picture(image, kind, options, rng)
    if forgery is None:
        return None
    post = _draw_treatment(options, rng)
    stem, suffix = f"{scene}~{number}", ".jpg" if "jpeg" in post else ".png"
    files = {"file": f"forged/{stem}{suffix}", "mask": f"masks/{stem}.png"}
    files["twin"] = f"authentic/{stem}{suffix}" if post else f"authentic/{scene}.png"
    noise_seed = rng.integers(2**32)  # the same grain on both, so that they differ by the forgery alone
    _save(out / files["file"], _treated(forgery.pixels, post, np.random.default_rng(noise_seed)), post.get("jpeg"))
    if post:
        _save(out / files["twin"], _treated(image.pixels, post, np.random.default_rng(noise_seed)), post.get("jpeg"))
    mask = forgery.mask.view(np.uint8) * np.uint8(255)
    _save(out / files["mask"], (_halved(mask) > 0).view(np.uint8) * np.uint8(255) if "halved" in post else mask)
    shrink = 2 if "halved" in post else 1
    clones = [_clone_record(clone, shrink) for clone in forgery.clones]
    fills = [{"box": _shrunk(fill.box, shrink), "patch": fill.patch} for fill in forgery.fills]
    return files | {"kind": kind, "traits": sorted(forgery.traits), "post": post, "clones": clones, "fills": fills}


def _draw_treatment(options: ForgeOptions, rng: np.random.Generator) -> Record:
    levels = {
        "halved": True,
        "blur": round(rng.uniform(0.4, options.max_blur), 2),
        "noise": round(rng.uniform(options.min_snr, 50), 1),
        "jpeg": int(rng.integers(options.min_quality, options.max_quality + 1)),
    }
    chosen = options.post[rng.integers(len(options.post))].split("+")
    return {name: level for name, level in levels.items() if name in chosen}


def _treated(pixels: Pixels, post: Record, rng: np.random.Generator) -> Pixels:
    if "halved" in post:
        pixels = _halved(pixels)
    if "blur" in post:
        pixels = attacks.blur(pixels, post["blur"], rng, window=0)
    return attacks.noise(pixels, post["noise"], rng) if "noise" in post else pixels


def _halved(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    even = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def _clone_record(clone: Clone, shrink: int) -> Record:
    """In the pixels of the saved file, each of which covers `shrink` × `shrink` of those that were forged."""
    linear, centre = clone.matrix[:, :2], np.full(2, (shrink - 1) / 2)
    matrix = np.column_stack([linear, (clone.matrix[:, 2] + linear @ centre - centre) / shrink])
    boxes = {"source": _shrunk(clone.source, shrink), "copy": _shrunk(clone.copy, shrink)}
    edits = {name: round(value, 3) if isinstance(value, float) else value for name, value in clone.edits.items()}
    return boxes | {"matrix": (matrix.round(6) + 0.0).tolist()} | edits


def _shrunk(box: fz.Box, shrink: int) -> list[int]:
    x, y, width, height = box
    left, top = x // shrink, y // shrink
    return [left, top, (x + width - 1) // shrink + 1 - left, (y + height - 1) // shrink + 1 - top]


def _save(path: Path, pixels: Pixels, quality: int | None = None) -> None:
    if quality:
        path.write_bytes(attacks.encode_jpeg(pixels, quality))
    else:
        stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
        path.write_bytes(cv2.imencode(".png", stored)[1].data)

"""fz's own layout: forged/, masks/ and authentic/."""

import json
from collections.abc import Iterator
from pathlib import Path

import fz

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1
MASK_ENDINGS = ("", "_gt", "_mask")


def media_files(folder: Path) -> list[Path]:
    """The files under `folder` that are pictures or videos, or are named as if they were. Links are followed."""
    return sorted(file for file in _visible_files(folder, {folder.resolve()}) if fz.may_be_media(file))


def _visible_files(folder: Path, above: set[Path]) -> Iterator[Path]:
    for entry in folder.glob("[!.]*"):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in above:  # a link may lead back up
            yield from _visible_files(entry, above | {entry.resolve()})


def no_mask(file: Path) -> str:
    return f"'{file}' has no mask, so it counts at image level only."


def folders(folder: Path) -> fz.Dataset | None:
    """One set in our layout, or a folder of such sets, pooled."""
    roots = [folder] if _parts(folder) else [child for child in sorted(folder.iterdir()) if _parts(child)]
    samples, notes = [], []
    for root in roots:
        parts = _parts(root)
        files = {name: media_files(part) for name, part in parts.items()}
        if any(map(_is_video, [*files.get("forged", []), *files.get("authentic", [])])):
            return None
        notes += [f"The folder '{parts[name]}' has no pictures." for name in parts if not files[name]]
        masks = {_key(file, parts["masks"]): file for file in files.get("masks", [])}
        scenes = _scenes(root)
        for name in ("forged", "authentic"):
            for file in files.get(name, []):
                keys = [_key(file, parts[name]) + ending for ending in MASK_ENDINGS if name == "forged"]
                own = tuple(masks[key] for key in keys if key in masks)[:1]
                scene = scenes.get(file, file.stem)
                scene = scene if root == folder else f"{root.name}/{scene}"
                samples.append(fz.Sample(file, name == "forged", own, scene=scene))
                if name == "forged" and masks and not own:
                    notes.append(no_mask(file))
    if roots and not samples:
        raise fz.UsageError(" ".join(notes))
    return fz.Dataset(folder.resolve().name, "image", tuple(samples), tuple(notes)) if roots else None


def _parts(root: Path) -> dict[str, Path]:
    children = {child.name.lower(): child for child in sorted(root.glob("*/"))}
    parts: dict[str, Path] = {name: children[name] for name in ("forged", "authentic", "masks") if name in children}
    return parts if parts.keys() - {"masks"} else {}


def _key(file: Path, part: Path) -> str:
    return file.relative_to(part).with_suffix("").as_posix().casefold()


def _is_video(file: Path) -> bool:
    try:
        return fz.media_kind(file) == "video"
    except fz.MediaError:
        return False


def _scenes(root: Path) -> dict[Path, str]:
    """From the manifest of `fz forge`. Labels never come from it, so files can be added and deleted freely."""
    file = root / MANIFEST
    try:
        manifest = json.loads(file.read_bytes())
        if manifest["format"] > MANIFEST_FORMAT:
            raise fz.UsageError(f"'{file}' has format {manifest['format']}, which needs a newer fz.")
        return {root / entry[key]: entry["scene"] for entry in manifest["forgeries"] for key in ("file", "twin")}
    except (FileNotFoundError, KeyError, TypeError):  # none, or another program's
        return {}
    except (json.JSONDecodeError, UnicodeError) as error:
        raise fz.UsageError(f"'{file}' is not valid JSON: {error}.") from None

"""Public copy-move data sets, as their makers lay them out. Each is recognised by the names of its files."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import fz
from fz_datasets.image.layouts import media_files, no_mask

LABELS = {"1": True, "1.0": True, "0": False, "0.0": False}


class _Index:
    """The pictures under a folder by their lower-case stems, as mirrors differ in subfolders, case and format."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[str, list[Path]] = {}
        self._copies: set[Path] = set()
        for file in media_files(folder):
            self._files.setdefault(file.stem.lower(), []).append(file)

    def get(self, stem: str) -> Path | None:
        """Users keep converted copies beside a set, so a lossless format and the makers' own folder come first."""
        if stem not in self._files:
            return None
        first, *others = sorted(self._files[stem], key=_likely_a_copy)
        if others and _likely_a_copy(first) == _likely_a_copy(others[0]):
            raise fz.UsageError(f"'{first}' and '{others[0]}' have one name. Name a folder that holds just one set.")
        self._copies.update(others)
        return first

    def matching(self, pattern: str) -> Iterator[tuple[re.Match[str], Path]]:
        for stem in self._files:
            if (match := re.fullmatch(pattern, stem)) and (file := self.get(stem)):
                yield match, file

    def has(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, stem) for stem in self._files)

    def forged(self, file: Path, scene: str, *masks: str) -> fz.Sample:
        """With all of `masks` or none: half a truth would count right answers as wrong."""
        found = tuple(filter(None, map(self.get, masks)))
        return fz.Sample(file, True, found if len(found) == len(masks) else (), scene=scene)

    def dataset(self, name: str, samples: Iterable[fz.Sample], *notes: str) -> fz.Dataset:
        kept = tuple(samples)
        missing = [no_mask(sample.path) for sample in kept if sample.forged and not sample.masks]
        if missing and not any(sample.masks for sample in kept):
            missing = [f"No mask was found under '{self.folder}', so there are no pixel-level figures."]
        copies = [f"Further copies of its pictures are left out: {len(self._copies)}."] if self._copies else []
        return fz.Dataset(name, "image", kept, (*notes, *copies, *missing))


def _likely_a_copy(file: Path) -> tuple[bool, bool]:
    return file.suffix.lower() in (".jpg", ".jpeg"), file.parent.name.lower() not in ("image", "mask")


def comofod(folder: Path) -> fz.Dataset | None:
    """Tralic et al. 2013. `_B` is the mask; `_M` is picture content on black."""
    index, name = _Index(folder), r"(\d{3})_([of])(_(?:jc|na|ib|bc|cr|ca)\d)?"
    if not index.has(r"\d{3}_f(_[a-z]{2}\d)?"):
        return None
    first_use: dict[str, str] = {}
    originals = index.matching(r"(\d{3})_o")
    scenes = {match[1]: first_use.setdefault(_pixel_hash(file), match[1]) for match, file in originals}
    samples, authentic, repeats = [], set(), 0
    for match, file in index.matching(name):
        scene = scenes.get(match[1], match[1])
        if match[2] == "f":
            samples.append(index.forged(file, scene, f"{match[1]}_b"))
        elif (scene, match[3]) in authentic:
            repeats += 1
        else:
            authentic.add((scene, match[3]))
            samples.append(fz.Sample(file, False, scene=scene))
    notes = [f"Originals that repeat another are left out: {repeats}."] if repeats else []
    return index.dataset("CoMoFoD", samples, *notes)


def _pixel_hash(file: Path) -> str:
    try:
        return hashlib.sha256(fz.read_image(file).pixels.data).hexdigest()
    except fz.MediaError:  # it stays in the set, and is counted as failed
        return str(file)


def grip(folder: Path) -> fz.Dataset | None:
    """Cozzolino, Poggi and Verdoliva 2015."""
    index, scene = _Index(folder), r"(tp_c\d+_\d+)"
    forged = [index.forged(file, m[1], f"{m[1]}_gt{m[2]}") for m, file in index.matching(scene + "_copy(|_.+)")]
    return index.dataset("GRIP", [*forged, *_authentic(index, scene + "(?:_orig.*)?")]) if forged else None


def coverage(folder: Path) -> fz.Dataset | None:
    """Wen et al. 2016. The truth is `copy` with `forged`; `paste` marks the look-alike that the copy covers."""
    index = _Index(folder)
    if not index.has(r"\d+t") or not (index.has(r"\d+forged") or any(folder.glob("[iI]mage/*t.*"))):
        return None
    forged = [index.forged(file, m[1], f"{m[1]}copy", f"{m[1]}forged") for m, file in index.matching(r"(\d+)t")]
    return index.dataset("COVERAGE", [*forged, *_authentic(index, r"(\d+)")])


def casia1(folder: Path) -> fz.Dataset | None:
    """Dong, Wang and Tan 2013. `Sp_S` files are copy-moves, and `Sp_D` files splices of two pictures."""
    index = _Index(folder)
    forged = [
        index.forged(file, match[1], f"{match[0]}_gt")
        for match, file in index.matching(r"sp_s_[a-z]+_[a-z]_([a-z]+\d+)_.*(?<!_gt)")
    ]
    if not forged:
        return None
    notes = []
    if splices := len(list(index.matching(r"sp_d_.*(?<!_gt)"))):
        notes.append(f"Splices (Sp_D) are not copy-moves, and are left out: {splices}.")
    if any(sample.masks for sample in forged):
        notes.append("CASIA's masks mark the copy only, so a rightly marked source counts as wrong pixels.")
    authentic = _authentic(index, r"au_([a-z]+_\d+)", lambda scene: scene.replace("_", ""))
    return index.dataset("CASIA v1", [*forged, *authentic], *notes)


def _authentic(index: _Index, pattern: str, scene: Callable[[str], str] = str) -> list[fz.Sample]:
    return [fz.Sample(file, False, scene=scene(match[1])) for match, file in index.matching(pattern)]


def micc(folder: Path) -> fz.Dataset | None:
    """Amerini et al. 2011: pictures beside a list of names and labels. There are no masks."""
    lists = [
        file for file in sorted(folder.iterdir()) if re.fullmatch(r"groundtruthdb.*\.(txt|csv)", file.name.lower())
    ]
    if not lists:
        return None
    files = {file.name.lower(): file for file in media_files(folder)}
    samples = []
    for name, forged in _labels(lists[0]).items():
        # A listed file that is missing stays in the set, and is counted as failed.
        file = files.pop(name, folder / name)
        samples.append(fz.Sample(file, forged, scene=re.split("tamp|_scale", file.stem)[0]))
    notes = [f"'{file}' is not listed in {lists[0].name}, and is left out." for file in files.values()]
    size = re.sub(r"\D", "", lists[0].stem)
    return fz.Dataset(f"MICC-F{size}" if size else "MICC", "image", tuple(samples), tuple(notes))


def _labels(file: Path) -> dict[str, bool]:
    """Lines of a file name and 0 or 1, parted by commas, semicolons or blanks. A heading may come first."""
    try:
        lines = file.read_text("utf-8-sig").lower().splitlines()
    except UnicodeError:
        raise fz.UsageError(f"'{file}' is not UTF-8 text. Save it as UTF-8.") from None
    labels: dict[str, bool] = {}
    for number, line in enumerate(lines, 1):
        *name, label = re.findall(r"[^\s,;\"]+", line) or [""]
        listed = " ".join(name).replace("\\", "/").rpartition("/")[2]
        if not label or (not labels and not re.search(r"\.(jpe?g|png|tiff?|bmp|webp)\b", line)):
            continue
        if label not in LABELS or not re.search(r"\.[a-z]+$", listed):
            raise fz.UsageError(f"'{file}', line {number}: write a file name and then 0 or 1, not {line[:80]!r}.")
        if labels.setdefault(listed, LABELS[label]) != LABELS[label]:
            raise fz.UsageError(f"'{file}', line {number}: '{listed}' is listed as both 0 and 1.")
    if not labels:
        raise fz.UsageError(f"'{file}' lists no picture. It must be UTF-8 text, with a file name and 0 or 1 a line.")
    return labels

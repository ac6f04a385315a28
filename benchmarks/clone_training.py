"""Retrains the shipped weights of `clone` and its layout network, then scores it on scenes held out from training.

    FZ_DATA=... python -m benchmarks.clone_training WORK [--figures PANELS.json] [--photographs DIR] [--layout-steps N]

The weights land in WORK/weights, and those that never saw a fold in WORK/fold-N. A stopped run resumes.
"""

import argparse
import json
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from benchmarks.pictures.__main__ import add_figures, print_figures
from benchmarks.pictures.scenes import FOLDS, UNSEEN, fold_of, is_unseen_paper, public_samples, set_of
from PIL import Image

import fz
from fz_copymove.clone.variants import UNSEEN_FONTS
from fz_copymove.layout.network import SHIPPED

COPIES = {
    "kinds": "mixed,smooth,rotated+object,object+scaled,mixed,irregular,mirrored+object,stretched+object,square,"
    "multiple,tilted+feathered,scaled+rotated,object+relit,multiple+square",
    "min_variance": 30,
    "max_copies": 10,
}
SHARED = {"post": "jpeg", "min_quality": 80, "max_quality": 97, "min_variance": 40}
# For each recipe: forgeries of a photograph in a small set and in a large one, and the forger's options.
RECIPES = {
    "copies": (4, 1, COPIES),
    "brushes": (
        1,
        1,
        SHARED | {"kinds": "healed,healed+square,stamped,healed,healed+smooth", "min_size": 36, "max_size": 90},
    ),
    "tiny": (1, 1, SHARED | {"kinds": "square,square,irregular", "min_size": 15, "max_size": 24}),
    "fills": (2, 1, SHARED | {"kinds": "filled,tiled+square,filled+square,tiled", "min_size": 60, "max_size": 110}),
}
PANELS = {"count": 1, "kinds": "square,feathered,square+mirrored", "min_size": 16, "max_size": 64, "min_shift": 20}
REAL_WEIGHT = 3  # times that each public picture is listed: our own forgeries are many, and flatter the judge
LARGE_SET, CROP = 60, 448
POOR = 0.7  # the pixel F1 below which a picture is named


def forge(originals: list[fz.Sample], out: Path, options: dict) -> list[fz.Sample]:
    """Forgeries of authentic pictures, each in the scene of its original."""
    by_stem = {one.path.stem: one for one in originals}
    if not out.exists():
        fz.forge([one.path for one in originals], out, options=options | {"crop": CROP}, threads=1)
    return [replace(one, scene=by_stem[one.scene].scene) for one in fz.load_dataset(out).samples if one.forged]


def forgeries(authentic: list[fz.Sample], work: Path) -> list[fz.Sample]:
    made = []
    for name in sorted(set(map(set_of, authentic))):
        originals = [one for one in authentic if set_of(one) == name]
        for recipe, (few, many, options) in RECIPES.items():
            count = many if len(originals) > LARGE_SET else few
            made += forge(originals, work / f"{recipe}-{name}", options | {"count": count})
    return made


def training_figures(listing: Path, work: Path) -> dict:
    """The figures of papers that are not held out, listed anew in WORK/panels.json."""
    listed = json.loads(listing.read_text())
    kept = {
        str(listing.parent.resolve() / name): one for name, one in listed.items() if not is_unseen_paper(one["group"])
    }
    (work / "panels.json").write_text(json.dumps(kept))
    return kept


def panel_samples(figures: dict, work: Path) -> list[fz.Sample]:
    """Each figure as an authentic picture, and some of its panels with a copy in them."""
    whole, cuts = [], []
    (work / "panels").mkdir(exist_ok=True)
    for name, figure in figures.items():
        whole.append(fz.Sample(Path(name), False, scene=figure["group"]))
        for number, (x, y, width, height) in enumerate(panel["box"] for panel in figure["panels"][::4]):
            file = work / f"panels/{len(whole)}-{number}.png"
            Image.fromarray(fz.read_image(name).pixels[y : y + height, x : x + width]).save(file)
            cuts.append(replace(whole[-1], path=file))
    return whole + forge(cuts, work / "copies-panels", PANELS | SHARED)


def train_layout(photographs: list[Path], work: Path, steps: int) -> None:
    from fz_copymove.layout.training import run

    figures = work / "panels.json"
    recipe = run.Recipe(steps, str(figures) if figures.exists() else "", without_fonts=UNSEEN_FONTS)
    run.train_layout(photographs, work / "shared", recipe, fz.Runtime(), print)


def train(samples: list[fz.Sample], work: Path, name: str, folds: int) -> Path:
    """Link the samples into one data set and train on it. All runs share their searches and the layout network."""
    folder, entries = work / "public-and-forged", []
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("forged", "masks", "authentic"):
        (folder / part).mkdir(parents=True)
    for number, sample in enumerate(one for one in samples if one.masks or not one.forged):
        file = f"{'forged' if sample.forged else 'authentic'}/{number:05}{sample.path.suffix}"
        (folder / file).symlink_to(sample.path.resolve())
        if sample.forged:
            (folder / f"masks/{number:05}.png").symlink_to(sample.masks[0].resolve())
        entries.append({"file": file, "twin": file, "scene": sample.scene})
    (folder / "manifest.json").write_text(json.dumps({"format": 1, "forgeries": entries}))
    out = work / name
    out.mkdir(exist_ok=True)
    for shared in (work / "shared").iterdir():
        if not (out / shared.name).exists():
            (out / shared.name).symlink_to(shared.resolve())
    report = print if name == "weights" else None
    fz.train("clone", folder, out, options={"folds": folds}, threads=1, report=report, replace=True)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--figures", type=Path, help="lists published figures, each with its `group` and `panels`")
    parser.add_argument("--photographs", type=Path, help="a folder of further photographs for the layout network")
    parser.add_argument("--layout-steps", type=int, default=25_000, help="0 keeps the shipped layout network")
    args = parser.parse_args()
    work, real = args.work, public_samples()
    (work / "shared/examples").mkdir(parents=True, exist_ok=True)
    authentic = [one for one in real if not one.forged]
    figures = training_figures(args.figures, work) if args.figures else {}

    layout = work / "shared" / SHIPPED.name
    if args.layout_steps and not (
        layout.exists() and fz.load_weights(layout, "layout").card["steps"] >= args.layout_steps
    ):
        further = sorted(args.photographs.iterdir()) if args.photographs else []
        train_layout([one.path for one in authentic if fold_of(one) != UNSEEN] + further, work, args.layout_steps)

    # A set without masks has only authentic pictures to teach with; given more weight, its look would mean "authentic".
    unmasked = {set_of(one) for one in real if one.forged and not one.masks}
    again = (REAL_WEIGHT - 1) * [one for one in real if set_of(one) not in unmasked]
    samples = real + again + forgeries(authentic, work) + (panel_samples(figures, work) if figures else [])
    train(samples, work, "weights", FOLDS)
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for fold in range(FOLDS):
        weights = train([one for one in samples if fold_of(one) != fold], work, f"fold-{fold}", 2)
        for sample in (one for one in real if fold_of(one) == fold):
            row = scores[set_of(sample)]
            add_figures(row, sample, weights)
            if sample.masks and row["pixel F1"][-1] < POOR:
                print(f"Pixel F1 {row['pixel F1'][-1]:.2f}: {sample.path}")
            elif not sample.forged and row["false alarms"][-1]:
                print(f"False alarm: {sample.path}")
    for name, row in sorted(scores.items()):
        print_figures(name, row)
    print_figures(
        "all",
        {
            key: [v for row in scores.values() for v in row.get(key, [])]
            for key in ("found", "false alarms", "inconclusive")
        },
    )


if __name__ == "__main__":
    main()

"""`fz train removal`."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import fz
from fz_video.labels import frame_auc, is_labelled
from fz_video.removal.augment import augment
from fz_video.removal.decide import FIRST_LIMIT
from fz_video.removal.examples import FRAMES, Examples, Pair, cut_examples
from fz_video.removal.network import CELL, SHIPPED, Localiser
from fz_video.removal.plugin import NAME, TrainOptions
from fz_video.removal.tracks import PEAK_CELLS
from fz_video.training import Progress, fit, one_cycle, state_arrays

FORGING = {
    "kinds": ("shift", "still", "plate", "shift", "still", "shift", "inpaint"),
    "frames": FRAMES,
    "scale": (0.4, 1.2),
    "gain": (0.5, 1.3),
    "noise": (0, 2.5),
    "nuisances": 0.2,
    "reflections": 0.3,
    "traffic": 0.6,
    "whole": 0.35,
    "empty": 0.04,
    "feather": (0, 4),
    "strides": (1, 1, 1, 1, 2, 3, 5),
    "repeats": (1, 1, 1, 1, 1, 1.25, 2, 2.5, 3, 5),
    "recoded": 0.3,
    "crf": (16, 28),
    "presets": ("veryfast", "veryfast", "medium"),
}
_FREE = ("init", "keep", "minutes")  # options that may change when a run resumes; of `init`, its content counts
_MOST_HELD_OUT = 60  # pairs
_HOPELESS = -1.0  # a forgery whose highest logits stay under this is left out, unless it is the best of its batch
_LENGTHS = (20, 40, 64, 64)  # frames in a step's crops: a recorder's clip may hold only a few distinct ones


def train(dataset: Path, out: Path, options: TrainOptions, runtime: fz.Runtime, report: Callable[[str], None]) -> None:
    device = runtime.torch_device()
    torch.manual_seed(runtime.seed)
    model, start = Localiser(), None
    if options.init != "none":
        start = fz.load_weights(SHIPPED if options.init == "shipped" else options.init, NAME)
        start.load_into(model)
    origin = [parameter.detach().clone() for parameter in model.to(device).parameters()]
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98))

    def clip_gradients(*_: object) -> None:
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)

    optimiser.register_step_pre_hook(clip_gradients)
    pairs, footage = _training_data(dataset, out, options, runtime, report)
    recipe = {
        "options": {name: value for name, value in asdict(options).items() if name not in _FREE},
        "data": {
            "pairs": len(pairs),
            "scenes": sorted({forged.scene for forged, _ in pairs}),
            "authentic_clips": len(footage),
            "sha256": _digest([*(path for one, twin in pairs for path in (one.path, *one.masks, twin.path)), *footage]),
        },
        "init": start and {"sha256": start.sha256, "card": start.card},
        "seed": runtime.seed,
    }
    with tempfile.TemporaryFile(dir=out) as store:
        examples = cut_examples(pairs, footage, options.side, store, runtime.seed, report)
        one_in = max(len(pairs) // _MOST_HELD_OUT, min(len(pairs), 10))
        held_out = np.isin(examples.pairs, range(0, len(pairs), one_in))
        usable = np.flatnonzero(~held_out)

        def loss(rng: np.random.Generator, _: Progress) -> Tensor:
            frames, chosen = int(rng.choice(_LENGTHS)), rng.choice(usable, options.batch)
            drawn = [augment(examples.twins[i], examples.masks[i], frames, rng) for i in chosen]
            twins, masks = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*drawn, strict=True))
            with runtime.torch_precision(device):
                logits = model(twins.flatten(0, 1))
            return twin_loss(logits.unflatten(0, (-1, 2)), masks / CELL**2)

        def validate() -> float | None:
            return _frame_auc(model, examples, np.flatnonzero(held_out).tolist(), runtime)

        progress = fit(
            model,
            optimiser,
            loss,
            rate=one_cycle(options.rate, 0.05),
            steps=options.steps,
            budget=options.minutes * 60 or None,
            checkpoint=out / f"{NAME}.checkpoint",
            recipe=recipe,
            seed=runtime.seed,
            report=report,
            validate=lambda: f"frame AUC {validate()} on held-out pairs of the same scenes",
        )
        # A short run on few scenes forgets; part of the way back it holds up better.
        for parameter, before in zip(model.parameters(), origin, strict=True):
            parameter.data.lerp_(before, options.keep)
        card = recipe | {"steps": progress.step, "keep": options.keep, "frame_auc_on_seen_scenes": validate()}
        card["limit"] = start.card.get("limit", FIRST_LIMIT) if start else FIRST_LIMIT
    report(f"wrote {fz.save_weights(out, NAME, state_arrays(model), card)}")


def twin_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy on every cell, and again on the highest cells of each frame, which are what raises an alarm.

    `logits` is (pairs, 2, frames, rows, columns), forged twin first; `masks` is (pairs, frames, rows, columns), 0 to 1.
    """
    forged, authentic = logits.unbind(1)
    near, inside = functional.max_pool2d(masks, 5, 1, 2) > 0, masks > 0.5
    best = _peaks(forged.masked_fill(~inside, -20))
    # An encoder can wipe out every trace of a fill. To insist on those teaches the network to accuse whatever is faint.
    telling = (best.amax(1) >= best.amax().clamp(max=_HOPELESS)).detach()[:, None]
    counted = torch.stack([telling[..., None, None] | ~near, torch.ones_like(near)], 1)
    truth = torch.stack([masks, torch.zeros_like(masks)], 1)
    cells = functional.binary_cross_entropy_with_logits(logits, truth, counted.float())
    alarms = functional.softplus(_peaks(torch.cat([forged.masked_fill(near, -20), authentic])))
    misses = functional.softplus(-best) * (inside.sum((2, 3)) >= PEAK_CELLS) * telling
    return 4 * cells + 0.5 * alarms.mean() + 0.25 * misses.mean()


def _peaks(logits: Tensor) -> Tensor:
    return logits.flatten(-2).topk(PEAK_CELLS).values.mean(-1)


def _training_data(
    dataset: Path, out: Path, options: TrainOptions, runtime: fz.Runtime, report: Callable[[str], None]
) -> tuple[list[Pair], list[Path]]:
    """Pairs of twins, and the authentic clips that are no twin. Without twins, they are forged from those clips."""
    if is_labelled(dataset):
        labelled = fz.load_dataset(dataset)
        pairs = labelled.twins() if labelled.media == "video" else []
        twins = {twin for _, twin in pairs}
        files = [sample.path for sample in labelled.samples if not sample.forged and sample not in twins]
    else:
        pairs, files = [], [dataset] if dataset.is_file() else _files(dataset, out)
    footage = list(filter(_is_clip, files))
    if footage and not pairs:
        forging = FORGING | {"width": options.side, "height": options.side, "count": options.pairs}
        # Named after all that decides them, so that a resumed run finds its own twins and no other run's.
        key = json.dumps([_digest(footage), forging, runtime.seed])
        folder = out / f"twins-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
        if not (folder / "clips.csv").exists():
            fz.forge(footage, folder, options=forging, seed=runtime.seed, threads=runtime.threads, report=report)
        pairs = fz.load_dataset(folder).twins()
    if len(pairs) < 2:
        raise fz.UsageError(f"Training needs at least two pairs of twins, and {dataset} gives {len(pairs)}.")
    return pairs, footage


def _files(folder: Path, out: Path) -> list[Path]:
    """All below `folder` but what is hidden, this run's output, and labelled sets, whose clips may be forged."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith("."):
            found.append(path)
        elif path.is_dir() and not (path.name.startswith(".") or path.is_symlink() or path.samefile(out)):
            found += [] if (path / "clips.csv").exists() or (path / "truth.json").exists() else _files(path, out)
    return found


def _is_clip(path: Path) -> bool:
    try:
        fz.open_video(path)
    except fz.MediaError:
        return False
    return True


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@torch.no_grad()
def _frame_auc(model: Localiser, examples: Examples, chosen: list[int], runtime: fz.Runtime) -> float | None:
    """Of the forged frames against the frames of the authentic twins."""
    scored, device = [], runtime.torch_device()
    for i in chosen:
        with runtime.torch_precision(device):
            forged, authentic = _peaks(model(torch.tensor(examples.twins[i], device=device))).cpu().numpy()
        forged = forged[examples.masks[i].any((1, 2))]
        scored += [(np.ones(len(forged), bool), forged), (np.zeros(len(authentic), bool), authentic)]
    return frame_auc(scored)

"""Fits `timeline`'s network to the examples of timeline_examples.py."""

import numpy as np
import torch
from scipy import ndimage
from timeline_examples import Example
from torch.nn import functional

from fz_video.cadence import MOVEMENT
from fz_video.timeline.measures import CELL_SIDE, WHOLE_SIDE, measure
from fz_video.timeline.network import DILATIONS, along_time, pooled

BATCH, STEPS = 12, 80  # stretches in a batch, and steps in each
CHANNELS, CELL_CHANNELS, VOTES, HEADS = 40, 32, 16, 2
RATE, DECAY = 4e-3, 0.1
NOISE = 0.08  # σ added to the measures of the whole picture, by which a scene could be known again
LEAST_MOVEMENT = 0.6 * MOVEMENT  # under which an edit is left out of the loss, as it cannot be seen
CUT, FASTER, SLOWER, FAST, SLOW, SPEED = range(6)


def targets(example: Example) -> np.ndarray:
    """(2, steps, outputs) for the clip as it is and for the clip backwards; NaN where nothing is asked."""
    distinct = example.survey.cadence.distinct
    cuts, unsure = (np.diff(np.cumsum(marks)[distinct], prepend=0) > 0 for marks in (example.cuts, example.unsure))
    speeds, peaks = example.speeds[distinct], example.survey.peaks[distinct]
    return np.stack([_targets(*(one[::way] for one in (cuts, unsure, speeds, peaks))) for way in (1, -1)])


def _targets(cuts: np.ndarray, unsure: np.ndarray, speeds: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    shifts = np.diff(speeds, prepend=speeds[0])
    wanted = np.c_[cuts, shifts > 0, shifts < 0, speeds > 0, speeds < 0, np.where(speeds, speeds, np.nan)]
    beside = np.pad(peaks, 3, "edge")
    movement = np.lib.stride_tricks.sliding_window_view(beside, 7)[:, [0, 1, 2, 4, 5, 6]].mean(1)
    seen = movement >= LEAST_MOVEMENT
    # In a still scene a cut only renews the noise, as a key frame does.
    wanted[unsure | (cuts & (movement < MOVEMENT)), CUT] = np.nan
    for edge in (FASTER, SLOWER):  # among repeats, an edge may as well be put one step on
        wanted[ndimage.binary_dilation(wanted[:, edge] > 0) & (wanted[:, edge] == 0), edge] = np.nan
    wanted[~seen & ((speeds != 0) | (shifts != 0)), FASTER:] = np.nan
    return wanted.astype(np.float32)


def prepared(example: Example) -> tuple[torch.Tensor, ...]:
    count = len(example.survey.cadence.distinct)
    cells, whole = measure(example.survey, np.arange(count), range(count))
    return torch.from_numpy(cells).half(), torch.from_numpy(whole), torch.from_numpy(targets(example))


def _backwards(measures: torch.Tensor, side: int) -> torch.Tensor:
    return torch.cat([measures[..., -side:], measures[..., side:-side], measures[..., :side]], -1).flip(0)


def _batch(examples: list[tuple[torch.Tensor, ...]], chances: np.ndarray, rng: np.random.Generator) -> list:
    """Half are backwards. Short examples are followed by nothing, with no targets."""
    cells, whole, wanted = [], [], []
    for number in rng.choice(len(examples), BATCH, p=chances):
        own_cells, own_whole, both = examples[number]
        first = int(np.clip(rng.integers(-STEPS // 3, len(own_whole) - STEPS // 2), 0, max(len(own_whole) - STEPS, 0)))
        part = slice(first, first + STEPS)
        forwards = rng.random() < 0.5
        cells.append(own_cells[part] if forwards else _backwards(own_cells[part], CELL_SIDE))
        whole.append(own_whole[part] if forwards else _backwards(own_whole[part], WHOLE_SIDE))
        wanted.append(both[0, part] if forwards else both[1].flip(0)[part].flip(0))
    pad = torch.nn.utils.rnn.pad_sequence
    return [pad(cells, True).bfloat16(), pad(whole, True), pad(wanted, True, np.nan)]


def _initial(cell_measures: int, whole_measures: int) -> dict[str, torch.Tensor]:
    shapes = {
        "cell": (cell_measures, CELL_CHANNELS),
        "vote": (CELL_CHANNELS, VOTES),
        "attention": (CELL_CHANNELS, HEADS),
    }
    shapes |= {"summary": (HEADS * VOTES + CELL_CHANNELS + whole_measures, 64), "step": (64, CHANNELS)}
    for number in range(len(DILATIONS)):
        shapes |= {f"taps{number}": (3 * CHANNELS, CHANNELS), f"mix{number}": (CHANNELS, CHANNELS)}
    parameters = {}
    for name, (inputs, outputs) in (shapes | {"out": (CHANNELS, SPEED + 1)}).items():
        gain = 0.3 if name.startswith(("mix", "out", "attention")) else 1.2
        parameters[f"{name}.weight"] = torch.randn(inputs, outputs) * gain / inputs**0.5
        parameters[f"{name}.bias"] = torch.zeros(outputs)
    parameters["attention.bias"] += 0.5
    parameters["out.bias"][:SPEED] = torch.tensor([-4.5, -4.5, -4.5, -2.5, -2.5])  # how rare each is
    return {name: values.requires_grad_() for name, values in parameters.items()}


def loss(outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """Cross-entropy, in which a stretch counts about as much as its two edges, and the error of its speed."""
    asked, filled = ~wanted.isnan(), wanted.nan_to_num()
    classes = functional.binary_cross_entropy_with_logits(outputs[..., :SPEED], filled[..., :SPEED], reduction="none")
    errors = torch.cat([classes, (outputs - filled)[..., SPEED:].abs()], -1)
    return (errors * asked * torch.tensor([1.5, 1, 1, 0.2, 0.2, 0.05])).sum(-1).mean()


def fit(examples: list[tuple[torch.Tensor, ...]], batches: int, seed: int) -> dict[str, np.ndarray]:
    """The parameters of one network, from the results of `prepared`."""
    torch.manual_seed(seed)
    rng, lengths = np.random.default_rng(seed), np.array([len(whole) for _, whole, _ in examples])
    parameters = _initial(examples[0][0].shape[-1], examples[0][1].shape[-1])
    groups = [[values for values in parameters.values() if values.ndim == rank] for rank in (2, 1)]
    optimiser = torch.optim.AdamW(
        [{"params": groups[0], "weight_decay": DECAY}, {"params": groups[1], "weight_decay": 0}], fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=batches, pct_start=0.1)
    for _ in range(batches):
        cells, whole, wanted = _batch(examples, lengths / lengths.sum(), rng)
        with torch.autocast("cpu", torch.bfloat16):
            steps = pooled(parameters, cells, (whole + NOISE * torch.randn_like(whole)).bfloat16(), torch)
            outputs = along_time(parameters, functional.dropout(steps, 0.05), torch)
        optimiser.zero_grad()
        loss(outputs.float(), wanted).backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), 0.5, foreach=True)
        optimiser.step()
        schedule.step()
    return {name: values.detach().numpy() for name, values in parameters.items()}

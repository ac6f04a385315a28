"""The network for fixed cameras. Each 8×8 cell of each frame gets a logit for "painted out".

Features are laid out as (clips, frames, rows, columns, channels). In that layout a convolution over space and one
over time are both plain channels-last 2D convolutions, which is what CPU and GPU libraries run best.
"""

import itertools
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from fz_video.removal.cells import detail, squash

_NEIGHBOURHOOD = 16  # cells a side: the size of the crops that the network learns from
_MOST_CHANGE, _MOST_DETAIL = 255, 8 * 255
_CHUNK_PIXELS = {"cpu": 1 << 19, "cuda": 1 << 25}  # what stays in a CPU's cache; what keeps a GPU busy


def channels(grey: Tensor, dtype: torch.dtype) -> Iterator[Tensor]:
    """Each frame against the history of its window, a few frames at a time.

    Parameters
    ----------
    grey : (clips, frames, height, width) uint8

    Yields
    ------
    (4, clips, some frames, height / 4, width / 4, 16). For each pixel of a 4×4 patch: the change since the frame
    before, the difference from the background, its fine detail, and how near it is to black or white, where all noise
    stops. Each is a function of one integer, and is looked up.
    """
    changes, details, levels = _tables(dtype, grey.device)
    background = _patches(_median(list(grey[:, :: grey.shape[1] // 13 + 1].split(1, 1)))).int() - _MOST_CHANGE
    last = _patches(grey[:, :1]).int()
    for chunk in grey.split(max(_CHUNK_PIXELS[grey.device.type] // grey[:, 0].numel(), 1), 1):
        now, fine = _patches(chunk).int(), _patches(detail(chunk).add_(_MOST_DETAIL)).int()
        step, last = now.diff(dim=1, prepend=last).add_(_MOST_CHANGE), now[:, -1:]
        planes = now.new_empty((4, *now.shape), dtype=dtype)
        lookups = (changes, step), (changes, now - background), (details, fine), (levels, now)
        for plane, (table, entries) in zip(planes, lookups, strict=True):
            torch.index_select(table, 0, entries.flatten(), out=plane.view(-1))
        yield planes


def activity(grey: Tensor) -> Tensor:
    """(clips, 1, height / 4, width / 4, 16): how much each pixel usually changes, on a logarithmic scale."""
    change = torch.zeros_like(grey[:, :1], dtype=torch.int16)
    for before, after in itertools.pairwise(grey.split(1, 1)):
        change += (torch.maximum(before, after) - torch.minimum(before, after)).clamp_(max=8)
    return (_patches(change) / grey.shape[1] + 0.05).log()


def _tables(dtype: torch.dtype, device: torch.device) -> list[Tensor]:
    changes, details = (torch.arange(-most, most + 1.0) for most in (_MOST_CHANGE, _MOST_DETAIL))
    tables = squash(changes), squash(details / 9), ((torch.arange(256) - 128) / 100) ** 3
    return [table.to(device, dtype) for table in tables]


def _patches(planes: Tensor) -> Tensor:
    """(..., height, width) of uint8 or int16 as (..., height / 4, width / 4, 16). Four pixels move as one word."""
    words = planes.contiguous().view(torch.int32 if planes.dtype == torch.uint8 else torch.int64)
    return torch.stack([words[..., row::4, :] for row in range(4)], -1).view(planes.dtype)


def _median(frames: list[Tensor]) -> Tensor:
    """Half a bubble sort on whole frames: for a dozen frames, many times faster than `torch.median`."""
    middle = (len(frames) - 1) // 2
    for end in range(len(frames) - 1, middle - 1, -1):
        for i in range(end):
            frames[i : i + 2] = torch.minimum(frames[i], frames[i + 1]), torch.maximum(frames[i], frames[i + 1])
    return frames[middle]


class Patches(nn.Linear):
    """A linear layer on the five channels of a patch. The third, its activity, is the same in every frame."""

    def __init__(self, outputs: int) -> None:
        super().__init__(5 * 16, outputs)

    def steady(self, usual_change: Tensor) -> Tensor:
        return functional.linear(usual_change, self.weight.unflatten(1, (5, 16))[:, 2], self.bias)

    def forward(self, planes: Tensor) -> Tensor:
        """A convolution across the planes of `channels`, which spares interleaving them."""
        weight = self.weight.unflatten(1, (5, 16))[:, [0, 1, 3, 4], None].permute(0, 3, 1, 2)
        y = functional.conv2d(planes.view(1, 4, -1, 16).permute(0, 3, 1, 2), weight)
        return y.permute(0, 2, 3, 1).reshape(*planes.shape[1:-1], -1)


class Point(nn.Linear):
    """A linear layer on each cell, run as a convolution: on AMD's processors that is three times as fast."""

    def forward(self, x: Tensor) -> Tensor:
        y = functional.conv2d(x.flatten(0, 1).permute(0, 3, 1, 2), self.weight[..., None, None], self.bias)
        return torch.unflatten(y.permute(0, 2, 3, 1), 0, x.shape[:2])


class Space(nn.Conv2d):
    """A 3×3 convolution of each frame."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, 3, stride, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = super().forward(x.flatten(0, 1).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return torch.unflatten(y, 0, x.shape[:2])


class Time(nn.Conv2d):
    """A convolution of each cell over three frames."""

    def __init__(self, channels: int, dilation: int = 1, stride: int = 1) -> None:
        super().__init__(channels, channels, (3, 1), (stride, 1), (dilation, 0), (dilation, 1))

    def forward(self, x: Tensor) -> Tensor:
        y = super().forward(x.flatten(2, 3).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return torch.unflatten(y, 2, x.shape[2:4])


def _chain(*layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU(inplace=True))))


class Localiser(nn.Module):
    """A stem on each frame, a fine path, and a coarse one that sees 17 frames and about 70 pixels to either side."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = Patches(32)
        self.cells = _chain(Space(32, 32, 2))
        self.own = Point(32, 48)
        self.usual = nn.Linear(32, 48, bias=False)
        self.around = nn.Linear(32, 48, bias=False)
        self.fine = _chain(Time(48))
        self.middle = _chain(Time(48, stride=2), Space(48, 48), Space(48, 64, 2))
        self.coarse = nn.ModuleList(_chain(Time(64, dilation), Space(64, 64)) for dilation in (1, 2, 4))
        self.near = Point(48, 32)
        self.far = Point(64, 32, bias=False)
        self.head = _chain(Time(32))
        self.logit = Space(32, 1)
        for parameter in self.parameters():
            if parameter.ndim > 1:  # there are no normalising layers to keep the signal alive from a cold start
                nn.init.kaiming_normal_(parameter, 0.7)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, grey: Tensor) -> Tensor:
        """(clips, frames, height, width) uint8 to (clips, frames, height / 8, width / 8); sides divide by 8."""
        kind = grey.device.type
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32
        parts, total = [], torch.zeros((), device=grey.device)
        steady = self.patches.steady(activity(grey))
        for chunk in channels(grey, dtype):
            x = self.cells(self.patches(chunk).add_(steady).relu_())
            total = total + x.sum(1, keepdim=True, dtype=torch.float32)
            parts.append(self.own(x).add_(self._surroundings(x)))
        fine = torch.cat(parts, 1)
        parts.clear()
        fine = self.fine(fine.add_(self.usual(total / grey.shape[1])).relu_())
        x = self.middle(fine)
        for block in self.coarse:
            x = x + block(x)
        fine = self.near(fine)
        fine = fine.add_(_doubled(self.far(x), fine.shape[1:4]))
        logits: Tensor = self.logit(self.head(fine.relu_()))
        return logits[..., 0].float()

    def _surroundings(self, x: Tensor) -> Tensor:
        """What happens all around a cell in its frame, such as a key frame or a change of exposure."""
        grid = [max(round(side / _NEIGHBOURHOOD), 1) for side in x.shape[2:4]]
        means = functional.adaptive_avg_pool2d(x.flatten(0, 1).permute(0, 3, 1, 2), (grid[0], grid[1]))
        means = self.around(means.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        if grid != [1, 1]:
            means = functional.interpolate(means, x.shape[2:4], mode="bilinear")
        around: Tensor = means.permute(0, 2, 3, 1).unflatten(0, x.shape[:2])
        return around


def _doubled(x: Tensor, size: torch.Size) -> Tensor:
    """Twice as many frames, rows and columns, cut to `size`."""
    for axis in (3, 2, 1):
        x = torch.stack([x, x], axis + 1).flatten(axis, axis + 1).narrow(axis, 0, size[axis - 1])
    return x

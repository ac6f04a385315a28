"""The network that marks fills in one frame, given its aligned neighbours: one logit for each 8×8 cell."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fz_video.removal.cells import detail, squash
from fz_video.removal.moving.align import PLANES

_GREYS = PLANES - 1
_MEASURES = 5 * _GREYS - 1
_PATCH = 4  # pixels along the side of what one measure covers
_FLOOR = 0.1  # grey levels, under which detail is rounding


def measures(planes: Tensor) -> tuple[Tensor, Tensor]:
    """What a fill changes, for each 4×4 patch of (crops, PLANES, height, width) uint8.

    Returns
    -------
    (crops, 24, height / 4, width / 4): how much fine and coarse detail the frame has; for each neighbour, how much
    more it has of both, how much of both differs from the frame's, and how much brighter it is; the frame's
    brightness; and the strain of the flow
    (crops, 1, height, width): the frame's fine detail itself, in which a decoder's pattern shows
    """
    greys, strain = planes.short().split([_GREYS, 1], 1)
    halves = _summed(greys)
    fine, coarse, means = detail(greys), detail(halves), _summed(halves) / _PATCH**2
    parts = [
        (means[:, :1] - 115) / 60,
        squash(means[:, 1:] - means[:, :1]),
        (_summed(_summed(strain)) / _PATCH**2).log1p() - 2,
    ]
    for band, halvings in ((fine, 2), (coarse, 1)):
        own, apart = (_level(part, halvings) for part in (band, band[:, 1:] - band[:, :1]))
        parts += [own[:, :1], 3 * (own[:, 1:] - own[:, :1]), 2 * (apart - own[:, :1])]
    return torch.cat(parts, 1), squash(fine[:, :1] / 9)


def _summed(planes: Tensor) -> Tensor:
    """The sum of each 2×2. In int16 and by slices, this takes a fraction of the time of torch's pooling."""
    rows = planes[..., ::2, :] + planes[..., 1::2, :]
    return rows[..., ::2] + rows[..., 1::2]


def _level(band: Tensor, halvings: int) -> Tensor:
    """The logarithm of the mean strength in each patch, in grey levels."""
    strength = band.abs().clamp_(max=torch.iinfo(torch.int16).max // 4**halvings)
    for _ in range(halvings):
        strength = _summed(strength)
    return (strength / (9 * _PATCH**2) + _FLOOR).log()


def _layer(inputs: int, outputs: int, stride: int = 1, reach: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, reach, reach, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.02), nn.ReLU(inplace=True))


class FillFinder(nn.Module):
    """A fine path at the size of a cell, and a coarse one that sees about 150 pixels to either side."""

    def __init__(self) -> None:
        super().__init__()
        self.pattern = nn.Conv2d(1, 16, 2 * _PATCH, _PATCH, _PATCH // 2, bias=False)
        self.cells = nn.Sequential(_layer(_MEASURES + 16, 48), _layer(48, 64, 2))
        self.fine = nn.ModuleList(_layer(64, 64) for _ in range(2))
        self.down = _layer(64, 96, 2)
        self.coarse = nn.ModuleList(_layer(96, 96, reach=reach) for reach in (1, 2, 1, 2))
        self.up = nn.Conv2d(96, 64, 1)
        self.head = nn.Sequential(_layer(64, 32), nn.Conv2d(32, 1, 1))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, planes: Tensor) -> Tensor:
        """(crops, PLANES, height, width) uint8 from `aligned` to (crops, height / 8, width / 8) logits."""
        levels, grain = measures(planes)
        pattern = self.pattern(grain)
        fine = self.cells(
            torch.cat([levels.to(pattern.dtype), pattern], 1).contiguous(memory_format=torch.channels_last)
        )
        for layer in self.fine:
            fine = fine + layer(fine)
        coarse = self.down(fine)
        for layer in self.coarse:
            coarse = coarse + layer(coarse)
        logits: Tensor = self.head(fine + functional.interpolate(self.up(coarse), fine.shape[2:]))
        return logits[:, 0].float()

"""The options of the block methods. docs/methods/blocks.md says which defaults depart from the papers, and why."""

from dataclasses import dataclass

from fz import option


def _block(default: int) -> int:
    return option(default, "Side of a block, in pixels", minimum=8, maximum=32)


def _rows(default: int) -> int:
    return option(default, "Following rows of the sorted list to compare each block with", minimum=1, maximum=255)


def _min_distance(default: int) -> int:
    return option(default, "Least distance between twin blocks, in pixels", minimum=1, maximum=10_000)


def _coefficients(default: int) -> int:
    return option(default, "DCT coefficients to keep, in zig-zag order", minimum=1)


@dataclass(frozen=True)
class BlockOptions:
    """What all five methods share."""

    block: int = _block(16)
    rows: int = _rows(20)
    min_distance: int = _min_distance(16)
    min_votes: int = option(2, "Matches that must share a shift; with `verify`, within a cell of 64 pixels", minimum=1)
    min_contrast: float = option(0.2, "Skip blocks with a lower standard deviation; 0 keeps all", minimum=0)
    interleave: bool = option(True, "Sort by the coarse bits of all features first, not lexicographically")
    nearest_only: bool = option(True, "Keep only the best match among the rows that follow a block")
    verify: bool = option(True, "Check each shift on the pixels and trace its outline, rather than paint the blocks")
    min_score: float = option(0.5, "Least score of a verified clone", minimum=0.05, maximum=1)
    opening: int = option(3, "Side of the opening that removes specks from the mask", minimum=1, maximum=64)
    closing: int = option(8, "Side of the closing that fills holes in the mask", minimum=1, maximum=64)

    def __post_init__(self) -> None:
        if getattr(self, "coefficients", 0) > self.block**2:
            raise ValueError(f"A block of {self.block} pixels a side has only {self.block**2} coefficients.")


@dataclass(frozen=True)
class KpcaOptions(BlockOptions):
    min_distance: int = _min_distance(40)
    coefficients: int = _coefficients(15)
    components: int = option(10, "Kernel principal components in a feature vector", minimum=1, maximum=64)
    landmarks: int = option(64, "Blocks that kernel PCA is fitted to", minimum=2, maximum=1024)
    kernel_width: float = option(8.0, "The kernel's σ, in median distances of the landmarks", minimum=0.1, maximum=32)
    threshold: float = option(4.0, "Largest distance between matching features, in grey levels", minimum=0, maximum=1e3)
    per_block: bool = option(False, "Fit one kernel PCA to each block's whole DCT, not one to the picture; much slower")


@dataclass(frozen=True)
class FridrichOptions(BlockOptions):
    rows: int = _rows(5)
    quality: int = option(25, "JPEG quality of the quantisation table; lower is more tolerant", minimum=1, maximum=100)


@dataclass(frozen=True)
class HuangOptions(BlockOptions):
    block: int = _block(8)
    rows: int = _rows(10)
    coefficients: int = _coefficients(16)
    step: float = option(16.0, "Quantisation step of the coefficients", minimum=0.5)
    zero_tolerance: float = option(4.0, "Where one block has 0, the other must have less than this", minimum=1)
    threshold: float = option(1.0, "Largest spread of the ratios of matching features", minimum=0, maximum=1e3)


@dataclass(frozen=True)
class PcaOptions(BlockOptions):
    block: int = _block(8)
    variance: float = option(0.99, "Share of the variance that the components must hold", minimum=0, maximum=1)
    min_components: int = option(8, "Fewest components, whatever their variance", minimum=1, maximum=64)
    max_components: int = option(16, "Most components, whatever their variance", minimum=1, maximum=64)
    step: float = option(2.0, "Quantisation step of the components", minimum=0.25)


@dataclass(frozen=True)
class FmtOptions(BlockOptions):
    rows: int = _rows(5)
    step: float = option(0.5, "Quantisation step of the mean log magnitudes", minimum=0.01)
    floor: float = option(16.0, "Magnitude below which the spectrum counts as noise", minimum=0.01, maximum=1e3)

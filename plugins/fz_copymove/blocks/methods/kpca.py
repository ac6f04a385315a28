"""Mahmood et al. 2016: Gaussian kernel PCA of each block's DCT coefficients."""

from dataclasses import dataclass

import numpy as np

from fz_copymove.blocks.arrays import Array, Backend
from fz_copymove.blocks.features import Descriptor, Floats, dct_basis, transform_blocks, zigzag, zigzag_dct
from fz_copymove.blocks.options import KpcaOptions
from fz_copymove.blocks.pipeline import detector

SORT_STEP = 2.0**-8  # grey levels
LEAST_EIGENVALUE = 1e-6  # a smaller one would magnify the rounding errors of float32


@dataclass(frozen=True)
class KernelPca:
    """Kernel PCA fitted to landmarks. The components of a point x are `weights @ kernel(x) + offset`."""

    width: float
    weights: Floats
    offset: Floats


def squared_distances(points: Array) -> Array:
    """(..., M, M) between each two of (..., M, D) points."""
    norms = (points**2).sum(-1)
    return (norms[..., None] + norms[..., None, :] - 2 * points @ points.mT).clip(min=0)


def median_distance(points: Floats) -> float:
    """Between (M, D) points; at least 1."""
    return max(float(np.median(squared_distances(points)[np.triu_indices(len(points), 1)])) ** 0.5, 1.0)


def fit_kernel_pca(landmarks: Floats, *, components: int, relative_width: float) -> KernelPca:
    """Exact kernel PCA of (M, D) landmarks, which the Nyström formula extends to any other point.

    The kernel is exp(-d² / 2 width²), where the width is `relative_width` times the median distance.
    """
    width = relative_width * median_distance(landmarks)
    gram = np.exp(-squared_distances(landmarks) / (2 * width**2))
    centring = np.eye(len(gram)) - 1 / len(gram)
    values, vectors = np.linalg.eigh(centring @ gram @ centring)
    values, vectors = values[::-1][:components], vectors.T[::-1][:components]
    weights = (vectors / np.sqrt(np.where(values > LEAST_EIGENVALUE, values, np.inf))[:, None]) @ centring
    return KernelPca(width, weights, -weights @ gram.mean(0))


def fit(sample: Floats, options: KpcaOptions, on: Backend) -> Descriptor:
    """The paper's formulas are not in our copy, and its text can be read in two ways."""
    return (for_each_block if options.per_block else for_the_picture)(sample, options, on)


def for_the_picture(sample: Floats, options: KpcaOptions, on: Backend) -> Descriptor:
    """One kernel PCA, in which each block is a point.

    Features are in grey levels: for like blocks, their distance is about the RMS difference of what the DCT kept.
    """
    block, basis = options.block, dct_basis(options.block)
    landmarks = (basis @ sample[: options.landmarks] @ basis.T)[:, *zigzag(block, options.coefficients)]
    model = fit_kernel_pca(landmarks, components=options.components, relative_width=options.kernel_width)
    gamma, unit = 0.5 / model.width**2, model.width / block
    # With |x|² and 1 appended to x, the exponent -gamma |x - landmark|² is one matrix product.
    exponent = on.put(gamma * np.c_[2 * landmarks, -np.ones(len(landmarks)), -(landmarks**2).sum(1)])
    weights, offset = on.put(model.weights * unit), on.put(model.offset[:, None] * unit)
    dct = zigzag_dct(block, options.coefficients, on)

    def describe(tile: Array) -> Array:
        points = dct(tile)
        norms = on.sum_of_squares(points.swapaxes(0, 1))[:, None]
        kernel = exponent @ on.xp.concat([points, norms, on.xp.ones_like(norms)], 1)
        return weights @ on.xp.exp(kernel, out=kernel) + offset

    return Descriptor(describe, len(model.weights), step=SORT_STEP, limit=options.threshold**2)


def for_each_block(sample: Floats, options: KpcaOptions, on: Backend) -> Descriptor:
    """One kernel PCA for each block, in which the rows of its whole DCT are the points.

    Each block then has axes of its own, so all that can be compared is the length of each component: the root of its
    eigenvalue. That is scaled to grey levels too.
    """
    block, xp, basis = options.block, on.xp, on.put(dct_basis(options.block), "float64")
    width = options.kernel_width * median_distance(sample[: options.landmarks].reshape(-1, block**2))
    centring = on.put(np.eye(block) - 1 / block, "float64")
    largest = on.put(np.arange(block)[::-1][: options.components].copy(), "int64")

    def describe(tile: Array) -> Array:
        coefficients = transform_blocks(on.put(tile, "float64") + 128, basis, on).mT
        points = on.contiguous(coefficients).reshape(*coefficients.shape[:2], block, block)
        gram = xp.exp(squared_distances(points) * (-0.5 / width**2))
        values = xp.linalg.eigvalsh(centring @ gram @ centring)[..., largest]
        return on.put(values.clip(min=0) ** 0.5 * (width / block)).mT

    return Descriptor(describe, len(largest), step=SORT_STEP, limit=options.threshold**2)


detect = detector(fit)

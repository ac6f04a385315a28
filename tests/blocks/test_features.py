"""Each method's features against a slow, obvious reference."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dctn
from scipy.ndimage import map_coordinates
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA, KernelPCA

from fz_copymove.blocks import options
from fz_copymove.blocks.arrays import NUMPY
from fz_copymove.blocks.features import Descriptor, describe_blocks, survey_blocks, zigzag
from fz_copymove.blocks.methods import fmt, fridrich, huang, kpca, pca

JPEG_ORDER = [0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5]


@pytest.fixture
def grey(texture):
    return texture(36, 41).astype(float) - 128


def blocks_of(grey, side):
    return sliding_window_view(grey, (side, side)).reshape(-1, side, side)


def described(grey, side, descriptor, on):
    return on.get(describe_blocks(on.put(grey), side, descriptor, on))


def dct(blocks):
    return dctn(blocks, axes=(1, 2), norm="ortho")


def test_zigzag_is_jpegs():
    rows, columns = zigzag(8, 16)
    assert (rows * 8 + columns).tolist() == JPEG_ORDER


@pytest.mark.parametrize(("width", "coefficients"), [(1, 256), (8, 15)])
def test_kpca_equals_exact_kernel_pca(grey, on, width, coefficients):
    blocks = blocks_of(grey, 16)
    points = dct(blocks)[:, *zigzag(16, coefficients)]
    settings = options.KpcaOptions(landmarks=len(blocks[::4]), kernel_width=width, coefficients=coefficients)
    sigma = width * np.median(pdist(points[::4]))
    exact = KernelPCA(10, kernel="rbf", gamma=0.5 / sigma**2, eigen_solver="dense").fit(points[::4])
    expected = exact.transform(points) * sigma / 16
    found = described(grey, 16, kpca.fit(blocks[::4], settings, on), on)
    np.testing.assert_allclose(found * np.sign((found * expected).sum(0)), expected, atol=0.01)


@pytest.mark.parametrize("width", [0.25, 8])
def test_kpca_for_each_block_gives_the_lengths_of_that_blocks_own_components(grey, on, width):
    blocks = blocks_of(grey, 16)
    sigma = width * np.median(pdist(blocks[:64].reshape(64, -1)))
    exact = KernelPCA(10, kernel="rbf", gamma=0.5 / sigma**2, eigen_solver="dense")
    expected = [np.linalg.norm(exact.fit_transform(rows), axis=0) * sigma / 16 for rows in dct(blocks[::40] + 128)]
    found = described(grey, 16, kpca.fit(blocks, options.KpcaOptions(per_block=True, kernel_width=width), on), on)
    np.testing.assert_allclose(found[::40], expected, atol=1e-3)


def test_kpca_is_not_invariant_to_rotation(grey):
    """The paper says that it is. A block lies as far from itself turned as from any other."""
    descriptor = kpca.fit(blocks_of(grey, 16)[::8], options.KpcaOptions(), NUMPY)
    upright = described(grey, 16, descriptor, NUMPY).reshape(21, 26, -1)
    turned = np.rot90(described(np.rot90(grey), 16, descriptor, NUMPY).reshape(26, 21, -1), -1)
    assert np.median(np.linalg.norm(upright - turned, axis=2)) > np.median(pdist(upright.reshape(21 * 26, -1))) / 2


def test_fridrich_table_extends_jpegs():
    table = fridrich.quantisation_table(16, 50)
    assert [table[at] for at in ((0, 0), (0, 1), (7, 7))] == [32, 2.5 * 11, 2.5 * 99]
    assert [set(part.flat) for part in (table[:8, 8:], table[8:, :8], table[8:, 8:])] == [{152.5}, {180}, {247.5}]


def test_fridrich_signatures_are_equal_where_quantised_dcts_are(grey, on):
    faint = grey / 1.7
    rows = np.rint(dct(blocks_of(faint, 16)) / fridrich.quantisation_table(16, 10)).reshape(-1, 256)
    signatures = described(faint, 16, fridrich.fit(None, options.FridrichOptions(quality=10), on), on)
    equal = pdist(rows) == 0
    assert 0 < equal.mean() < 0.5
    np.testing.assert_array_equal(pdist(signatures) == 0, equal)


def test_huang_features_are_the_first_quantised_coefficients(grey, on):
    expected = dct(blocks_of(grey + 128, 8)).reshape(-1, 64)[:, JPEG_ORDER] / 4
    found = described(grey, 8, huang.fit(None, options.HuangOptions(step=4), on), on)
    assert abs(found - expected).max() < 0.501


def test_huang_ratio_rule(on):
    a, b = np.random.default_rng(0).integers(-5, 6, (2, 4, 300))
    expected = [
        np.inf if (abs(x[y == 0]) >= 4).any() else np.ptp(x[y != 0] / y[y != 0]) for x, y in zip(a.T, b.T, strict=True)
    ]
    found = on.get(huang.ratio_span(on.put(a), on.put(b), zero_tolerance=4, on=on))
    np.testing.assert_allclose(np.where(found > 1e6, np.inf, found), expected, atol=1e-5)


def test_pca_equals_scikit_learns(grey, on):
    points = blocks_of(grey, 8).reshape(-1, 64)
    expected = points @ PCA(0.99, svd_solver="full").fit(points).components_.T / 2
    settings = options.PcaOptions(step=2, min_components=1, max_components=64)
    found = described(grey, 8, pca.fit(blocks_of(grey, 8), settings, on), on)
    assert found.shape == expected.shape
    assert abs(abs(found) - abs(expected)).max() < 0.501


def test_fmt_equals_a_log_polar_resampling_of_the_fft(grey, on):
    angles, radii = np.radians(np.arange(0, 180, 2))[:, None], np.geomspace(1, 7, fmt.RADII)
    rays = [8 + radii * np.sin(angles), 8 + radii * np.cos(angles)]
    expected = []
    for block in blocks_of(grey, 16)[::20]:
        spectrum = np.log(np.hypot(abs(np.fft.fftshift(np.fft.fft2(block, norm="ortho"))), 4))
        spectrum[8, 8] = 0
        expected.append(map_coordinates(spectrum, rays, order=1).reshape(2, 45, -1).mean((0, 2)))
    found = described(grey, 16, Descriptor(fmt.angular_profile(16, 4, on), 45), on)
    np.testing.assert_allclose(found[::20], expected, atol=1e-4)


def test_survey_skips_the_blocks_below_a_contrast(grey, on):
    contrast = blocks_of(grey, 16).std((1, 2))
    least = float(np.median(contrast))
    np.testing.assert_array_equal(
        on.get(survey_blocks(on.put(grey), 16, least, on)[0]), np.flatnonzero(contrast >= least)
    )

import cv2
import numpy as np
import pytest
import skimage.data


@pytest.fixture(scope="session")
def tissues():
    """Nine different parts of a micrograph, 160 pixels a side."""
    whole = skimage.data.immunohistochemistry()
    return [whole[y : y + 160, x : x + 160] for y in (0, 170, 340) for x in (0, 170, 340)]


@pytest.fixture(scope="session")
def blot():
    """A strip of bands, each with a shape of its own, on a grainy ground."""

    def draw(seed, lanes=8, exposure=1.0):
        rng = np.random.default_rng(seed)
        y, x = np.mgrid[:36, : 34 * lanes].astype(float)
        ink = np.zeros_like(x)
        for lane in range(lanes):
            along = (x - 17 - 34 * lane - rng.normal(0, 1)) / rng.uniform(10, 13)
            middle = 18 + rng.normal(0, 1.5) + rng.normal(0, 1) * along + rng.normal(0, 1) * along**2
            thickness = rng.uniform(2.5, 4) * (1 + 0.2 * np.sin(rng.uniform(2, 5) * along + rng.uniform(0, 6)))
            ink += rng.uniform(0.8, 2) * np.exp(-(along**4) - ((y - middle) / thickness) ** 2)
        grain = cv2.GaussianBlur(rng.normal(0, 6, x.shape), (0, 0), 1)
        return np.dstack([(30 + 175 * np.exp(-exposure * ink) + grain).clip(0, 255).astype(np.uint8)] * 3)

    return draw


@pytest.fixture(scope="session")
def figure():
    """Panels in a labelled grid on white, after JPEG, and the box of each."""

    def lay_out(panels, columns=3):
        across, down = (max(panel.shape[axis] for panel in panels) + 30 for axis in (1, 0))
        page, boxes = np.full((-(-len(panels) // columns) * down + 30, columns * across + 30, 3), 255, np.uint8), []
        for number, panel in enumerate(panels):
            x, y = 30 + number % columns * across, 30 + number // columns * down
            page[y : y + len(panel), x : x + panel.shape[1]] = panel
            cv2.putText(page, f"Day {number}", (x, y - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
            boxes.append((x, y, panel.shape[1], len(panel)))
        return cv2.imdecode(cv2.imencode(".jpg", page, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], cv2.IMREAD_COLOR), boxes

    return lay_out

"""More training pictures from few: degraded versions, and rendered text and graphics that repeat innocently."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fz_copymove.shared.arrays import Bytes, Mask, blur


def degrade(pixels: Bytes, truth: Mask, rng: np.random.Generator) -> tuple[Bytes, Mask]:
    """The picture after some of what sharing does to one, with its truth to match."""
    resize, soften, noisy, compress = rng.random(4) < (0.45, 0.2, 0.2, 0.6)
    if rng.random() < 0.3:
        pixels, truth = np.ascontiguousarray(pixels.swapaxes(0, 1)), np.ascontiguousarray(truth.T)
    if rng.random() < 0.08:
        pixels = np.repeat(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None], 3, 2)
    if resize:
        least = max(0.45, 200 / min(truth.shape))
        factor = rng.uniform(least, max(least, 1.6 if truth.size < 250_000 else 0.9))
        size = round(truth.shape[1] * factor), round(truth.shape[0] * factor)
        pixels = np.asarray(Image.fromarray(pixels).resize(size, int(rng.choice([1, 2, 3, 4]))))
        truth = np.asarray(Image.fromarray(truth).resize(size))
    if soften:
        pixels = blur(pixels, rng.uniform(0.5, 1.5)).astype(np.uint8)
    if noisy:
        noise = rng.standard_normal((*truth.shape, rng.choice([1, 3])), np.float32) * rng.uniform(1, 8)
        pixels = np.clip(np.rint(pixels + noise), 0, 255).astype(np.uint8)
    if compress or not (resize or soften or noisy):
        encoded = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 98))])[1]
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
    return pixels, truth


def render_over(photograph: Bytes, rng: np.random.Generator) -> Bytes:
    """A rendered or scanned page, a chart, or the photograph with captions. None of its repeats is a forgery."""
    kind = rng.choice(["page", "page", "chart", "captions"])
    paper, ink = (tuple(rng.integers(low, low + 40, 3).tolist()) for low in rng.permutation([216, 0]))
    canvas = Image.fromarray(photograph) if kind == "captions" else Image.new("RGB", (640, 480), paper)
    draw, size = ImageDraw.Draw(canvas), int(rng.integers(11, 56))
    draw.fontmode = "1" if rng.random() < 0.15 else "L"
    letters = list("etaoinshrdlucmfwypABEHMNRS0123456789")
    words = ["".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(rng.integers(3, 30))]
    lines = range(4, canvas.height - size, round(size * rng.uniform(1.15, 1.8)))
    for top in lines if kind == "page" else rng.choice(lines, 3):
        outline = int(rng.integers(3)) if kind == "captions" else 0
        text = " ".join(rng.choice(words, 20 if kind == "page" else 4))
        draw.text(
            (int(rng.integers(40)), top),
            text,
            ink,
            ImageFont.load_default(size),
            stroke_width=outline,
            stroke_fill=paper,
        )
    if kind == "chart":
        for at in range(20, 640, int(rng.integers(25, 90))):
            draw.line([(at, 0), (at, 480)], ink)
            draw.line([(0, at), (640, at)], ink)
        for _ in range(3):
            colour, sides = tuple(rng.integers(256, size=3).tolist()), int(rng.integers(3, 12))
            for x, y in rng.integers(20, 460, (8, 2)).tolist():
                draw.regular_polygon((x, y, size // 2), sides, fill=colour, outline=ink)
    if kind != "page" or rng.random() < 0.5:
        return np.asarray(canvas)
    scan = blur(np.asarray(canvas, np.float32), rng.uniform(0.4, 1.2))
    grain = blur(rng.standard_normal(scan.shape, np.float32), rng.uniform(0.4, 1.5)) * rng.uniform(1, 8)
    return np.clip(np.rint(scan + grain), 0, 255).astype(np.uint8)

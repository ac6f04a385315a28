import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import fz


def clone(source, **options):
    return fz.detect(source, "clone", options=options, threads=1)[0]


def f1(result, truth):
    marked = result.marked()
    return 2 * (marked & truth).sum() / (marked.sum() + truth.sum())


def jpeg(pixels, quality):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)


def written_on(pixels, lines, size, fill="black", stroke=0):
    """With each (x, y, text) of `lines` drawn in the font that comes with Pillow."""
    picture = Image.fromarray(pixels)
    for x, y, text in lines:
        draw = ImageDraw.Draw(picture)
        draw.text((x, y), text, fill, ImageFont.load_default(size), stroke_width=stroke, stroke_fill="black")
    return np.array(picture)


def with_stickers(pixels):
    pixels = pixels.copy()
    for x, y in ((60, 70), (170, 190), (490, 340)):
        cv2.circle(pixels, (x, y), 36, (255, 205, 30), cv2.FILLED, cv2.LINE_AA)
        cv2.ellipse(pixels, (x, y + 4), (20, 17), 0, 15, 165, (90, 40, 0), 4, cv2.LINE_AA)
        for side in (-12, 12):
            cv2.circle(pixels, (x + side, y - 11), 5, (90, 40, 0), cv2.FILLED, cv2.LINE_AA)
    return pixels


def page_of_text(height, width, size=18):
    lines = [(12, top, "The same words come again and again, as they do " * 3) for top in range(8, height, size + 9)]
    return written_on(np.full((height, width, 3), 255, np.uint8), lines, size)


def kinds(result, *, examined):
    return {area.kind for area in result.areas if area.examined == examined}

"""Inputs that nothing was tuned on, made on first use from one photograph."""

import itertools
import os
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont

import fz

RATE = 25
PLANTED_FRAMES = {"removal": range(30, 60), "timeline": range(109, 111), "replay": range(190, 230)}
_REPLAYED = range(130, 170)
_CUT_FRAMES = 15
_PANEL = 300  # pixels a side
WORDS = "the court heard that no copy of this letter was ever sent to any of them before 12 May".split()  # noqa: SIM905


class Inputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rng = np.random.default_rng(0)
        folder.mkdir(parents=True, exist_ok=True)

    @cached_property
    def original(self) -> np.ndarray:
        """The largest file in FZ_DATA/large, or else a bundled photograph, which enlarging makes much too smooth."""
        cameras = list(Path(os.environ["FZ_DATA"], "large").iterdir()) if "FZ_DATA" in os.environ else []
        if cameras:
            return fz.read_image(max(cameras, key=lambda path: path.stat().st_size)).pixels
        return skimage.data.stereo_motorcycle()[0]

    def picture(self, kind: str, megapixels: float) -> Path:
        path = self.folder / f"{kind}-{megapixels}.{'jpg' if kind in ('photograph', 'figure', 'scan') else 'png'}"
        if not path.exists():
            height = round((megapixels * 1e6 * 3 / 4) ** 0.5)
            pixels = getattr(self, f"_{kind}")(height * 4 // 3, height)
            Image.fromarray(pixels).save(path, quality=92, compress_level=1)
        return path

    def _photograph(self, width: int, height: int) -> np.ndarray:
        """With a 64 px clone."""
        pixels = self._grainy(cv2.resize(self.original, (width, height), interpolation=cv2.INTER_AREA), 1.5)
        x, y = width // 2, height // 2
        pixels[y // 3 + 1 : y // 3 + 65, x // 3 : x // 3 + 64] = pixels[y : y + 64, x : x + 64]
        return pixels

    def _figure(self, width: int, height: int) -> np.ndarray:
        """Six panels, of which the last is the first in a mirror."""
        return cv2.resize(self._figures(1, 400)[0], (width, height), interpolation=cv2.INTER_AREA)

    def _figures(self, count: int, side: int) -> np.ndarray:
        """Each panel shows another part of the photograph, but for the very last."""
        across = int(np.ceil(np.sqrt(6 * count)))
        whole = self._grainy(cv2.resize(self.original, (across * side,) * 2, interpolation=cv2.INTER_AREA), 1.5)
        panels = whole.reshape(across, side, across, side, 3).swapaxes(1, 2).reshape(-1, side, side, 3)
        panels = panels[np.argsort(-panels.std((1, 2, 3)))[: 6 * count]]
        panels[-1] = panels[0, :, ::-1]
        framed = np.pad(panels, ((0, 0), (12, 12), (12, 12), (0, 0)), constant_values=255)
        side += 24
        return framed.reshape(count, 2, 3, side, side, 3).swapaxes(2, 3).reshape(count, 2 * side, 3 * side, 3)

    def paper(self, pages: int) -> Path:
        path = self.folder / f"paper-{pages}.pdf"
        first, *others = map(Image.fromarray, self._figures(pages, _PANEL))
        first.save(path, save_all=True, append_images=others, quality=92)
        return path

    def _screenshot(self, width: int, height: int) -> np.ndarray:
        page, size = Image.new("RGB", (width, height), "white"), max(14, height // 70)
        for top in range(size, height - size, size * 3 // 2):
            line = " ".join(self.rng.choice(WORDS, width // size // 2))
            ImageDraw.Draw(page).text((size, top), line, "black", ImageFont.load_default(size))
        return np.asarray(page)

    def _scan(self, width: int, height: int) -> np.ndarray:
        return self._grainy(cv2.GaussianBlur(self._screenshot(width, height) // 4 * 3 + 40, (0, 0), 0.8), 3)

    def _checkerboard(self, width: int, height: int) -> np.ndarray:
        return (np.add.outer(np.arange(height) // 16, np.arange(width) // 16) % 2 * 255).astype(np.uint8)

    def _noise(self, width: int, height: int) -> np.ndarray:
        return self.rng.integers(0, 256, (height, width, 3), np.uint8)

    def _blank(self, width: int, height: int) -> np.ndarray:
        return np.full((height, width), 255, np.uint8)

    def _grainy(self, pixels: np.ndarray, sigma: float) -> np.ndarray:
        grain = np.rint(self.rng.standard_normal((*pixels.shape[:2], 1), np.float32) * sigma).astype(np.int16)
        return np.clip(pixels + grain, 0, 255).astype(np.uint8)

    def pictures(self, count: int) -> Path:
        """A folder of crops of 0.1 MP."""
        folder = self.folder / f"pictures-{count}"
        if not folder.exists():
            folder.mkdir()
            whole = Image.fromarray(self.original).resize((1600, 1200))
            for number, (x, y) in enumerate(self.rng.integers(0, (1235, 926), (count, 2)).tolist()):
                whole.crop((x, y, x + 365, y + 274)).save(folder / f"{number:04}.jpg", quality=90)
        return folder

    def clip(self, height: int, seconds: int) -> Path:
        path = self.folder / f"clip-{height}p-{seconds}s.mp4"
        if path.exists():
            return path
        with av.open(str(path.with_suffix(".part")), "w", format="mp4") as container:
            stream = container.add_stream("libx264", RATE, {"preset": "superfast", "crf": "23"})
            stream.width, stream.height = height * 16 // 9, height
            for frame in itertools.islice(self._edited(stream.width, height), seconds * RATE):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
            container.mux(stream.encode())
        return path.with_suffix(".part").replace(path)

    def _edited(self, width: int, height: int) -> Iterator[np.ndarray]:
        """With the `PLANTED_FRAMES`: the mover is painted out with a still, some frames are cut, and some replayed."""
        footage, replayed = self._footage(width, height), []
        still = next(footage)[0]
        for number in itertools.count():
            frame, place = next(footage)
            if number in PLANTED_FRAMES["removal"]:
                frame[place] = still[place]
            if number == PLANTED_FRAMES["timeline"].start:
                deque(itertools.islice(footage, _CUT_FRAMES), 0)
            replayed += [frame] * (number in _REPLAYED)
            yield replayed.pop(0) if number in PLANTED_FRAMES["replay"] else frame

    def _footage(self, width: int, height: int) -> Iterator[tuple[np.ndarray, tuple[slice, slice]]]:
        """A fixed camera with sensor noise, past which one thing after another moves; and where that is."""
        scene = cv2.cvtColor(cv2.resize(self.original, (width, height)), cv2.COLOR_RGB2GRAY)
        rng, side = np.random.default_rng(0), height // 5
        noise = rng.normal(0, 3, (height + 999, width + 999)).round().astype(np.int8)
        while True:
            y, mover = (
                int(rng.integers(height - side)),
                cv2.resize(rng.integers(0, 256, (6, 6), np.uint8), (side, side)),
            )
            for x in np.linspace(-side, width, rng.integers(70, 90)).astype(int):
                top, left = rng.integers(999, size=2)
                frame, place = scene.copy(), np.s_[y : y + side, max(x, 0) : x + side]
                frame[place] = mover[:, max(-x, 0) : width - x]
                yield cv2.add(frame, noise[top : top + height, left : left + width], dtype=cv2.CV_8U), place

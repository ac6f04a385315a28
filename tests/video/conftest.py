from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import fz


@pytest.fixture(scope="session")
def encode():
    """Writes (T, H, W) grey frames to a file; `ticks` are their timestamps in milliseconds."""

    def write(path, frames, codec="libx264", *, ticks=None, options=None, muxer=None, prepare=None):
        with av.open(str(path), "w", container_options=muxer or {}) as container:
            quiet = {"x265-params": "log-level=none:pools=none:frame-threads=1"} if codec == "libx265" else {}
            steady = {"x264-params": "cpu-independent=1"} if codec == "libx264" else {}
            stream = container.add_stream(codec, 25, {"threads": "1", **quiet, **steady, **(options or {})})
            stream.height, stream.width = frames[0].shape
            stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            if ticks is not None:
                stream.codec_context.time_base = Fraction(1, 1000)
            if prepare:
                prepare(container, stream)
            for index, grey in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(np.dstack([grey] * 3), format="rgb24")
                if ticks is not None:
                    frame.pts, frame.time_base = int(ticks[index]), Fraction(1, 1000)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="session")
def street():
    """(T, 96, 128) grey frames in which a bright block crosses a noisy, textured ground every 28 frames."""

    def film(frames, seed=0):
        rng = np.random.default_rng(seed)
        clip = np.kron(rng.uniform(60, 120, (12, 16)), np.ones((8, 8))) + rng.normal(0, 4, (frames, 96, 128))
        for index, frame in enumerate(clip):
            frame[30:60, index % 28 * 4 : index % 28 * 4 + 16] += 110
        return clip.clip(0, 255).astype(np.uint8)

    return film


@pytest.fixture(scope="session")
def footage(tmp_path_factory, encode, street):
    """A folder with one authentic clip."""
    folder = tmp_path_factory.mktemp("footage")
    encode(folder / "yard.mp4", street(400), options={"crf": "12", "preset": "ultrafast"})
    return folder


@pytest.fixture(scope="session")
def twins(tmp_path_factory, footage):
    """A data set of removals that are easy to see, in ten scenes."""
    options = {"count": 30, "frames": 16, "kinds": "still", "crf": "12,12", "feather": "0,0"}
    folder = tmp_path_factory.mktemp("twins")
    fz.forge(footage, folder, options=options, threads=1)
    return folder


@pytest.fixture(scope="session")
def square():
    """(T, 120, 160) grey frames of walkers on a square, at the given times, counted in frames of 1/25 s.

    The walkers follow paths that never repeat, and `pan` moves the camera by so many pixels a frame.
    """

    def film(times, seed=0, *, pan=0.0, walkers=4, noise=2.0):
        rng = np.random.default_rng(seed)

        def texture(shape, blur, contrast):
            field = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), blur)
            return contrast * field / field.std()

        def shifted(picture, x, y, border):
            return cv2.warpAffine(picture, np.float32([[1, 0, x], [0, 1, y]]), (160, 120), borderMode=border)

        ground, outline = 120 + texture((120, 640), 2, 14) + texture((120, 640), 7, 22), np.ones((30, 16), np.float32)
        coats = [rng.choice([50, 200]) + texture(outline.shape, 2, 25) for _ in range(walkers)]
        paths = rng.uniform([0.012, 0.005, 0, 0], [0.022, 0.012, 6, 6], (walkers, 4))
        frames = []
        for time in times:
            frame = shifted(ground, -pan * time, 0, cv2.BORDER_REFLECT)
            for coat, path in zip(coats, paths, strict=True):
                x, y = (72, 45) + (70, 44) * np.sin(path[:2] * time + path[2:])
                cover, colour = (shifted(layer, x, y, cv2.BORDER_CONSTANT) for layer in (outline, coat))
                frame = frame * (1 - cover) + colour
            frames.append(frame + np.random.default_rng([seed, int(time * 8)]).normal(0, noise, frame.shape))
        return np.clip(frames, 0, 255).astype(np.uint8)

    return film


@pytest.fixture
def analyse(tmp_path, encode):
    """Runs `removal` on (T, H, W) grey frames."""

    def run(clip, **settings):
        path = encode(tmp_path / "clip.mp4", clip, options={"crf": "18", "preset": "veryfast"})
        return fz.detect(path, "removal", threads=1, **settings)[0]

    return run

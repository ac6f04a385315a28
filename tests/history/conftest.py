import io
import struct

import av
import numpy as np
import PIL.Image
import pytest
import skimage.data

import fz


class Files:
    """Writes pictures and clips, and reads them with `history`."""

    def __init__(self, folder):
        self.folder = folder

    @staticmethod
    def jpeg(pixels, **settings):
        PIL.Image.fromarray(np.ascontiguousarray(pixels)).save(data := io.BytesIO(), "JPEG", **settings)
        return data.getvalue()

    @classmethod
    def thumbnail(cls, pixels, resample=PIL.Image.Resampling.BILINEAR):
        picture = PIL.Image.fromarray(np.ascontiguousarray(pixels))
        picture.thumbnail((160, 160), resample, reducing_gap=None)
        return cls.jpeg(np.asarray(picture))

    @staticmethod
    def exif_with(thumbnail, orientation=1):
        """Pillow writes no second directory."""
        first = struct.pack("<HHHLLL", 1, 0x0112, 3, 1, orientation, 26)
        second = struct.pack("<HHHLLHHLLL", 2, 0x0201, 4, 1, 56, 0x0202, 4, 1, len(thumbnail), 0)
        return b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail

    @staticmethod
    def with_segment(jpeg, code, body):
        return jpeg[:2] + bytes([0xFF, code]) + (len(body) + 2).to_bytes(2) + body + jpeg[2:]

    def write(self, data, name="a.jpg"):
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def clip(self, name="a.mp4", stamps=range(24), tags=(), options=None):
        with av.open(str(self.folder / name), "w", options=options) as container:
            container.metadata.update(tags)
            settings = {"x264-params": "keyint=8:scenecut=0:b-adapt=0", "crf": "27", "threads": "1"}
            stream = container.add_stream("libx264", 10, settings, width=64, height=48)
            for stamp in stamps:
                frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 90, np.uint8), format="rgb24")
                frame.pts = stamp
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return self.folder / name

    def read(self, source, name="a.jpg", **options):
        """The result for a path or for bytes, and its facts by name."""
        path = self.write(source, name) if isinstance(source, bytes) else source
        [result] = fz.detect(path, "history", options=options, threads=1)
        return result, {fact.name: fact.value for fact in result.facts}


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("history"))


@pytest.fixture(scope="session")
def photo():
    """600×400, from scikit-image."""
    return skimage.data.coffee()

"""The file that says which pixels of each frame of a clip are forged."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fz.errors import UsageError
from fz.plugin.specs import Sample

VERSION = 1


def write_frame_masks(path: str | os.PathLike[str], masks: NDArray[np.bool_]) -> None:
    """Store (frames, height, width) booleans as an .npz file, for a sample's `masks`."""
    np.savez_compressed(path, version=VERSION, bits=np.packbits(masks, -1), width=masks.shape[2])


def read_frame_masks(sample: Sample) -> NDArray[np.bool_]:
    """(frames, height, width), true on the forged pixels of a clip that has a mask.

    Raises `UsageError` for a mask that is damaged, or of a newer format.
    """
    path = sample.masks[0]
    try:
        stored: Any = np.load(path)
        with stored:
            if stored["version"] > VERSION:
                raise ValueError(f"it has format {stored['version']}, and this fz reads up to {VERSION}. Upgrade fz")
            masks: NDArray[np.bool_] = np.unpackbits(stored["bits"], -1, count=int(stored["width"])).view(bool)
        if masks.ndim != 3:
            raise ValueError("it does not hold frames")
    except Exception as error:  # numpy, zipfile and zlib each have their own ways to say that a file is damaged
        raise UsageError(f"The mask {path.name} cannot be read: {str(error).rstrip('.')}.") from None
    return masks

"""The contract that every method passes, fz's own included. Call `check_method` from a plugin's tests."""

import contextlib
import io
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image

from fz.media.pixels import Pixels
from fz.plugin.specs import Method
from fz.results import Result
from fz.runner.calls import detect
from fz.runner.plan import make_plan

__all__ = ["RULES", "check_method", "contract_faults"]

RULES = {
    "valid": "returns a valid result for ordinary, tiny, blank and odd inputs",
    "repeatable": "gives the same result again, and with more threads",
    "harmless": "leaves its input unchanged",
    "silent": "prints nothing",
}


def check_method(method: str | Method) -> None:
    """Raise `AssertionError`, with every fault, unless a method keeps the contract. Give its name or its spec."""
    faults = [f"{rule}: {fault}" for rule, own in contract_faults(method).items() for fault in own]
    if faults:
        raise AssertionError("\n".join(["The method breaks the contract.", *faults]))


def contract_faults(method: str | Method) -> dict[str, list[str]]:
    """For each of `RULES`, the ways in which a method with its default options breaks it."""
    spec = make_plan([method]).steps[0].method
    faults: dict[str, list[str]] = {rule: [] for rule in RULES}
    with tempfile.TemporaryDirectory() as folder:
        write = _clips if spec.media == "video" else _files
        inputs: Mapping[str, Pixels | Path] = _pictures() if spec.media == "image" else write(Path(folder))
        for name, source in inputs.items():
            for rule, fault in _faults(spec, source):
                faults[rule].append(f"on {name}: {fault}")
    return faults


def _faults(method: Method, source: Pixels | Path) -> Iterator[tuple[str, str]]:
    content = source.read_bytes if isinstance(source, Path) else source.tobytes
    before = content()
    with _captured() as printed:
        first, second = (detect(source, method, device="cpu", threads=threads)[0] for threads in (1, 2))
    if first.status == "failed":
        yield "harmless" if "read-only" in str(first.reason) else "valid", str(first.reason)
    elif Result.from_json(first.to_json()).to_json() != first.to_json():
        yield "valid", "the result changes on a trip through JSON"
    if content() != before:
        yield "harmless", "the input was changed"
    elif first.status != "failed" and _outcome(first) != _outcome(second):
        yield "repeatable", "a second run gave another result"
    if text := printed.getvalue().strip():
        yield "silent", f"printed {text.splitlines()[0][:100]!r}"


def _outcome(result: Result) -> tuple[Result, list[bytes]]:
    return replace(result, seconds=0), [labels.tobytes() for labels in result.labels.values()]


@contextlib.contextmanager
def _captured() -> Iterator[io.StringIO]:
    """All that Python or native code prints, and the warnings that a user would see."""
    text = io.StringIO()
    with tempfile.TemporaryFile() as native, contextlib.ExitStack() as stack:
        for descriptor in (1, 2):
            saved = os.dup(descriptor)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, descriptor)
            os.dup2(native.fileno(), descriptor)
        stack.enter_context(contextlib.redirect_stdout(text))
        stack.enter_context(contextlib.redirect_stderr(text))
        caught = stack.enter_context(warnings.catch_warnings(record=True))
        for category in (RuntimeWarning, UserWarning):
            warnings.simplefilter("always", category)
        yield text
        native.seek(0)
        text.write(native.read().decode(errors="replace"))
        text.writelines(f"{one.message}\n" for one in caught if not issubclass(one.category, DeprecationWarning))


def _texture(height: int, width: int) -> Pixels:
    coarse = np.random.default_rng(0).integers(0, 256, (height // 3 + 1, width // 3 + 1, 3), np.uint8)
    return np.array(PIL.Image.fromarray(coarse).resize((width, height), PIL.Image.Resampling.BICUBIC))


def _pictures() -> dict[str, Pixels]:
    cloned = _texture(192, 256)
    cloned[110:174, 165:229] = cloned[20:84, 30:94]
    return {
        "a picture with a clone": cloned,
        "one pixel": _texture(1, 1),
        "a tiny picture": _texture(5, 7),
        "a small picture": _texture(24, 33),
        "a row": _texture(2, 300),
        "a column": _texture(300, 17),
        "a black picture": np.zeros((128, 160, 3), np.uint8),
        "a white picture": np.full((128, 160, 3), 255, np.uint8),
        "a grey picture of odd size": np.repeat(_texture(131, 97)[..., :1], 3, axis=2),
    }


def _files(folder: Path) -> dict[str, Path]:
    paths = _clips(folder)
    for number, (name, pixels) in enumerate(_pictures().items()):
        paths[name] = folder / f"{number}.{('jpg', 'png', 'tif')[number % 3]}"
        PIL.Image.fromarray(pixels).save(paths[name])
    return paths


def _clips(folder: Path) -> dict[str, Path]:
    import av

    moving = np.stack([_texture(96, 128) // 2] * 24) + np.random.default_rng(0).integers(
        0, 4, (24, 96, 128, 1), np.uint8
    )
    for index, frame in enumerate(moving):
        frame[40:64, 4 * index : 4 * index + 16] = 230
    clips = {
        "a clip with a mover": moving,
        "one frame": moving[:1],
        "a tiny clip": moving[:6, :8, :8],
        "a black clip": np.zeros_like(moving[:16]),
        "a clip of odd size": moving[:16, :75, :51],
    }
    paths = {name: folder / f"{number}.mkv" for number, name in enumerate(clips)}
    for name, frames in clips.items():
        with av.open(str(paths[name]), "w") as container:
            stream = container.add_stream("ffv1", 25)
            assert isinstance(stream, av.VideoStream)
            stream.height, stream.width, stream.pix_fmt = frames.shape[1], frames.shape[2], "yuv444p"
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="rgb24")))
            container.mux(stream.encode())
    return paths

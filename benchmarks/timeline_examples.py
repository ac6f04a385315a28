"""Makes the examples for `timeline`'s network: surveys of real footage, as it is and with many edits of time."""

import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import av
import cv2
import numpy as np

import fz
from fz_datasets.video.camera import NUISANCES
from fz_video.cadence import MOVEMENT
from fz_video.survey import Survey, Surveyor

MOST_SOURCE_FRAMES = 500
MOST_SOURCE_PIXELS = 640 * 360
FRAMES_PER_SOURCE, COARSE_FRAMES_PER_SOURCE = 750, 550  # of edited examples, or five times the source if less
FRAMES = 190  # in an example, before padding
SPLICED_SOURCE_FRAMES, SPLICINGS = 400, 16  # frames that are surveyed at each speed, and examples joined from as many

# What each example draws one of. A value that is listed twice is twice as likely.
STRIDES = (1,) * 11 + (1.2, 2, 2, 3, 4)  # frames of the source for each one kept; 1.2 makes 30 a second 25
PADDINGS = (1,) * 11 + (1.2, 1.2, 1.25, 2, 2.5, 3)
PIXELS = (192 * 108, 256 * 144, 256 * 144, 384 * 216)
FACTORS = (2, 2, 3, 4)
EVENTS = ("cut", "fast", "slow", "overlay") * 4 + ("freeze", "drop", "stall", "low rate")
COARSE_EVENTS = ("slow",) * 7 + ("cut", "cut", "freeze", "low rate")


@dataclass(frozen=True)
class Example:
    """For each frame: whether a cut leads into it, its speed in doublings, and whether it is left out of the loss."""

    survey: Survey
    cuts: np.ndarray
    speeds: np.ndarray
    unsure: np.ndarray


@dataclass
class Script:
    """For each frame of an example, the time in the source that it shows, and its labels."""

    times: list[float] = field(default_factory=list)
    labels: list[tuple[bool, float, bool]] = field(default_factory=list)
    overlays: list[range] = field(default_factory=list)

    def play(self, offsets: np.ndarray, speed: float = 1, *, cut: bool = False, unsure: bool = False) -> None:
        """Go on with the frames that lie `offsets` after the last."""
        self.times += (self.times[-1] + offsets).tolist()
        self.labels += [(cut, np.log2(speed), unsure)] * len(offsets)


def examples_of(path: Path, rng: np.random.Generator) -> Iterator[Example]:
    """The footage as it is, and then edited in many ways."""
    video, surveyor, greys = fz.open_video(path), Surveyor(), []
    step = int(np.sqrt(video.width * video.height / MOST_SOURCE_PIXELS) + 0.7) or 1
    for frame in itertools.islice(video, MOST_SOURCE_FRAMES):
        surveyor.add(frame.grey, frame.time, frame.key)
        greys.append(cv2.resize(frame.grey, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA))
    whole = surveyor.survey
    yield Example(whole, *(np.zeros(len(greys), kind) for kind in (bool, float, bool)))
    kept = whole.cadence.distinct if whole.cadence.period > 1.5 else np.arange(len(greys))
    moves = np.convolve(whole.peaks[kept] >= 0.8 * MOVEMENT, np.ones(5), "same") >= 3
    if moves.sum() < 25:
        return
    greys, activity = [greys[number] for number in kept], np.square(whole.steps(kept).change).sum(0, dtype=float)
    yield from _edited(greys, moves, activity, rng)
    yield from _edited(greys, moves, activity, rng.spawn(1)[0], coarse=True)
    if len(greys) >= 90:
        first = int(np.convolve(moves, np.ones(min(SPLICED_SOURCE_FRAMES, len(moves))), "valid").argmax())
        plain = Script(list(range(len(greys)))[first : first + SPLICED_SOURCE_FRAMES])
        yield from _spliced(_filmed(greys, activity, plain, rng), rng)


def _edited(
    greys: list[np.ndarray], moves: np.ndarray, activity: np.ndarray, rng: np.random.Generator, *, coarse: bool = False
) -> Iterator[Example]:
    """At a `coarse` quality the encoder goes on mending repeated frames, so that the cadence does not show them."""
    owed = min(COARSE_FRAMES_PER_SOURCE if coarse else FRAMES_PER_SOURCE, 5 * moves.sum())
    while owed > 0:
        script, padding = _script(moves, COARSE_EVENTS if coarse else EVENTS, rng), rng.choice(PADDINGS)
        shown = (np.arange(int(len(script.times) * padding)) / padding).astype(int)
        pictures = _filmed(greys, activity, script, rng)
        cuts, speeds, unsure = (np.array(column)[shown] for column in zip(*script.labels, strict=True))
        cuts &= np.diff(shown, prepend=0) > 0
        keys = cuts & (rng.random(len(cuts)) < 0.15)
        survey = _surveyed([pictures[number] for number in shown], keys, _x264(rng, coarse=coarse))
        yield Example(survey, cuts, speeds, unsure)
        owed -= len(script.times)


def _spliced(pictures: list[np.ndarray], rng: np.random.Generator) -> Iterator[Example]:
    """Changes of speed at many more places, for next to nothing: pieces of one survey for each speed, joined."""
    x264 = _x264(rng)
    takes = {stride: _surveyed(pictures[::stride], np.zeros(len(pictures[::stride])), x264) for stride in (1, 2, 3, 4)}
    for _ in range(SPLICINGS * len(pictures) // SPLICED_SOURCE_FRAMES):
        usual = int(rng.choice([1, 1, 1, 1, 2]))
        times, strides = [int(rng.integers(10)) * usual], [usual]
        for stride in itertools.cycle([usual, 0]):
            if not stride:
                stride = int(rng.choice(FACTORS if usual == 1 else (1, 4, 4)))
                while times[-1] % stride:  # each survey holds only the multiples of its stride
                    times, strides = [*times, times[-1] + usual], [*strides, usual]
            length = int(rng.integers(10, 60) if stride == usual else _length(rng)) // 2 * 2
            if times[-1] + stride * length + 10 * usual >= len(pictures):
                break
            times += (times[-1] + stride * np.arange(1, length + 1)).tolist()
            strides += [stride] * length
        rest = range(times[-1] + usual, len(pictures), usual)[:40]
        rows = [(stride, time) for stride, time in zip(strides, times, strict=True) if time < len(pictures)]
        rows += [(usual, time) for time in rest]
        columns = {
            column.name: np.array([getattr(takes[stride], column.name)[time // stride] for stride, time in rows])
            for column in fields(Survey)[1:]
        }
        # Glimpses from one survey alone: another encoding's noise would give the joins away.
        survey = replace(Survey(0, **columns), glimpses=takes[1].glimpses[[time for _, time in rows]])
        nothing = np.zeros(len(rows), bool)
        yield Example(survey, nothing, np.log2([stride / usual for stride, _ in rows]), nothing)


def _length(rng: np.random.Generator) -> int:
    """Frames in an event."""
    return int(np.exp(rng.uniform(np.log(10), np.log(50))))


def _script(moves: np.ndarray, events: tuple[str, ...], rng: np.random.Generator) -> Script:
    """Plain footage and events in turn. `moves` marks the frames of the source in which something moves."""
    stride, lively = min(rng.choice(STRIDES), max(len(moves) // 100, 1.2)), np.flatnonzero(moves)
    script = Script([float(rng.choice(lively[: len(lively) // 2]))], [(False, 0.0, False)])
    while len(script.times) < FRAMES:
        room = int((len(moves) - 1 - script.times[-1]) / stride)
        plain = min(int(rng.integers(8, 36)), room)
        script.play(stride * np.arange(1, plain + 1))
        if room - plain < 16 or not moves[int(script.times[-1])]:
            earlier = lively[(lively < len(moves) - 30 * stride) & (abs(lively - script.times[-1]) > 8 * stride)]
            if not len(earlier):
                break
            script.play(rng.choice(earlier, 1) - script.times[-1], cut=True)
        else:
            _add_event(script, rng.choice(events), stride, room - plain - 8, rng)
    return script


def _add_event(script: Script, event: str, stride: float, room: int, rng: np.random.Generator) -> None:
    """It takes up to `room` steps of `stride` frames."""
    length, factor = _length(rng), int(rng.choice(FACTORS))
    steps = np.arange(1, length + 1)
    if event == "cut":
        script.play(np.array([stride * min(length - 4, room)]), cut=True)
    elif event == "fast" and room >= 9 * factor:
        script.play(stride * factor * steps[: room // factor], factor)
    elif event == "slow":
        smooth = stride >= factor and rng.random() < 0.5  # as if the frames between had been interpolated
        script.play(stride * (steps / factor if smooth else steps // factor)[: room * factor], 1 / factor)
    elif event == "freeze":
        script.play(0 * steps)
        covered = min(length, room) * rng.integers(2)
        script.play(np.array([stride * (covered + 1)]), unsure=bool(covered))
    elif event == "drop":
        script.play(np.array([2 * stride]))
    elif event == "stall":
        script.play(stride * np.r_[np.zeros(factor - 1), rng.choice([1, factor])])
    elif event == "low rate":
        script.play(stride * factor * (steps[: min(length, room) // factor * factor] // factor))
    elif event == "overlay":
        script.overlays.append(range(len(script.times), len(script.times) + int(rng.choice([1, 3, length, length]))))


def _filmed(greys: list[np.ndarray], activity: np.ndarray, script: Script, rng: np.random.Generator) -> list:
    """The script's frames in a view that holds some of the `activity`, which is given for each cell."""
    source = np.array(greys[0].shape)
    extent = (source / rng.choice([1, 1, 1.3, 1.8])).astype(int)
    aim = np.unravel_index(rng.choice(activity.size, p=(activity / activity.sum()).ravel()), activity.shape)
    top, left = np.clip(np.divide(aim, activity.shape) * source - extent / 2, 0, source - extent).astype(int)
    height, width = (extent * np.sqrt(rng.choice(PIXELS) / extent.prod()) // 2 * 2).astype(int).tolist()
    effects, gain = [make((width, height), rng) for make in NUISANCES[1:] if rng.random() < 0.04], rng.uniform(0.6, 1.1)

    def picture(time: int) -> np.ndarray:
        luma = cv2.resize(greys[time][top : top + extent[0], left : left + extent[1]], (width, height))
        for effect in effects:
            luma = effect(luma.astype(np.float32), time).clip(0)
        return cv2.convertScaleAbs(luma, alpha=gain)

    pictures = [picture(int(time + 1e-6)) for time in script.times]
    for frames in script.overlays:
        _overlay(pictures[frames.start : frames.stop], picture(int(rng.integers(len(greys)))), rng)
    return pictures


def _overlay(pictures: list[np.ndarray], other: np.ndarray, rng: np.random.Generator) -> None:
    """Change pictures in a way that is no break in time: new light, a caption, or a patch from an `other` time."""
    kind, (height, width) = rng.choice(["light", "caption", "patch", "patch", "patch"]), other.shape
    gain, glow = rng.choice([0.3, 0.7, 1, 1.4]), rng.choice([0, 15, 80])
    rows, columns = (rng.uniform(0.1, 0.45, 2) * other.shape).astype(int)
    top, left = int(rng.integers(height - rows)), int(rng.integers(width - columns))
    if kind == "patch" and pictures:  # over a mover, as in a removal
        _, _, _, (x, y) = cv2.minMaxLoc(cv2.blur(cv2.absdiff(pictures[0], pictures[:4][-1]), (columns, rows)))
        top, left = max(y - rows // 2, 0), max(x - columns // 2, 0)
    for picture in pictures:
        if kind == "light":
            picture[:] = cv2.convertScaleAbs(picture, alpha=gain, beta=glow)
        elif kind == "caption":
            cv2.putText(picture, "Main Street 12:04", (left // 2, top + rows), 0, rows / 80, 255, 2)
        else:
            picture[top : top + rows, left : left + columns] = other[top : top + rows, left : left + columns]


def _x264(rng: np.random.Generator, *, coarse: bool = False) -> dict[str, object]:
    """Settings of the encoder; none for an example that is as clean as a large picture's thumbnails."""
    x264 = {
        "crf": rng.integers(24, 33) if coarse else rng.integers(16, 30),
        "g": rng.choice([12, 25, 50, 250]),
        "bf": rng.choice([0, 3]),
    }
    x264 |= {"preset": "veryfast", "sc_threshold": 0, "threads": 1, "x264-params": "cpu-independent=1"}
    return x264 if coarse or rng.random() < 0.7 else {}


def _surveyed(pictures: list[np.ndarray], keys: np.ndarray, x264: dict[str, object]) -> Survey:
    """With further key frames at `keys`. Those of one quality in three go unmarked, like an earlier encoding's."""
    surveyor, file = Surveyor(), io.BytesIO()
    if not x264:
        for number, picture in enumerate(pictures):
            surveyor.add(picture, number / 25)
        return surveyor.survey
    with av.open(file, "w", format="h264") as container:
        stream = container.add_stream("libx264", 25, {name: str(value) for name, value in x264.items()})
        (stream.height, stream.width), stream.pix_fmt = pictures[0].shape, "gray"
        for picture, key in zip(pictures, keys, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, format="gray")
            frame.pict_type = av.video.frame.PictureType.I if key else av.video.frame.PictureType.NONE
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    file.seek(0)
    with av.open(file, "r", format="h264") as container:
        container.streams.video[0].thread_count = 1
        for number, frame in enumerate(container.decode(video=0)):
            luma = np.frombuffer(frame.planes[0], np.uint8).reshape(-1, frame.planes[0].line_size)
            surveyor.add(luma[: frame.height, : frame.width], number / 25, frame.key_frame and x264["crf"] % 3 > 0)
    return surveyor.survey

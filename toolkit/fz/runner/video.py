"""Runs video methods over one shared decode, each in a thread of its own behind a short queue."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fz.errors import MediaError
from fz.media.video import Frame, Video, open_video
from fz.media.video_decoder import Reading
from fz.plugin.runtime import Runtime
from fz.results import Region, Result
from fz.runner.plan import Plan, Step
from fz.runner.step import Attempt, attempt, blank_result

QUEUED_FRAMES = 8


class _Consumer(threading.Thread):
    """One method and its queue. It computes only while it holds `turn`, so its time is its own."""

    def __init__(self, step: Step, video: Video, runtime: Runtime, turn: threading.Semaphore) -> None:
        super().__init__(daemon=True)
        self.step, self._video, self._runtime, self._turn = step, video, runtime, turn
        self._queue: deque[Frame | None] = deque()
        self._changed = threading.Condition()
        self._waited, self._cancelled = 0.0, False
        self.listening = True
        self.outcome = Attempt(None, "The method was interrupted.", 0.0)

    def run(self) -> None:
        try:
            with self._turn:
                outcome = attempt(self.step, replace(self._video, _shared=[self._frames()]), self._runtime)
            self.outcome = replace(outcome, seconds=max(outcome.seconds - self._waited, 0.0))
        finally:
            self._leave()

    def put(self, frame: Frame | None) -> None:
        """Hand over a frame, or None for the end. Waits while the queue is full."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._queue) < QUEUED_FRAMES or not self.listening)
            if self.listening:
                self._queue.append(frame)
                self._changed.notify_all()

    def cancel(self) -> None:
        with self._changed:
            self._cancelled = True
            self._changed.notify_all()

    def _leave(self) -> None:
        with self._changed:
            self.listening = False
            self._queue.clear()
            self._changed.notify_all()

    def _frames(self) -> Iterator[Frame]:
        try:
            yield from iter(self._take, None)
        finally:
            self._leave()

    def _take(self) -> Frame | None:
        if not self._queue:
            since = time.perf_counter()
            self._turn.release()
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._cancelled)
            self._turn.acquire()
            self._waited += time.perf_counter() - since
        with self._changed:
            if self._cancelled:
                raise MediaError("Reading was interrupted.")
            self._changed.notify_all()
            return self._queue.popleft()


def analyse_video_file(path: Path, plan: Plan) -> list[Result]:
    video, reading = open_video(path, start=plan.start, end=plan.end), Reading()
    # Methods take turns, each with all the threads: their shares of the work differ too much to split the cores.
    turn = threading.Semaphore()
    consumers = [_Consumer(step, video, plan.runtime, turn) for step in plan.steps_for("video")]
    try:
        for consumer in consumers:
            consumer.start()
        # To the end even if every method has stopped early: the record must say whether the file is whole.
        with contextlib.closing(video.read(reading)) as frames:
            for frame in frames:
                for consumer in consumers:
                    consumer.put(frame)
                if not any(consumer.is_alive() or consumer.outcome.detection for consumer in consumers):
                    reading.faults.append("Reading stopped because every method had failed.")
                    break
        for consumer in consumers:
            consumer.put(None)
        for consumer in consumers:
            consumer.join()
    finally:
        for consumer in consumers:
            consumer.cancel()
    blanks = (replace(blank_result(one.step, plan.runtime), media=_record(video, reading)) for one in consumers)
    return [_result(blank, one.outcome, reading) for blank, one in zip(blanks, consumers, strict=True)]


def _record(video: Video, reading: Reading) -> dict[str, Any]:
    return {
        "kind": "video",
        **video.facts,
        "sizes": [[video.width, video.height]],
        "rate": round(video.rate, 4),
        "frames": [reading.first, reading.first + len(reading.times) - 1],
        "times": [reading.times[0], reading.times[-1]],
        "frames_decoded": len(reading.times),
        "frames_lost": reading.lost,
        "frames_damaged": reading.damaged,
        "complete": _shortfall(reading) is None,
    }


def _shortfall(reading: Reading) -> str | None:
    """Why the frames that were read are not the whole stretch, if they are not."""
    counts = [f"{count} {what}" for count, what in ((reading.lost, "lost"), (reading.damaged, "damaged")) if count]
    if not counts and not reading.faults:
        return None
    last = reading.first + len(reading.times) - 1
    read = f"Frames {reading.first} to {last} ({reading.times[0]:.2f} to {reading.times[-1]:.2f} s) were read"
    return " ".join([*reading.faults, "; ".join([read, *counts]) + "."])


def _result(blank: Result, outcome: Attempt, reading: Reading) -> Result:
    blank, detection = replace(blank, seconds=round(outcome.seconds, 4)), outcome.detection
    if detection is None:
        return replace(blank, reason=outcome.reason)
    spans = [region.frames for finding in detection.findings for region in finding.regions if region.frames]
    if any(first < reading.first or last >= reading.first + len(reading.times) for first, last in spans):
        return replace(blank, reason="The detector returned frames that are not in the video.")
    doubt = _shortfall(reading)
    if len(reading.times) == 1 and detection.status == "not-found":
        doubt = doubt or "There is only one frame, and a video method needs more."

    def timed(region: Region) -> Region:
        if region.frames is None:
            return region
        first, last = (reading.times[index - reading.first] for index in region.frames)
        return replace(region, times=(first, last))

    return replace(
        blank,
        status="inconclusive" if doubt and detection.status == "not-found" else detection.status,
        reason=" ".join(filter(None, [detection.reason, doubt])) or None,
        score=detection.score,
        findings=tuple(replace(one, regions=tuple(map(timed, one.regions))) for one in detection.findings),
        frame_scores=detection.frame_scores,
        details=detection.details,
    )

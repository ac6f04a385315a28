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
from fz.media.parts import Contents
from fz.media.video import Frame, Video, open_part
from fz.media.video_decoder import Reading
from fz.plugin.runtime import Runtime
from fz.results import Region, Result
from fz.runner.merge import about, merged
from fz.runner.plan import Plan, Step
from fz.runner.step import Attempt, attempt_on, blank_result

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
                video = replace(self._video, _shared=[self._frames()])
                outcome = attempt_on(self.step, video, self._runtime, {0: (video.width, video.height)})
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


def analyse_videos(path: Path, contents: Contents, plan: Plan) -> list[Result]:
    """One result for each video method, over all the file's videos. Raises `MediaError` if the first cannot be read."""
    steps, unread, notes = plan.steps_for("video"), [*contents.unread], [*contents.notes]
    names = [part.name if number or contents.pictures else "" for number, part in enumerate(contents.videos)]
    attempts: list[dict[int, Attempt]] = [{} for _ in steps]
    records: list[dict[str, Any]] = []
    for number, part in enumerate(contents.videos):
        records.append({"name": part.name, "sizes": [[0, 0]]})
        on_the_main_clock = part.open is contents.videos[0].open and not part.hidden
        if (plan.start or plan.end) and not on_the_main_clock:
            notes.append(about([part.name], "Outside the chosen stretch, and not analysed."))
            continue
        try:
            video, reading = open_part(path, part, plan.start, plan.end), Reading()
        except MediaError as error:
            if not number:
                raise
            unread.append(about([part.name], f"Not analysed. {error}"))
            continue
        for own, outcome in zip(attempts, _run_together(video, reading, plan), strict=True):
            own[number] = _timed(outcome, reading, number if len(contents.videos) > 1 else None)
        records[number] |= _record(video, reading)
        unread += [about([names[number]], sentence) for sentence in _shortfall(reading)]
        notes += [about([names[number]], sentence) for sentence in _resets(reading)]
    media = {"kind": "video", **records[0], **contents.facts, "unread": unread, "notes": notes}
    media |= {"sizes": [record.pop("sizes")[0] for record in records], "parts": records if names != [""] else []}
    del media["name"]
    blanks = (replace(blank_result(step, plan.runtime), media=media) for step in steps)
    return [_result(blank, own, names, unread, notes) for blank, own in zip(blanks, attempts, strict=True)]


def _result(
    blank: Result, attempts: dict[int, Attempt], names: list[str], unread: list[str], notes: list[str]
) -> Result:
    result, shown = merged(blank, attempts, names, unread, notes)
    main = attempts[0].detection
    findings = tuple(finding for detection in shown.values() for finding in detection.findings)
    scores, areas = (main.frame_scores, main.areas) if main else (None, ())
    return replace(result, findings=findings, frame_scores=scores, areas=areas)


def _run_together(video: Video, reading: Reading, plan: Plan) -> list[Attempt]:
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
    return [consumer.outcome for consumer in consumers]


def _record(video: Video, reading: Reading) -> dict[str, Any]:
    return {
        **video.facts,
        "sizes": [[video.width, video.height]],
        "rate": round(video.rate, 4),
        "frames": [reading.first, reading.first + len(reading.times) - 1],
        "times": [reading.times[0], reading.times[-1]],
        "frames_decoded": len(reading.times),
        "frames_lost": reading.lost,
        "frames_damaged": reading.damaged,
        "complete": not _shortfall(reading),
    }


def _shortfall(reading: Reading) -> list[str]:
    """Why the frames that were read are not the whole stretch, if they are not."""
    counts = [f"{count} {what}" for count, what in ((reading.lost, "lost"), (reading.damaged, "damaged")) if count]
    if not counts and not reading.faults:
        return []
    last = reading.first + len(reading.times) - 1
    read = f"Frames {reading.first} to {last} ({reading.times[0]:.2f} to {reading.times[-1]:.2f} s) were read"
    return [*reading.faults, "; ".join([read, *counts]) + "."]


def _resets(reading: Reading) -> list[str]:
    if not reading.resets:
        return []
    frame, step = reading.resets[0]
    again = f", and {len(reading.resets) - 1:,} more times" if reading.resets[1:] else ""
    return [f"The file's clock is reset at frame {frame}, back by {-step:,.1f} s{again}; the times here run on."]


def _timed(outcome: Attempt, reading: Reading, page: int | None) -> Attempt:
    """With the times and the part of each region, and with the key frames and the gaps beside the scores."""
    if not (detection := outcome.detection):
        return outcome
    spans = [region.frames for finding in detection.findings for region in finding.regions if region.frames]
    if any(first < reading.first or last >= reading.first + len(reading.times) for first, last in spans):
        return replace(outcome, answer=None, reason="The detector returned frames that are not in the video.")
    if len(reading.times) == 1 and detection.status == "not-found":
        reason = "There is only one frame, and a video method needs more."
        detection = replace(detection, status="inconclusive", reason=reason)

    def placed(region: Region) -> Region:
        if region.frames is None:
            return replace(region, page=page)
        first, last = (reading.times[index - reading.first] for index in region.frames)
        return replace(region, page=page, times=(first, last))

    findings = tuple(replace(one, regions=tuple(map(placed, one.regions))) for one in detection.findings)
    if scores := detection.frame_scores:
        scores = replace(scores, keys=tuple(reading.keys), gaps=tuple(reading.gaps()))
    return replace(outcome, answer=replace(detection, findings=findings, frame_scores=scores))

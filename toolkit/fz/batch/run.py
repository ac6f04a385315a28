"""A run of `fz detect` over many files, which does not repeat what the journal already holds."""

import contextlib
import os
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from fz.batch.inputs import Inputs
from fz.batch.job import Job
from fz.batch.resources import split_cores
from fz.batch.tasks import run_tasks
from fz.batch.worker import Crash
from fz.report.views import Entry
from fz.results import Result
from fz.runner import failed_file, readable_sha256
from fz.runner.plan import Plan
from fz.store.files import OutputError
from fz.store.fingerprint import fingerprint
from fz.store.folder import OutputFolder
from fz.store.journal import Journal

FILES, JOURNAL = "fz-files", ".fz-journal"


@dataclass(frozen=True)
class Finished:
    """The entries of one file, and whether an earlier run made them."""

    path: str
    entries: list[Entry]
    resumed: bool = False


class Run:
    """Runs a plan over files. With an output folder, each file's results are stored before they are passed on."""

    def __init__(self, plan: Plan, out: OutputFolder | None, *, annotate: bool = False, sketch: bool = False) -> None:
        self._job = Job(plan, Path.cwd(), out.subfolder(FILES) if out else None, annotate, sketch)
        self._journal = out.journal(JOURNAL) if out else None
        steps = [fingerprint(step, plan.runtime) for step in plan.steps if out]
        self._setting = Journal.key(steps, plan.named, plan.start, plan.end, annotate)

    def results(
        self, inputs: Inputs, *, cores: int | None, timeout: float | None = None, scheduler: str | None = None
    ) -> Generator[Finished, None, None]:
        """Each file as it finishes."""
        for folder, reason in inputs.unlisted.items():
            yield self._finish(folder, Crash(reason))
        tasks = []
        for path in inputs.files:
            entries = self.stored(path)
            if entries and _still_holds(path, entries):
                yield Finished(path, entries, resumed=True)
            else:
                tasks.append((path, self._key(path)))
        if not tasks:
            return
        jobs, threads = (1, 1) if scheduler else split_cores(cores, [path for path, _ in tasks])
        plan = self._job.plan
        job = replace(self._job, plan=replace(plan, runtime=replace(plan.runtime, threads=threads)))
        answers = run_tasks(job, tasks, jobs=jobs, threads=threads, timeout=timeout, scheduler=scheduler)
        with contextlib.closing(answers):
            for (path, _), answer in answers:
                if isinstance(answer, OutputError):
                    raise answer
                yield self._finish(path, answer)

    def stored(self, path: str) -> list[Entry]:
        """What the journal holds for a file under this run's methods and options."""
        records = self._journal.get(self._key(path)) if self._journal else None
        return [self._placed(Entry.from_dict(record), path) for record in records or ()]

    def _key(self, path: str) -> str:
        return Journal.key(self._setting, os.fspath(self._job.home / path))

    def _finish(self, path: str, answer: list[Entry] | Crash) -> Finished:
        if isinstance(answer, Crash):
            answer = [Entry(replace(failed_file(self._job.plan, answer.reason), sha256=readable_sha256(path)))]
        if self._journal:
            self._journal.add(self._key(path), [entry.to_dict() for entry in answer])
        return Finished(path, [self._placed(entry, path) for entry in answer])

    def _placed(self, entry: Entry, path: str) -> Entry:
        """With the path as it was given this time, and with outputs where the folder now is."""
        folder, result = self._job.folder or Path(), entry.result
        outputs = {label: str(folder / name) for label, name in result.outputs.items()}
        mask = result.mask and str(folder / result.mask)
        return replace(entry, result=replace(result, path=path, mask=mask, outputs=outputs))


def _still_holds(path: str, entries: list[Entry]) -> bool:
    """A failure may have been the machine's, so it is tried again. The content decides, never the file's date."""
    results = [entry.result for entry in entries]
    whole = all(result.status != "failed" and all(map(_is_there, _outputs(result))) for result in results)
    return whole and results[0].sha256 == readable_sha256(path)


def _outputs(result: Result) -> Iterator[Path]:
    return map(Path, filter(None, [result.mask, *result.outputs.values()]))


def _is_there(output: Path) -> bool:
    return output.is_file() and output.stat().st_size > 0  # a power cut can leave a renamed file empty

"""A run of `fz detect` over many files, which does not repeat what the case already holds."""

import itertools
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

from fz.batch.inputs import Inputs
from fz.batch.job import Job
from fz.batch.resume import Spread, resume
from fz.batch.worker import Crash
from fz.report.views import Entry
from fz.runner import failed_file, readable_sha256
from fz.runner.plan import Plan
from fz.store.case import Case
from fz.store.files import OutputError
from fz.store.fingerprint import fingerprint
from fz.store.journal import Journal


@dataclass(frozen=True)
class Finished:
    """The entries of one file, and whether an earlier run made them."""

    path: str
    entries: list[Entry]
    resumed: bool = False


def run_files(
    inputs: Inputs, plan: Plan, case: Case | None, spread: Spread, *, annotate: bool = False, sketch: bool = False
) -> Generator[Finished, None, None]:
    """Each file as it finishes. With a case, its results are stored before they are passed on."""
    steps = [fingerprint(step, plan.runtime) for step in plan.steps if case]
    setting = Journal.key(steps, plan.named, plan.start, plan.end, annotate)
    job = Job(plan, Path.cwd(), setting, case.files if case else None, annotate, sketch)

    def stored(path: str) -> list[Entry] | None:
        records = case and case.resume(path, readable_sha256(path), setting)
        return [Entry.from_dict(record) for record in records] if records else None

    def keep(path: str, answer: list[Entry] | Crash | OutputError) -> list[Entry]:
        if isinstance(answer, OutputError):
            raise answer
        if isinstance(answer, Crash):
            answer = [Entry(replace(failed_file(plan, answer.reason), sha256=readable_sha256(path)))]
        if case:
            case.add(path, setting, [entry.to_dict() for entry in answer])
        return answer

    def placed(entry: Entry, path: str) -> Entry:
        return replace(entry, result=case.placed(entry.result, path) if case else replace(entry.result, path=path))

    if case:
        case.pass_over(inputs.passed_over)
    unlisted = ((folder, keep(folder, Crash(reason)), False) for folder, reason in inputs.unlisted.items())
    answers = resume(job, inputs.files, spread, file=str, stored=stored, keep=keep)
    try:
        for path, entries, resumed in itertools.chain(unlisted, answers):
            yield Finished(path, [placed(entry, path) for entry in entries], resumed)
    finally:
        answers.close()

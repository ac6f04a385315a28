"""`fz compare` as a function."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from fz.batch import Crash, Journal, OutputFolder, run_tasks, split_cores
from fz.errors import UsageError
from fz.lab.compare.attacks import parse_attacks
from fz.lab.compare.choose import build_dataset, choose_methods, find_dataset
from fz.lab.compare.outcome import Outcome, Trial, judge_failure, run_trial
from fz.lab.compare.summary import FORMAT, Comparison, summarise
from fz.plugin.registry import registry
from fz.plugin.runtime import Runtime
from fz.plugin.specs import Dataset, Method, Sample
from fz.runner import readable_sha256
from fz.runner.plan import Plan, make_plan
from fz.runner.step import blank_result
from fz.store.fingerprint import fingerprint

JOURNAL = "compare-journal.jsonl"
Progress = Callable[[int], contextlib.AbstractContextManager[Callable[[], None]]]


def compare(
    methods: str | Method | Sequence[str | Method] | None = None,
    dataset: str | os.PathLike[str] | Dataset | None = None,
    *,
    attacks: str | Iterable[str] = (),
    options: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    seed: int = 0,
    timeout: float | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run methods on every file of a labelled data set, and score them.

    Parameters
    ----------
    methods : by name or as specs; all for the data set's media if left out
    dataset : a folder, the name of a built-in set or a `Dataset`; the built-in set for the methods' media if left out
    attacks : sweeps such as "jpeg=70,80,90", run besides the pictures as they are
    options : values for the methods' options; write a key as "METHOD.KEY" to give it to one method only
    out : a folder for tables, plots and each file's outcome; what it already holds is not computed again
    jobs : the most cores to use; all if left out
    timeout : seconds for one method on one file, after which that counts as failed
    scheduler : the address of a Dask scheduler whose workers see the same files
    progress : given the number of analyses to do, returns a context whose value is called after each

    Raises
    ------
    UsageError
        For an unknown method, option or attack, or a data set that cannot be used. A bad file raises nothing.
    """
    from fz.lab.compare import files as compare_files

    listed = [methods] if isinstance(methods, str | Method) else methods or []
    named = [method if isinstance(method, Method) else registry().get(Method, method) for method in listed]
    source = find_dataset(dataset, named)
    plan = make_plan(choose_methods(named, source.media), options, Runtime(device, seed=seed))
    conditions = parse_attacks([attacks] if isinstance(attacks, str) else attacks)
    if conditions and source.media != "image":
        raise UsageError("Attacks apply to pictures, and this data set holds videos.")
    folder = None if out is None else OutputFolder(Path(out), [JOURNAL, *compare_files.NAMES])

    with tempfile.TemporaryDirectory() as scratch:
        if not isinstance(source, Dataset):
            source = build_dataset(source, folder.subfolder("datasets") if folder else Path(scratch), seed)
        processes, threads = split_cores(jobs, [s.path for s in source.samples] * len(plan.steps))
        plans = [replace(plan, steps=(step,), runtime=replace(plan.runtime, threads=threads)) for step in plan.steps]
        digest = cache(readable_sha256)
        trials = [
            Trial(_absolute(sample), digest(sample.path), own, condition)
            for condition in (None, *conditions)
            for sample in source.samples
            for own in plans
        ]
        settings = {step.method.name: fingerprint(step, plan.runtime) for step in plan.steps}
        keys = [_key(trial, settings[trial.plan.steps[0].method.name], digest) for trial in trials]
        spread = {"jobs": processes, "threads": threads, "timeout": timeout, "scheduler": scheduler}
        journal = folder.journal(JOURNAL) if folder else None
        done = _outcomes(dict(zip(keys, trials, strict=True)), journal, progress, spread)

    paths = [str(s.path).removeprefix(scratch + os.sep) for s in source.samples for _ in plans] * (1 + len(conditions))
    outcomes = tuple(replace(done[key], path=path) for key, path in zip(keys, paths, strict=True))
    comparison = Comparison(
        dataset=source.name,
        media=source.media,
        seed=seed,
        methods={own.steps[0].method.name: _record(own) for own in plans},
        attacks={condition.attack.name: condition.attack.unit for condition in conditions},
        notes=(*source.notes, *dict.fromkeys(f"{o.path}: {o.note}" for o in outcomes if o.note)),
        rows=summarise(outcomes, source.media),
        outcomes=outcomes,
    )
    if folder:
        compare_files.write(comparison, folder)
    return comparison


def _outcomes(
    trials: dict[str, Trial], journal: Journal | None, progress: Progress | None, spread: dict[str, Any]
) -> dict[str, Outcome]:
    """By key. Failures are not stored: their cause may be gone by the next run."""
    done = {key: msgspec.convert(journal.get(key), Outcome) for key in trials if journal and key in journal}
    waiting = [(key, trial) for key, trial in trials.items() if key not in done]
    with (
        progress(len(waiting)) if progress else contextlib.nullcontext(lambda: None) as advance,
        contextlib.closing(run_tasks(_run_keyed, waiting, **spread)) as answers,
    ):
        for (key, trial), answer in answers:
            done[key] = judge_failure(trial, answer.reason) if isinstance(answer, Crash) else answer
            if journal and done[key].status != "failed":
                journal.add(key, msgspec.to_builtins(done[key]))
            advance()
    return done


def _absolute(sample: Sample) -> Sample:
    """A cluster's workers have another current folder."""
    return replace(sample, path=sample.path.absolute(), masks=tuple(mask.absolute() for mask in sample.masks))


def _run_keyed(task: tuple[str, Trial]) -> Outcome:
    return run_trial(task[1])


def _record(plan: Plan) -> dict[str, Any]:
    blank = blank_result(plan.steps[0], plan.runtime)
    return {"options": blank.options, "versions": blank.versions, "device": plan.runtime.device}


def _key(trial: Trial, setting: str, digest: Callable[[Path], str | None]) -> str:
    sample = trial.sample
    truth = sample.forged, sample.spans, [(mask.name, digest(mask)) for mask in sample.masks]
    attack = trial.condition and (str(trial.condition), registry().origin(trial.condition.attack))
    return Journal.key(FORMAT, trial.sha256 or str(sample.path), truth, attack, setting)

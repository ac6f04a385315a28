"""`fz compare` as a function."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from fz.batch import Crash, Spread, resume
from fz.errors import UsageError
from fz.lab.compare.attacks import Condition, parse_attacks
from fz.lab.compare.choose import DEFAULTS, build_dataset, choose_methods, find_dataset
from fz.lab.compare.outcome import Outcome, Trial, judge_failure, run_trial
from fz.lab.compare.pairs import score_matcher
from fz.lab.compare.summary import FORMAT, Comparison, summarise, with_best
from fz.plugin.registry import registry
from fz.plugin.runtime import Runtime
from fz.plugin.specs import Dataset, Matcher, Media, Method, Sample
from fz.runner import readable_sha256
from fz.runner.plan import Plan, make_plan
from fz.runner.step import blank_result
from fz.store.fingerprint import fingerprint
from fz.store.folder import OutputFolder
from fz.store.journal import Journal

JOURNAL = "compare-journal.jsonl"
Keyed = tuple[str, Trial]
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
    methods : by name or as specs; all for the data set's media if left out. "defaults" stands for the default
        methods together, which are scored by their one verdict on each file.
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
    by_name = [] if dataset is not None else [_spec(Method, method) for method in listed if method != DEFAULTS]
    source, runtime = find_dataset(dataset, by_name), Runtime(device, seed=seed)
    conditions = parse_attacks([attacks] if isinstance(attacks, str) else attacks)
    if of_pairs := isinstance(source, Dataset) and bool(source.pairs):
        matchers = make_plan([_spec(Matcher, one) for one in listed] or registry().all(Matcher), options, runtime)
        plans = {step.method.name: replace(matchers, steps=(step,)) for step in matchers.steps}
    else:
        named = [_spec(Method, method) for method in listed if method != DEFAULTS]
        plans = _plans(named, DEFAULTS in listed, source.media, options, runtime)
    if conditions and (of_pairs or source.media != "image"):
        raise UsageError(f"Attacks apply to pictures, and this data set holds {'pairs' if of_pairs else 'videos'}.")

    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        folder = None if out is None else stack.enter_context(OutputFolder(Path(out), [JOURNAL, *compare_files.NAMES]))
        page = folder and folder.report_name("compare")
        if not isinstance(source, Dataset):
            source = build_dataset(source, folder.subfolder("datasets") if folder else Path(scratch), seed)
        spread = Spread(jobs, timeout, scheduler, needs_gpu=device == "cuda")
        if of_pairs:
            scored = [score_matcher(source, plan, spread) for plan in plans.values()]
            rows, outcomes = with_best([row for row, _ in scored]), [one for _, own in scored for one in own]
        else:
            journal = folder.journal(JOURNAL) if folder else None
            outcomes = _each_file(source, plans, conditions, journal, progress, spread)
            outcomes = [replace(one, path=one.path.removeprefix(scratch + os.sep)) for one in outcomes]
            rows = list(summarise(outcomes, source.media))
        comparison = Comparison(
            dataset=source.name,
            media="pairs" if of_pairs else source.media,
            seed=seed,
            methods={name: _record(plan) for name, plan in plans.items()},
            attacks={condition.attack.name: condition.attack.unit for condition in conditions},
            notes=(*source.notes, *dict.fromkeys(f"{o.path}: {o.note}" for o in outcomes if o.note)),
            rows=tuple(rows),
            outcomes=tuple(outcomes),
            report=folder.path / page if folder and page else None,
        )
        if folder:
            compare_files.write(comparison, folder)
    return comparison


def _spec(kind: type[Method], method: str | Method) -> Method:
    return method if isinstance(method, Method) else registry().get(kind, method)


def _each_file(
    dataset: Dataset,
    plans: dict[str, Plan],
    conditions: list[Condition],
    journal: Journal | None,
    progress: Progress | None,
    spread: Spread,
) -> list[Outcome]:
    """For each attack, file and row."""
    digest, cells = cache(readable_sha256), list(itertools.product((None, *conditions), dataset.samples, plans.items()))
    trials = [Trial(name, _absolute(one), digest(one.path), plan, attack) for attack, one, (name, plan) in cells]
    settings = {name: [name, *(fingerprint(step, plan.runtime) for step in plan.steps)] for name, plan in plans.items()}
    keys = [_key(trial, settings[trial.name], digest) for trial in trials]
    done = _outcomes(dict(zip(keys, trials, strict=True)), journal, progress, spread)
    return [replace(done[key], path=str(sample.path)) for key, (_, sample, _) in zip(keys, cells, strict=True)]


def _plans(
    named: list[Method], with_defaults: bool, media: Media, options: Mapping[str, Any] | None, runtime: Runtime
) -> dict[str, Plan]:
    """What each row runs, by its name."""
    alone = choose_methods(named, media) if named or not with_defaults else []
    defaults = [
        method for method in registry().all(Method) if with_defaults and method.default and method.media == media
    ]
    if with_defaults and not defaults:
        raise UsageError(f"No default {media} method is installed.")
    plan = make_plan([*alone, *defaults], options, runtime)
    steps = {step.method.name: step for step in plan.steps}
    rows = {method.name: [method] for method in alone} | ({DEFAULTS: defaults} if defaults else {})
    return {name: replace(plan, steps=tuple(steps[method.name] for method in own)) for name, own in rows.items()}


def _outcomes(
    trials: dict[str, Trial], journal: Journal | None, progress: Progress | None, spread: Spread
) -> dict[str, Outcome]:
    """By key. Failures are not stored: their cause may be gone by the next run."""

    def stored(task: Keyed) -> Outcome | None:
        return msgspec.convert(journal.get(task[0]), Outcome) if journal and task[0] in journal else None

    def keep(task: Keyed, answer: Outcome | Crash) -> Outcome:
        outcome = judge_failure(task[1], answer.reason) if isinstance(answer, Crash) else answer
        if journal and outcome.status != "failed":
            journal.add(task[0], msgspec.to_builtins(outcome))
        for advance in bars:
            advance()
        return outcome

    bars: list[Callable[[], None]] = []
    with contextlib.ExitStack() as stack:
        answers = resume(
            _run_keyed,
            trials.items(),
            spread,
            file=lambda task: task[1].sample.path,
            stored=stored,
            keep=keep,
            starting=lambda count: bars.extend([stack.enter_context(progress(count))] if progress else []),
        )
        return {key: outcome for (key, _), outcome, _ in stack.enter_context(contextlib.closing(answers))}


def _absolute(sample: Sample) -> Sample:
    """A cluster's workers have another current folder."""
    return replace(sample, path=sample.path.absolute(), masks=tuple(mask.absolute() for mask in sample.masks))


def _run_keyed(threads: int, task: Keyed) -> Outcome:
    return run_trial(threads, task[1])


def _record(plan: Plan) -> dict[str, Any]:
    """Of several methods, each one's options and version go under its name."""
    blanks = [blank_result(step, plan.runtime) for step in plan.steps]
    options, versions = blanks[0].options, blanks[0].versions
    if len(blanks) > 1:
        options = {f"{one.method}.{name}": value for one in blanks for name, value in one.options.items()}
        versions = versions | {"method": ", ".join(f"{one.method} {one.versions['method']}" for one in blanks)}
    return {"options": options, "versions": versions, "device": plan.runtime.device}


def _key(trial: Trial, setting: list[str], digest: Callable[[Path], str | None]) -> str:
    sample = trial.sample
    truth = sample.forged, sample.spans, [(mask.name, digest(mask)) for mask in sample.masks]
    attack = trial.condition and (str(trial.condition), registry().origin(trial.condition.attack))
    return Journal.key(FORMAT, trial.sha256 or str(sample.path), truth, attack, setting)

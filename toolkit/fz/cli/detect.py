"""`fz detect`."""

import contextlib
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from fz.batch import Spread
from fz.batch.inputs import find_inputs
from fz.batch.run import Finished, run_files
from fz.cli import FAILED, cases, common
from fz.cli.common import Device, stderr, stdout
from fz.errors import UsageError
from fz.plugin.specs import Method
from fz.report import terminal
from fz.report.summary import Summary
from fz.report.text import counted
from fz.runner.plan import make_plan
from fz.store.files import OutputError

MOST_IN_FULL = 5


def detect(
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help="Files, and folders to search.")],
    method: Annotated[
        list[str] | None,
        typer.Option("--method", "-m", metavar="NAME", help="Run this method in place of the defaults. Repeatable."),
    ] = None,
    settings: common.SetOption = None,
    sensitivity: common.SensitivityOption = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,W,H", help="Leave out this box, such as a logo. Repeatable.")
    ] = None,
    start: Annotated[float | None, typer.Option(metavar="SECONDS", help="Analyse videos from this time.")] = None,
    end: Annotated[float | None, typer.Option(metavar="SECONDS", help="Analyse videos up to this time.")] = None,
    as_json: common.JsonOption = False,
    out: common.OutOption = None,
    name: cases.NameOption = None,
    examiner: cases.ExaminerOption = None,
    notes: cases.NotesOption = None,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="With --out, write a copy of each video with the regions drawn.")
    ] = False,
    fail_on_found: common.FailOnFoundOption = False,
    jobs: common.JobsOption = None,
    device: common.DeviceOption = Device.auto,
    seed: common.SeedOption = 0,
    timeout: common.TimeoutOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Look for signs of editing in each picture, document or video, judged by itself.

    Inputs are never changed, and without --out nothing is written. Put -- before a name that starts with a dash.
    """
    options: dict[str, Any] = {} if sensitivity is None else {"sensitivity": sensitivity}
    options |= {"ignore": [_box(text) for text in ignore]} if ignore else {}
    options |= common.parse_settings(settings)
    plan = make_plan(method or (), options, common.make_runtime(device, 1, seed), start=start, end=end)
    if annotate and not out:
        raise UsageError("--annotate writes a video, so it needs --out DIR.")
    cover = cases.cover(out, name, examiner, notes)
    inputs = find_inputs(paths, out)
    total = len(inputs.files) + len(inputs.unlisted)
    if not total:
        raise UsageError(f"There is no picture, document or video to analyse. {inputs.left_out()}")
    in_full, console = total <= MOST_IN_FULL and not as_json, stderr if as_json else stdout
    summary, methods = Summary(inputs.left_out()), {step.method.name: step.method for step in plan.steps}
    spread = Spread(jobs, timeout, scheduler, needs_gpu=device == "cuda")
    with cases.opened(out, plan.runtime, cover) if out else contextlib.nullcontext() as case:
        files = run_files(
            inputs, plan, case, spread, annotate=annotate, sketch=in_full and terminal.shows_pictures(stdout)
        )
        try:
            with common.progress(total, "Analysing") as advance, contextlib.closing(files):
                for file in files:
                    summary.add([entry.result for entry in file.entries], resumed=file.resumed)
                    _print(file, methods, as_json=as_json, in_full=in_full, named=plan.named)
                    advance()
        except (KeyboardInterrupt, OutputError):
            advice = "The same command goes on from there." if out else "With --out DIR, a run can be resumed."
            stderr.print(f"Stopped after {len(summary.files):,} of {counted(total, 'file')}. {advice}", soft_wrap=True)
            raise
        if total > 1 and not as_json:
            terminal.print_ranking(console, summary)
        if total > 1 or summary.left_out or summary.resumed:
            console.print(summary.sentence(), soft_wrap=True)
        if equal := summary.equal_files():
            console.print(equal, soft_wrap=True)
        if not as_json:
            terminal.print_caveats(console, summary, methods, looked_for=not in_full)
        if case and out:
            cases.write(case, out, console, [*inputs.unlisted, *inputs.files])
    raise typer.Exit(FAILED if summary.has("failed") else int(fail_on_found and summary.has("found")))


def _print(file: Finished, methods: Mapping[str, Method], *, as_json: bool, in_full: bool, named: bool = False) -> None:
    if as_json:
        return common.print_json("\n".join(entry.result.to_json() for entry in file.entries))
    with common.above_progress():
        (terminal.print_full if in_full else terminal.print_brief)(stdout, file.entries, methods, named=named)


def _box(text: str) -> tuple[int, ...]:
    with contextlib.suppress(ValueError):
        x, y, width, height = box = tuple(map(int, text.split(",")))
        if min(x, y) >= 0 and min(width, height) > 0:
            return box
    raise UsageError(f"--ignore takes X,Y,W,H in whole pixels, such as 0,0,200,40, not '{text}'.")

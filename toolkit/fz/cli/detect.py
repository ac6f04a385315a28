"""`fz detect`."""

import contextlib
import shlex
import sys
from typing import Annotated, Any

import typer

from fz.batch import OutputError, OutputFolder
from fz.batch.inputs import Inputs, find_inputs
from fz.batch.run import FILES, JOURNAL, Run
from fz.cli import FAILED, common
from fz.cli.common import Device, stderr, stdout
from fz.errors import UsageError
from fz.report import terminal
from fz.report.casework import report_page
from fz.report.summary import Summary
from fz.report.text import counted, plain
from fz.runner.plan import Plan, make_plan

REPORT, TABLE, LINES = "report.html", "results.csv", "results.jsonl"
MOST_IN_FULL = 5


def detect(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, and folders to search.")],
    method: Annotated[
        list[str] | None,
        typer.Option("--method", "-m", metavar="NAME", help="Run this method in place of the defaults. Repeatable."),
    ] = None,
    settings: common.SetOption = None,
    sensitivity: Annotated[
        float | None, typer.Option(metavar="VALUE", help="From 0 to 1; higher finds more, with more false alarms.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,W,H", help="Leave out this box, such as a logo. Repeatable.")
    ] = None,
    start: Annotated[float | None, typer.Option(metavar="SECONDS", help="Analyse videos from this time.")] = None,
    end: Annotated[float | None, typer.Option(metavar="SECONDS", help="Analyse videos up to this time.")] = None,
    as_json: common.JsonOption = False,
    out: common.OutOption = None,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="With --out, write a copy of each video with the regions drawn.")
    ] = False,
    fail_on_found: Annotated[bool, typer.Option("--fail-on-found", help="Exit with 1 if anything is found.")] = False,
    jobs: common.JobsOption = None,
    device: common.DeviceOption = Device.auto,
    seed: common.SeedOption = 0,
    timeout: common.TimeoutOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Look for cloned regions in images and altered stretches in videos.

    Inputs are never changed, and without --out nothing is written. Put -- before a name that starts with a dash.
    """
    options: dict[str, Any] = {} if sensitivity is None else {"sensitivity": sensitivity}
    options |= {"ignore": [_box(text) for text in ignore]} if ignore else {}
    options |= common.parse_settings(settings)
    plan = make_plan(method or (), options, common.make_runtime(device, 1, seed), start=start, end=end)
    if annotate and not out:
        raise UsageError("--annotate writes a video, so it needs --out DIR.")
    inputs = find_inputs(paths, out)
    total = len(inputs.files) + len(inputs.unlisted)
    if not total:
        raise UsageError(f"There is no image or video to analyse. {inputs.left_out()}")
    folder = OutputFolder(out, (REPORT, TABLE, LINES, FILES, JOURNAL)) if out else None
    in_full = total <= MOST_IN_FULL and not as_json
    run = Run(plan, folder, annotate=annotate, sketch=in_full and terminal.shows_pictures(stdout))
    summary, methods = Summary(inputs.left_out()), {step.method.name: step.method for step in plan.steps}
    files = run.results(inputs, cores=jobs, timeout=timeout, scheduler=scheduler)
    try:
        with common.progress(total, "Analysing") as advance, contextlib.closing(files):
            for file in files:
                summary.add([entry.result for entry in file.entries], resumed=file.resumed)
                if as_json:
                    common.print_json("\n".join(entry.result.to_json() for entry in file.entries))
                else:
                    with common.above_progress():
                        (terminal.print_full if in_full else terminal.print_brief)(stdout, file.entries, methods)
                advance()
        if folder:
            _write_reports(folder, summary, run, inputs, plan)
    except (KeyboardInterrupt, OutputError):
        advice = "The same command goes on from there." if folder else "With --out DIR, a run can be resumed."
        stderr.print(f"Stopped after {summary.files.total():,} of {counted(total, 'file')}. {advice}", soft_wrap=True)
        raise
    console = stderr if as_json else stdout
    if total > 1 and not as_json:
        terminal.print_ranking(console, summary)
    if total > 1 or summary.left_out or summary.resumed:
        console.print(summary.sentence(), soft_wrap=True)
    if not as_json:
        terminal.print_caveats(console, summary, methods, looked_for=not in_full)
    if out:
        console.print(f"Report: {plain(out / REPORT)}", soft_wrap=True)
    raise typer.Exit(FAILED if summary.has("failed") else int(fail_on_found and summary.has("found")))


def _box(text: str) -> tuple[int, ...]:
    with contextlib.suppress(ValueError):
        x, y, width, height = box = tuple(map(int, text.split(",")))
        if min(x, y) >= 0 and min(width, height) > 0:
            return box
    raise UsageError(f"--ignore takes X,Y,W,H in whole pixels, such as 0,0,200,40, not '{text}'.")


def _write_reports(folder: OutputFolder, summary: Summary, run: Run, inputs: Inputs, plan: Plan) -> None:
    entries = (entry for path in (*inputs.unlisted, *inputs.files) for entry in run.stored(path))
    folder.write(LINES, (f"{entry.result.to_json()}\n" for entry in entries))
    folder.write(TABLE, summary.csv())
    folder.write(REPORT, report_page(summary, run.stored, plan, shlex.join(["fz", *sys.argv[1:]])))

"""`fz match`."""

import contextlib
from pathlib import Path
from typing import Annotated, Any

import typer

from fz.batch import Spread
from fz.batch.match_art import store_matches
from fz.batch.matching import listed, match_files, matcher_of, matcher_plan
from fz.cli import FAILED, cases, common
from fz.cli.common import stderr, stdout
from fz.report import terminal
from fz.report.groups import print_groups
from fz.report.summary import Summary
from fz.report.views import Entry
from fz.results import groups
from fz.store.library import Library


def match(
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help="Pictures, documents, and folders to search.")],
    index: Annotated[
        Path | None, typer.Option("--index", metavar="LIBRARY", help="Also search this library; see fz index.")
    ] = None,
    method: common.MatcherOption = None,
    settings: common.SetOption = None,
    sensitivity: common.SensitivityOption = None,
    as_json: common.JsonOption = False,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Add the matches to this case folder.")
    ] = None,
    name: cases.NameOption = None,
    examiner: cases.ExaminerOption = None,
    notes: cases.NotesOption = None,
    fail_on_found: common.FailOnFoundOption = False,
    jobs: common.JobsOption = None,
    device: common.DeviceOption = common.Device.cpu,
    seed: common.SeedOption = 0,
    timeout: common.TimeoutOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Find content that files share: copies, crops, overlaps, pasted pieces and panels within pages.

    Inputs are never changed, and without --out nothing is written.
    """
    options: dict[str, Any] = {} if sensitivity is None else {"sensitivity": sensitivity}
    plan = matcher_plan(method, options | common.parse_settings(settings), seed, device.value)
    cover, inputs, spread = (
        cases.cover(out, name, examiner, notes),
        listed(paths, out),
        Spread(jobs, timeout, scheduler, device == "cuda"),
    )
    methods, console = {matcher_of(plan).name: matcher_of(plan)}, stderr if as_json else stdout
    with contextlib.ExitStack() as stack:
        library = stack.enter_context(Library.to_read(index, matcher_of(plan))) if index else None
        case = stack.enter_context(cases.opened(out, plan.runtime, cover)) if out else None
        with common.progress(len(inputs.files), "Matching") as advance:
            matched = match_files(inputs, plan, library, spread, advance)
            if case:
                case.pass_over(inputs.passed_over)
            results = store_matches(matched, case, library, spread) if case else matched.results
        summary = Summary(inputs.left_out())
        for result in results:
            summary.add([result])
            if as_json:
                common.print_json(result.to_json())
            elif result.status != "found" and result.reason:
                terminal.print_brief(stdout, [Entry(result)], methods, named=True)
        if not as_json:
            print_groups(stdout, groups(results))
        console.print(summary.sentence(), soft_wrap=True)
        if not as_json:
            terminal.print_caveats(console, summary, methods, looked_for=True)
        if case and out:
            cases.write(case, out, console, [result.path for result in results])
    raise typer.Exit(FAILED if summary.has("failed") else int(fail_on_found and summary.has("found")))

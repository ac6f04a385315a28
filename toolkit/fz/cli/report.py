"""`fz report`."""

from pathlib import Path
from typing import Annotated

import typer

from fz.cli import cases
from fz.cli.common import stdout
from fz.errors import UsageError
from fz.store.case import JOURNAL


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that --out wrote.")],
    name: cases.NameOption = None,
    examiner: cases.ExaminerOption = None,
    notes: cases.NotesOption = None,
) -> None:
    """Write a case folder's report, table and JSON lines again, from what it has stored.

    Nothing is analysed, so the files themselves need not be there.
    """
    if not (folder / JOURNAL).is_file():
        raise UsageError(f"'{folder}' is not a case folder. `fz detect PATH --out DIR` makes one.")
    with cases.opened(folder, cover=cases.cover(folder, name, examiner, notes)) as case:
        cases.write(case, folder, stdout)

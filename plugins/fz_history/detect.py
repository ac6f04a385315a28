"""`history`: gathers what a file says of itself, and reports only what contradicts the file."""

import fz
from fz_history.credentials import check_credentials
from fz_history.documents import describe_document
from fz_history.facts import Sheet
from fz_history.pictures.describe import describe_picture
from fz_history.plugin import HistoryOptions
from fz_history.previews.check import check_previews
from fz_history.trailer import describe_trailer
from fz_history.video.describe import describe_video


def detect(file: fz.File, options: HistoryOptions, runtime: fz.Runtime) -> fz.Detection:
    sheet = Sheet()
    findings: list[fz.Finding] = []
    illustrations: list[fz.Illustration] = []
    if file.kind == "image":
        previews = describe_picture(file, sheet)
        findings, illustrations = check_previews(file.image(), previews, sheet) if previews else ([], [])
    elif file.kind == "video":
        describe_video(file, sheet)
    else:
        describe_document(file, sheet)
    describe_trailer(file, sheet)
    with sheet.reading("The content credentials"):
        findings += check_credentials(file, options.trusted_roots(), sheet)
    return fz.Detection(
        "found" if findings else "not-found",
        max((finding.score for finding in findings), default=0.0),
        tuple(findings),
        facts=sheet.facts(personal=options.personal),
        illustrations=tuple(illustrations),
    )

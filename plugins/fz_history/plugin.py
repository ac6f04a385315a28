"""Declares `history`."""

from dataclasses import dataclass
from pathlib import Path

import fz

CERTIFICATE = "-----BEGIN CERTIFICATE-----"


@dataclass(frozen=True)
class HistoryOptions:
    personal: bool = fz.option(
        False, "Print places, serial numbers, names and free text, not just that they are there."
    )
    trust: str = fz.option("", "A PEM file of the root certificates whose C2PA signers count as known.")

    def __post_init__(self) -> None:
        self.trusted_roots()

    def trusted_roots(self) -> str:
        try:
            roots = Path(self.trust).expanduser().read_text("ascii", "ignore") if self.trust else ""
        except OSError as error:
            raise ValueError(f"The trust list '{self.trust}' cannot be read: {error.strerror}.") from error
        if self.trust and CERTIFICATE not in roots:
            raise ValueError(f"The trust list '{self.trust}' holds no certificate in PEM form.")
        return roots


@fz.hookimpl
def fz_methods() -> list[fz.Method]:
    return [
        fz.Method(
            "history",
            "fz_history.detect:detect",
            "What a file says of itself, and contradictions in that",
            media="file",
            default=True,
            options=HistoryOptions,
            looks_for="a preview that differs from its picture in one place, and content credentials that fail",
            limits="Anyone can rewrite or remove metadata, most websites strip it, and most editors renew the preview. "
            "So most altered files contradict nothing. The name of an editing program shows no more than that it "
            "saved the file. Credentials also fail after a harmless change, such as adding a caption.",
            error_rates=(
                fz.ErrorRates(
                    "Pictures with a preview, from the test files of six open-source projects, not used in tuning. "
                    "To alter one, a square of a tenth of its length was pasted in and the old preview kept",
                    missed=(20, 95),
                    false_alarms=(0, 106),
                ),
                fz.ErrorRates("The same, with a square of a twentieth of the length", missed=(50, 95)),
                fz.ErrorRates(
                    "Real forgeries, of CASIA v1 and CMH, and CASIA's originals; used in tuning. Their previews "
                    "are missing, or already show the forgery",
                    missed=(104, 104),
                    false_alarms=(0, 120),
                ),
                fz.ErrorRates(
                    "Signed test files of C2PA and of its library, some broken on purpose; used in tuning",
                    missed=(0, 9),
                    false_alarms=(0, 66),
                ),
            ),
            untested="a large sample of recent phones, whose night, portrait and burst modes may take the preview from "
            "another moment, or on a forger who knows of it",
        )
    ]

"""Weights from fz 0.1 number the bands and quantiles that statistics now name."""

import re

from fz_copymove.shared.patches import BANDS

_FORMS = {
    "noise": [f"{level}_noise_{band}" for level in ("quiet", "usual") for band in BANDS[2:]],
    "blockiness": [f"blockiness_{band}" for band in BANDS[2:]],
    "parallax": ["parallax_typical", "parallax_high"],
    **{f"{place}_residual": [f"{place}_residual_low", f"{place}_residual_high"] for place in ("rim", "ring")},
}


def current_name(name: str) -> str:
    """What a statistic in a weights file is called today."""
    return "_less_".join(map(_current_term, name.split("_less_")))


def _current_term(term: str) -> str:
    if not (numbered := re.fullmatch(r"(.+)_(\d)", term)):
        return term
    return _FORMS.get(numbered[1], [f"{numbered[1]}_{band}" for band in BANDS])[int(numbered[2])]

"""Renders the pages in templates/: single files that open offline. Every value is escaped."""

import base64
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from fz.plugin.registry import DISTRIBUTION
from fz.report.text import plain, prose
from fz.report.words import extent

if TYPE_CHECKING:
    import jinja2


def data_url(picture: bytes) -> str:
    """A PNG, JPEG or SVG as the `src` of an `img`."""
    kind = {b"\x89": "png", b"\xff": "jpeg"}.get(picture[:1], "svg+xml")
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def _shown(value: Any) -> Any:
    return plain(value) if type(value) is str else value  # Markup, a subclass, is a macro's own output


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fz.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(data_url=data_url, prose=prose, extent=extent)
    environment.globals["fz_version"] = version(DISTRIBUTION)
    return environment


def render(template: str, **values: Any) -> Iterator[str]:
    """The page in pieces, for `OutputFolder.write`. A template extends base.html and fills `title` and `content`."""
    return _environment().get_template(template).generate(**values)

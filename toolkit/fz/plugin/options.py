"""One dataclass of options gives a method its validation, its help and its record in the result."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, TypeVar, cast, get_origin, get_type_hints

import msgspec

from fz.errors import UsageError, unknown

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class NoOptions:
    """The options of a method that has none."""


def option(default: T, help: str, *, minimum: float | None = None, maximum: float | None = None) -> T:
    """A field of an options dataclass, with its help text and its inclusive range."""
    return dataclasses.field(default=default, metadata={"help": help, "minimum": minimum, "maximum": maximum})


def option_names(options_type: type) -> list[str]:
    return [field.name for field in dataclasses.fields(options_type)]


def build_options(options_type: type[T], values: Mapping[str, Any]) -> T:
    """Check `values` against an options dataclass. Text, as typed after `--set`, takes each field's type."""
    fields = {field.name: field for field in dataclasses.fields(cast(Any, options_type))}
    types = get_type_hints(options_type)
    converted = {}
    for key, value in values.items():
        name = key.replace("-", "_")
        if name not in fields:
            raise unknown("option", key, fields)
        try:
            converted[name] = _convert(value, types[name])
            _check_range(converted[name], fields[name].metadata)
        except (ValueError, TypeError, msgspec.DecodeError) as error:
            raise UsageError(f"Option '{name}' cannot be {value!r}: {error}.") from None
    try:
        return options_type(**converted)
    except ValueError as error:  # from a __post_init__ that weighs one option against another
        raise UsageError(str(error)) from None


def record_options(options: Any) -> dict[str, Any]:
    """The options as they read after a trip through JSON."""
    return msgspec.json.decode(msgspec.json.encode(options), type=dict[str, Any])


def _convert(value: Any, kind: Any) -> Any:
    if isinstance(value, str) and get_origin(kind) in (tuple, list):
        value = msgspec.json.decode(value) if value.startswith("[") else [part for part in value.split(",") if part]
    plain = msgspec.to_builtins(
        value, enc_hook=lambda other: other.tolist() if hasattr(other, "tolist") else str(other)
    )
    return msgspec.convert(plain, kind, strict=False)


def _check_range(value: Any, limits: Mapping[str, Any]) -> None:
    if not isinstance(value, int | float):
        return
    if not math.isfinite(value):
        raise ValueError("it must be a finite number")
    if limits.get("minimum") is not None and value < limits["minimum"]:
        raise ValueError(f"the least is {limits['minimum']}")
    if limits.get("maximum") is not None and value > limits["maximum"]:
        raise ValueError(f"the most is {limits['maximum']}")

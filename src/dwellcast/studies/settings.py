"""Changing a study's settings by name, with values that may be text from the command line."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from datetime import date
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from dwellcast.errors import DwellcastError

T = TypeVar("T")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_PARSERS: dict[Any, tuple[Callable[[str], Any], str]] = {
    str: (str, "text"),
    int: (int, "a whole number"),
    float: (float, "a number"),
    bool: (lambda text: _TRUTH[text.lower()], "true or false"),
    date: (date.fromisoformat, "a date such as 2019-12-31"),
    Path: (lambda text: Path(text).expanduser(), "a path"),
}


def with_settings(specification: T, settings: Mapping[str, Any]) -> T:
    """A dataclass with these fields changed. A dot reaches into a field, as in `training.epochs`."""
    assert is_dataclass(specification) and not isinstance(specification, type)
    kinds, known = get_type_hints(type(specification)), [field.name for field in fields(specification)]
    changes: dict[str, Any] = {}
    for given, value in settings.items():
        name, _, inner = given.replace("-", "_").partition(".")
        current = changes.get(name, getattr(specification, name, None))
        if name not in known or (inner and not is_dataclass(current)):
            raise DwellcastError(f'there is no setting "{given}". Choose from {", ".join(known).replace("_", "-")}.')
        changes[name] = with_settings(current, {inner: value}) if inner else _typed(given, kinds[name], value)
    return replace(specification, **changes)


def _typed(name: str, kind: Any, value: Any) -> Any:
    if isinstance(kind, UnionType):
        if NoneType in get_args(kind) and value in (None, "", "none"):
            return None
        return _typed(name, get_args(kind)[0], value)
    if get_origin(kind) is tuple:
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        parts = value if isinstance(value, list | tuple | range) else [value]
        return tuple(_typed(name, get_args(kind)[0], part) for part in parts)
    if kind not in _PARSERS:
        if isinstance(value, str):
            raise DwellcastError(f"the setting {name} cannot be given as text. Set one of its parts, as {name}.PART.")
        return value
    parse, wanted = _PARSERS[kind]
    try:
        return parse(str(value))
    except (ValueError, KeyError):
        raise DwellcastError(f'the setting {name} is "{value}"; it must be {wanted}.') from None

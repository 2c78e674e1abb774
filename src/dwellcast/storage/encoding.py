"""A fitted model as JSON and named arrays, and back. Decoding fills in fields, and runs nothing from the file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np

from dwellcast.data.calendar import Frequency
from dwellcast.errors import DwellcastError
from dwellcast.storage.tags import CLASSES

Arrays = dict[str, np.ndarray]
_TAGS = {f"dwellcast.{place}": tag for tag, place in CLASSES.items()}


class UnknownPartError(LookupError):
    """The file holds a class or a field that this release does not have."""


def encode(value: Any, arrays: Arrays) -> Any:
    """The value's JSON. Its arrays are added to `arrays`."""
    kind = type(value)
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Frequency):
        return {"months": value.value}
    if tag := _TAGS.get(f"{kind.__module__}:{kind.__name__}"):
        return {"tag": tag, "fields": {name: encode(getattr(value, name), arrays) for name in _defaults(kind)}}
    if kind is tuple:
        return [encode(part, arrays) for part in value]
    if isinstance(value, Mapping):
        return {"mapping": {key: encode(part, arrays) for key, part in value.items()}}
    if not hasattr(value, "__array__"):
        raise DwellcastError(f"a model that holds a {kind.__name__} cannot be saved; only dwellcast's own can.")
    arrays[name := str(len(arrays))] = np.array(value, order="C")
    return {"array": name}


def decode(node: Any, arrays: Arrays) -> Any:
    """A field that the file lacks takes its class's default."""
    match node:
        case list():
            return tuple(decode(part, arrays) for part in node)
        case {"array": name}:
            return arrays[name]
        case {"months": months}:
            return Frequency(months)
        case {"mapping": parts}:
            return {key: decode(part, arrays) for key, part in parts.items()}
        case {"tag": tag, "fields": parts}:
            if tag not in CLASSES:
                raise UnknownPartError(tag)
            defaults = _defaults(kind := resolve_name(f"dwellcast.{CLASSES[tag]}"))
            if unknown := parts.keys() - defaults.keys():
                raise UnknownPartError(f"{tag}.{min(unknown)}")
            return _filled(kind, defaults | {name: decode(part, arrays) for name, part in parts.items()})
    return node


def _defaults(kind: Any) -> dict[str, Any]:
    """Every field of a dataclass or a named tuple, with its default or `MISSING`."""
    if is_dataclass(kind):
        return {field.name: field.default for field in fields(kind)}
    return dict.fromkeys(kind._fields, MISSING) | kind._field_defaults


def _filled(kind: Any, values: dict[str, Any]) -> Any:
    """A network's constructor draws new weights, so dataclasses are filled in without one."""
    if any(value is MISSING for value in values.values()):
        raise ValueError(f"{kind.__name__} lacks a field")
    if not is_dataclass(kind):
        return kind(**values)
    made = object.__new__(kind)  # type: ignore[arg-type]
    for name, value in values.items():
        object.__setattr__(made, name, value)
    return made

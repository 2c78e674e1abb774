"""Fitted models as files: arrays as safetensors, and the structure round them as JSON in the same file's header.

The JSON names dwellcast's own classes and their fields, so renaming either changes the format: raise VERSION, add a
step to `_MIGRATIONS`, and add a folder of fixtures. Loading fills in fields, and runs nothing from the file.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from dwellcast import output
from dwellcast.data.calendar import Frequency
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import FittedModel

FORMAT, VERSION = "dwellcast model", 1
_MIGRATIONS: dict[int, Callable[[Any], Any]] = {}
"""For each earlier version, the function that turns its JSON into the next one's."""
_PACKAGES = ("dwellcast.forecasting.", "dwellcast.nn.")
Arrays = dict[str, np.ndarray]


def save_model(fitted: FittedModel, path: output.PathLike) -> None:
    """Write a fitted model, atomically. It holds what was learned, and no prices or sales."""
    arrays: Arrays = {}
    structure = json.dumps(_encode(fitted, arrays))
    header = {"format": FORMAT, "version": str(VERSION), "written_by": version("dwellcast"), "model": structure}
    output.check_target(path)
    with output.atomic(path) as temporary:
        temporary.write_bytes(save(arrays, header | {"sha256": _digest(structure, arrays)}))


def load_model(path: output.PathLike) -> FittedModel:
    """Read what `save_model` wrote, in this release or any earlier one."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise DwellcastError(f"{path}: no such file. Save a model first, with --save.")
    damaged = DwellcastError(f"{path} is damaged, or is not a saved dwellcast model. Fit the model and save it again.")
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != FORMAT:
                raise damaged
            if (found := int(header["version"])) > VERSION:
                raise DwellcastError(
                    f"{path} has format version {found}, and this dwellcast reads up to {VERSION}. Upgrade dwellcast."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["sha256"] != _digest(header["model"], arrays):
            raise damaged
        structure = json.loads(header["model"])
        for step in range(found, VERSION):
            structure = _MIGRATIONS[step](structure)
        fitted = _decode(structure, arrays)
    except DwellcastError:
        raise
    except OSError as error:
        raise DwellcastError(f"cannot read {path}: {error.strerror or error}.") from None
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError, ImportError, RecursionError):
        raise damaged from None
    if not isinstance(fitted, FittedModel):
        raise damaged
    return fitted


def _field_names(kind: type) -> tuple[str, ...] | None:
    """None for a class that a file may not hold."""
    if not kind.__module__.startswith(_PACKAGES):
        return None
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else getattr(kind, "_fields", None)


def _encode(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Frequency):
        return {"months": value.value}
    if (names := _field_names(kind := type(value))) is not None:
        parts = {name: _encode(getattr(value, name), arrays) for name in names}
        return {"class": f"{kind.__module__}:{kind.__name__}", "fields": parts}
    if isinstance(value, tuple):
        return [_encode(part, arrays) for part in value]
    if isinstance(value, Mapping):
        return {"mapping": {key: _encode(part, arrays) for key, part in value.items()}}
    if not hasattr(value, "__array__"):
        raise DwellcastError(f"a model that holds a {kind.__name__} cannot be saved; only dwellcast's own can.")
    arrays[name := str(len(arrays))] = np.array(value, order="C")
    return {"array": name}


def _decode(node: Any, arrays: Arrays) -> Any:
    match node:
        case list():
            return tuple(_decode(part, arrays) for part in node)
        case {"array": name}:
            return arrays[name]
        case {"months": months}:
            return Frequency(months)
        case {"mapping": parts}:
            return {key: _decode(part, arrays) for key, part in parts.items()}
        case {"class": place, "fields": parts}:
            kind = resolve_name(place) if place.startswith(_PACKAGES) else None
            if not isinstance(kind, type) or (names := _field_names(kind)) is None or set(names) != set(parts):
                raise ValueError(place)
            return _filled(kind, {name: _decode(part, arrays) for name, part in parts.items()})
    return node


def _filled(kind: Any, values: dict[str, Any]) -> Any:
    """A network's constructor draws new weights, so dataclasses are filled in without one."""
    if not is_dataclass(kind):
        return kind(**values)
    made = object.__new__(kind)  # type: ignore[arg-type]
    for name, value in values.items():
        object.__setattr__(made, name, value)
    return made


def _digest(structure: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(structure.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()

"""Fitted models as files: arrays as safetensors, and the structure round them as JSON in the same file's header.

A new field needs only a default with which files that lack it forecast as before. Any other change to a saved class
changes the format: raise VERSION, add a step to `migrations`, and add a folder of fixtures.
"""

from __future__ import annotations

import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from dwellcast import output
from dwellcast.errors import DwellcastError
from dwellcast.storage.encoding import Arrays, UnknownPartError, decode, encode
from dwellcast.storage.migrations import MIGRATIONS
from dwellcast.wording import quoted

if TYPE_CHECKING:
    from dwellcast.forecasting.model import FittedModel
    from dwellcast.valuation.model import ValuationModel

FORMAT, VERSION = "dwellcast model", 2
_VERBS = {"FittedModel": ("forecasts", "forecast"), "ValuationModel": ("values homes", "value")}


def save_model(fitted: FittedModel | ValuationModel, path: output.PathLike) -> None:
    """Write a fitted model, atomically. It holds what was learned, and no prices or sales."""
    arrays: Arrays = {}
    structure = json.dumps(encode(fitted, arrays))
    header = {"format": FORMAT, "version": str(VERSION), "written_by": version("dwellcast"), "model": structure}
    output.check_target(path)
    with output.atomic(path) as temporary:
        temporary.write_bytes(save(arrays, header | {"sha256": _digest(structure, arrays)}))


def load_model(path: output.PathLike) -> FittedModel:
    """Read a forecasting model that `save_model` wrote, in this release or any earlier one."""
    return _load(path, "FittedModel")


def load_valuation(path: output.PathLike) -> ValuationModel:
    return _load(path, "ValuationModel")


def _load(path: output.PathLike, tag: str) -> Any:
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
            structure = MIGRATIONS[step](structure)
        fitted = decode(structure, arrays)
    except DwellcastError:
        raise
    except UnknownPartError as error:
        raise DwellcastError(
            f"{path} holds {quoted(error.args[0])}, which this dwellcast does not know. "
            "If a newer release saved it, upgrade dwellcast; otherwise it is not a saved dwellcast model."
        ) from None
    except OSError as error:
        raise DwellcastError(f"cannot read {path}: {error.strerror or error}.") from None
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError, ImportError, RecursionError):
        raise damaged from None
    if not isinstance(structure, dict) or structure.get("tag") not in _VERBS:
        raise damaged
    if structure["tag"] != tag:
        (does, verb), (wanted, _) = _VERBS[structure["tag"]], _VERBS[tag]
        raise DwellcastError(f"{path} is a model that {does}, not one that {wanted}. Load it with `dwellcast {verb}`.")
    return fitted


def _digest(structure: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(structure.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()

"""What a study's results depend on: its settings, the versions that ran it, and its input."""

from __future__ import annotations

import hashlib
import json
import platform
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.studies.study import Study

_PACKAGES = "dwellcast numpy scipy polars jax equinox optax lightgbm xgboost xgboost-cpu".split()  # noqa: SIM905


@dataclass(frozen=True, kw_only=True)
class Record:
    study: str
    quick: bool
    data: str
    """What the input is, in words."""
    input_sha256: str
    """Of the data as read, and of any file that a setting names."""
    settings: dict[str, Any]
    versions: dict[str, str]

    @classmethod
    def of(cls, study: Study, data: Panel | Sales, *, quick: bool = False) -> Record:
        return cls(
            study=study.name,
            quick=quick,
            data=repr(data),
            input_sha256=_input_hash(data, named_files(study)),
            settings=json.loads(json.dumps(asdict(study), default=str)),
            versions=_versions(),
        )

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n"

    @property
    def fingerprint(self) -> str:
        """Runs with the same fingerprint may share their cells."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:16]

    def facts(self) -> dict[str, str]:
        """The record, as lines for a page."""
        versions = ", ".join(f"{name} {number}" for name, number in self.versions.items())
        settings = {name.replace("_", "-"): json.dumps(v, ensure_ascii=False) for name, v in self.settings.items()}
        return {"Input": self.data, "SHA-256 of the input": self.input_sha256, "Versions": versions} | settings


def named_files(study: Study) -> list[Path]:
    """The files that the study's settings name, and those in the folders that they name."""
    values = [each for value in vars(study).values() for each in (value if isinstance(value, tuple) else [value])]
    paths = [value for value in values if isinstance(value, Path)]
    return [file for path in paths for file in (sorted(filter(Path.is_file, path.rglob("*"))) or [path])]


def _input_hash(data: Panel | Sales, files: list[Path]) -> str:
    table = data.to_polars()
    digest = hashlib.sha256(table.sort(table.columns).write_csv().encode())
    if isinstance(data, Panel):
        digest.update(repr((data.regions, data.frequency.name, list(data.covariates))).encode())
        for grid in data.covariates.values():
            digest.update(grid.tobytes())
    for path in files:
        try:
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        except OSError as error:
            raise DwellcastError(f"cannot read {path}: {error.strerror}. Check the setting that names it.") from error
    return digest.hexdigest()


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions

"""A study's slow steps, each saved as it finishes so that an interrupted run resumes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from dwellcast import output, parallel


class Cells:
    """Tables, each computed once. `folder` must belong to one input and one set of settings; None saves nothing."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._tables: dict[str, pl.DataFrame] = {}
        self.computed = 0
        self.resumed = 0

    def get(self, name: str, compute: Callable[..., pl.DataFrame], /, **key: Any) -> pl.DataFrame:
        """`compute(**key)`, unless a cell of this name and key has finished. Keys are numbers, text or dates."""
        return self._all(name, compute, [key])[0]

    def grid(self, name: str, compute: Callable[..., pl.DataFrame], /, **axes: Iterable[Any]) -> pl.DataFrame:
        """The cell for each combination of the axes, stacked, with a column for each axis. The last varies fastest."""
        keys = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
        tables = [
            table.with_columns(**{axis: pl.lit(value) for axis, value in key.items()})
            for key, table in zip(keys, self._all(name, compute, keys), strict=True)
        ]
        return pl.concat(tables, how="diagonal_relaxed").select(*axes, pl.exclude(*axes))

    def _all(self, name: str, compute: Callable[..., pl.DataFrame], keys: list[dict[str, Any]]) -> list[pl.DataFrame]:
        digests = [
            hashlib.sha256(json.dumps([name, key], sort_keys=True, default=str).encode()).hexdigest() for key in keys
        ]
        missing = {}
        for digest, key in zip(digests, keys, strict=True):
            if digest not in self._tables and (table := _saved(self._path(digest))) is not None:
                self._tables[digest], self.resumed = table, self.resumed + 1
            if digest not in self._tables:
                missing[digest] = key
        for place, table in parallel.each_done(lambda key: compute(**key), list(missing.values()), name.capitalize()):
            digest = list(missing)[place]
            self._tables[digest], self.computed = table, self.computed + 1
            if path := self._path(digest):
                output.write_table(table, path)
        return [self._tables[digest] for digest in digests]

    def _path(self, digest: str) -> Path | None:
        return self._folder and self._folder / f"{digest[:24]}.parquet"


def _saved(path: Path | None) -> pl.DataFrame | None:
    """None for a cell that is absent or damaged."""
    with suppress(OSError, pl.exceptions.PolarsError):
        return pl.read_parquet(path.read_bytes()) if path else None
    return None

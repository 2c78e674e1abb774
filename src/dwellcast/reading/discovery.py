"""Sources to the tables in them, each with its layout. No table's rows are read yet."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from dwellcast import progress
from dwellcast.data import texas
from dwellcast.data.panel import Panel
from dwellcast.data.sales import COLUMNS, Sales
from dwellcast.errors import DwellcastError
from dwellcast.reading.formats import download, files, raw_sheets
from dwellcast.reading.formats.raw_sheets import Sheet, Unrecognised
from dwellcast.reading.layouts import column_roles, headers
from dwellcast.reading.layouts.declaration import Layout
from dwellcast.reading.layouts.recognition import recognise, titled
from dwellcast.reading.options import ReadOptions, Source, TableSource
from dwellcast.reading.result import Reading
from dwellcast.reading.rows.parsing import Part
from dwellcast.wording import listed


@dataclass
class Gathered:
    parts: list[Part] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    seen: set[Path] = field(default_factory=set)
    places: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The coordinates that came with sales which had already been read."""
    surroundings: list[Panel] = field(default_factory=list)
    """Panels that had already been read, with groups or covariates that their rows do not carry."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def gather(sources: tuple[Source, ...], options: ReadOptions) -> Gathered:
    """Each source must hold a table. Whatever else a folder, an archive or a workbook holds is set aside."""
    found, names = Gathered(), column_roles.requested(options.get("columns"))
    groups: list[list[Sheet | Unrecognised]] = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, Reading):
            found.paths += source.paths
            source = source.data
        if isinstance(source, Panel | Sales):
            found.parts.append(_ready(source, type(source).__name__))
            panel = source if isinstance(source, Panel) else source.surroundings
            found.surroundings += [panel] if panel and (panel.groups or panel.covariates) else []
            found.places.update(source.places if isinstance(source, Sales) else {})
        elif isinstance(source, str) and source.lower() == "texas" and not Path(source).exists():
            found.parts.append(_typed(texas.table(), "texas", Layout(name=texas.CREDIT, roles={}, currency="USD")))
        elif group := list(sheets(source, f"table {number}" if len(sources) > 1 else "table", options, found)):
            groups.append(group)
    alone = sum(isinstance(each, Sheet) for group in groups for each in group) == 1
    for group in groups:
        results = [_part(each, names, alone) if isinstance(each, Sheet) else each for each in group]
        refusals = [each for each in results if isinstance(each, Unrecognised)]
        if len(refusals) == len(results):
            raise max(refusals, key=lambda error: ("--columns" in str(error), str(error).count(",")))
        found.parts += [each for each in results if isinstance(each, Part)]
        # A publisher's workbook is expected to have other sheets.
        expected = all(each.name.endswith("]") and not each.layout.own for each in results if isinstance(each, Part))
        for refusal in refusals:
            reason = str(refusal).split(". ")[0].removesuffix(".")
            if expected and "]: " in reason:
                found.notes.append(f"Not needed: {reason.partition(']: ')[0]}]")
            else:
                found.warnings.append(f"set aside {reason}")
    if len(found.parts) == 1 and not alone and groups:  # Its title need not tell it from any other.
        found.parts = [each for each in [_part(found.parts[0].table.sheet, names, True)] if isinstance(each, Part)]
    _check_names(found.parts, names)
    return found


def sheets(source: TableSource, name: str, options: ReadOptions, found: Gathered) -> Iterator[Sheet | Unrecognised]:
    """The sheets of a frame, a file, a folder or a download. Files are added to `found.paths`, and read only once."""
    if not isinstance(source, str | os.PathLike):
        yield raw_sheets.from_frame(_frame(source), name)
        return
    path = Path(source).expanduser()
    if "://" in str(source):
        raise DwellcastError(f"{source}: addresses are not read. Download the file, and give its path.")
    with files.failures(str(source)):
        if not str(source) or not path.exists():
            if str(source).lower() not in download.DOWNLOADS:
                raise DwellcastError(f"{source}: no such file or folder. The built-in names are texas, zillow, uk-hpi.")
            paths = download.fetch(str(source).lower(), found.warnings)
        else:
            paths = files.in_folder(path) if path.is_dir() else [path]
    if not paths:
        raise DwellcastError(f"{source} is a folder with no files in it.")
    for each in progress.track(paths, f"Opening {source}"):
        if each.resolve() in found.seen:
            continue
        found.seen.add(each.resolve())
        found.paths.append(each)
        if each != path and not files.is_table(each):
            yield Unrecognised(f"{each} does not have the extension of a table.")
        else:
            yield from list(files.sheets(each, options)) or [Unrecognised(f"{each} is empty.")]


def opened(source: TableSource, name: str, options: ReadOptions) -> tuple[list[Sheet], tuple[Path, ...]]:
    """The sheets of a source that must have one, and its files."""
    found = Gathered()
    results = list(sheets(source, name, options, found))
    if not (usable := [each for each in results if isinstance(each, Sheet)]):
        raise DwellcastError(str(results[0]))
    return usable, tuple(found.paths)


def _part(found: Sheet, names: dict[str, str], alone: bool) -> Part | Unrecognised:
    try:
        cells, layout = recognise(found, names, alone=alone)
    except Unrecognised as error:
        return error
    return Part(table=cells, layout=layout)


def _check_names(parts: list[Part], names: dict[str, str]) -> None:
    for role, name in names.items():
        if not any(
            role in column_roles.named(part.table, names) or titled(part.table.sheet, names) == role for part in parts
        ):
            known = dict.fromkeys(name for part in parts for name in part.table.names.values() if name)
            raise DwellcastError(f"--columns {role}={name}: there is no such column. There are: {listed(known, 30)}.")


def _frame(source: object) -> pl.LazyFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy()
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(source, pandas.DataFrame | pandas.Series):
        raise DwellcastError(f"cannot read a {type(source).__name__}. Give a path, or a Polars or pandas frame.")
    frame = pandas.DataFrame(source)
    labelled = any(frame.index.names) or not pandas.api.types.is_integer_dtype(frame.index)
    frame = frame.reset_index(allow_duplicates=True) if labelled else frame
    series = {}
    for label, column in frame.items():
        name = " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)
        if name in series:
            raise DwellcastError(f"table: two columns are named {name}. Rename one of them.")
        if isinstance(column.dtype, pandas.DatetimeTZDtype):
            column = column.dt.tz_localize(None)
        if column.dtype.kind in "iufM" and not pandas.api.types.is_extension_array_dtype(column):
            values = column.to_numpy()
            series[name] = pl.Series(values.astype("datetime64[us]") if column.dtype.kind == "M" else values)
        else:  # As text, which needs no pyarrow and lets a column hold anything.
            series[name] = pl.Series(
                column.astype(str).astype(object).where(column.notna(), None).tolist(), dtype=pl.String
            )
    return pl.LazyFrame(series)


def _ready(data: Panel | Sales, name: str) -> Part:
    """What has already been read, to be filtered or joined with more."""
    layout = Layout(name="already read", roles={}, sales=isinstance(data, Sales), currency=data.currency, nominal=0)
    if isinstance(data, Panel):
        return _typed(data.to_polars(), name, layout)
    start = min((each.provisional_from for each in data.coverage if each.provisional_from), default=None)
    layout = replace(layout, traits={trait: trait for trait in data.traits})
    table = data.table.select(*(name for name in COLUMNS if name in data.table), *data.traits)
    return _typed(table, name, replace(layout, provisional=lambda _: start))


def _typed(frame: pl.DataFrame, name: str, layout: Layout) -> Part:
    """A frame whose columns are named after their roles."""
    table = headers.long(raw_sheets.from_frame(frame.lazy(), name), frame.columns, 1)
    keys = dict(zip(frame.columns, table.names, strict=True))
    roles = {
        "date" if column == "period" else column: key for column, key in keys.items() if column not in layout.traits
    }
    return Part(table=table, layout=replace(layout, roles=roles, traits={name: keys[name] for name in layout.traits}))

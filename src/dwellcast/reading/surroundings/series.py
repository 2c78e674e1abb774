"""The series in a table that is given beside the prices, matched to the panel's regions."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import as_text, fold
from dwellcast.reading.formats import files
from dwellcast.reading.formats.sheet import ROW, Sheet
from dwellcast.reading.layouts import column_roles, contents, headers, vocabulary, wide
from dwellcast.reading.layouts.declaration import Layout
from dwellcast.reading.layouts.recognition import published
from dwellcast.reading.layouts.table import PERIOD, VALUE, Table
from dwellcast.reading.options import ReadOptions, TableSource
from dwellcast.reading.refusals import Unrecognised
from dwellcast.reading.rows import parsing, periods
from dwellcast.reading.rows.parsing import Part
from dwellcast.reading.rows.where import Condition
from dwellcast.reading.surroundings.matching import each_code, matched
from dwellcast.wording import counted, listed

_KEYS = ("date", "region", "code", "total")
_MOST_COLUMNS = 3
"""Of a table with more columns of numbers, one must be chosen."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """One series to read: the column `value` of a part."""

    name: str
    part: Part
    conditions: list[Condition] = field(default_factory=list)
    national: bool = True
    """Whether a lone series that names none of the regions stands for all of them."""

    @classmethod
    def of(cls, name: str, table: Table, layout: Layout, value: pl.Expr | str) -> Request:
        """The series that a table holds in `value`, by the dates and regions of its layout."""
        roles = {"region": pl.lit("all")} | {role: each for role, each in layout.roles.items() if role in _KEYS}
        own = Layout(name=f"the covariate {name}", roles=roles | {"value": value}, own=layout.own, dates=layout.dates)
        return cls(
            name=name, part=Part(table=table, layout=replace(own, defaults=layout.defaults, segments=layout.segments))
        )


def split(source: TableSource) -> tuple[TableSource, str | None]:
    """FILE:COLUMN chooses one column."""
    if isinstance(source, str | os.PathLike) and not Path(source).expanduser().exists():
        path, _, column = str(source).rpartition(":")
        if path and Path(path).expanduser().exists():
            return path, column
    return source, None


def requests(sheets: list[Sheet], column: str | None, panel: Panel) -> list[Request]:
    """The series in a source. `column` names a column, a sheet or one of the series; or else, a wide table."""
    if named := [sheet for sheet in sheets if column and fold(sheet.tab or "") == fold(column)]:
        sheets, column = (named, None) if len(sheets) > 1 else (sheets, column)
    tables = [_laid_out(sheet, panel) for sheet in sheets]
    found, refusals = [], []
    for table, layout in [each for each in tables if each[1].series and each[0].sheet.tab] or tables:
        try:
            found += _requests(table, layout, column)
        except Unrecognised as refusal:
            refusals.append(refusal)
    if not found:
        raise refusals[-1]
    return found


def read(request: Request, panel: Panel, codes: dict[str, str], options: ReadOptions) -> tuple[pl.DataFrame, list[str]]:
    """`date`, `value` and, unless the series is national, the panel's `row`; and a warning of regions without it."""
    part, name = request.part, request.name
    with files.failures(part.name):
        rows = pl.concat(parsing.rows(part, request.conditions, options, compared=False), how="diagonal")
    if rows.is_empty():
        raise DwellcastError(f"{part.name} holds no dated values of {name}.")
    if "months" in rows and (coarser := (rows["months"] > rows["months"].min()).fill_null(False)).any():
        part.dropped[periods.COARSER] += int(coarser.sum())
        rows = rows.filter(~coarser)
    rows = rows.cast({pl.Categorical: pl.String}).with_columns(label=pl.coalesce(pl.col("^code$"), "region"))
    if len(clashes := rows.filter(pl.col("value").n_unique().over("label", "date") > 1)):
        first = clashes.filter(date=clashes["date"][0], label=clashes["label"][0])
        raise DwellcastError(
            f"{part.name}, rows {listed(first[ROW], 3)}: {name} has different values for {first['date'][0]}. "
            "Keep one, or add a `region` column that tells them apart."
        )
    labels = _labels(rows, panel, codes)
    if not labels and request.national and rows["label"].n_unique() == 1:
        return rows.select("date", "value"), []
    if not labels:
        raise DwellcastError(
            f"{part.name}: none of its regions is in the data, such as {listed(panel.regions, 3, '; ')}."
        )
    pairs = pl.DataFrame({"row": list(labels), "label": list(labels.values())})
    if unused := len(rows.join(pairs, on="label", how="anti")):
        part.dropped["regions that are not in the data"] += unused
    absent = [region for row, region in enumerate(panel.regions) if row not in labels]
    warnings = [f"{counted(len(absent), 'region')} without {name}: {listed(absent, 5, '; ')}"] if absent else []
    return rows.join(pairs, on="label").select("row", "date", "value"), warnings


def _labels(rows: pl.DataFrame, panel: Panel, codes: dict[str, str]) -> dict[int, str]:
    """For the panel's rows, the label of the series with that region's code, its name or its group's name."""
    offered = rows.select("region", "label").unique().rows()
    own_codes = set(rows["label"])
    found: dict[int, str] = {}
    for names in (panel.groups or (), panel.shown_names, panel.regions):
        meant: dict[str, str] = matched(names, offered)
        found |= {row: meant[name] for row, name in enumerate(names) if name in meant}
    keys = {region: code for code, region in each_code(codes) if code in own_codes}
    by_code = {row: key for row, each in enumerate(panel.regions) if (key := keys.get(each, each)) in own_codes}
    # Two publishers' numbers for their regions have a few in common by chance.
    return found | by_code if 2 * len(by_code) >= len(found) else found


def _laid_out(sheet: Sheet, panel: Panel) -> tuple[Table, Layout]:
    table = headers.locate(sheet, vocabulary.KNOWN)
    if known := published(table):
        return known
    if not table.wide and (down := wide.down(sheet)):
        if len(table.names) > 1 + _MOST_COLUMNS and (known := published(down)):
            return known
        if len(set(matched(table.headings, [(name, name) for name in panel.shown_names]).values())) > 1:
            table = down
    unwanted: column_roles.Chosen = {role: [] for role in ("price", "volume", "building", "unit", "area", "floor")}
    chosen, _ = column_roles.choose(table, unwanted)
    chosen.setdefault("date", [key for key in vocabulary.YEAR if key in table.names][:1])
    roles = {role: column_roles.expression(table, role, keys) for role, keys in chosen.items() if keys}
    return table, Layout(name="", roles=roles, own=True)


def _requests(table: Table, layout: Layout, column: str | None) -> list[Request]:
    sheet = table.sheet
    if "date" not in layout.roles:
        raise Unrecognised(sheet.name, "does not show which column holds the date", "Head it `date`.")
    if table.wide or (layout.series and not table.find(column or "")):
        conditions = _choosing(table, layout, column) if column else []
        name = layout.series if conditions and layout.series and sheet.tab else column or layout.series
        name = name or next(iter(layout.indicators), None)
        request = Request.of(
            name or sheet.title or "covariate", table, layout, VALUE if table.wide else layout.roles["price"]
        )
        return [replace(request, conditions=conditions)]
    taken = replace(
        layout, roles={role: each for role, each in layout.roles.items() if role in (*_KEYS, "lat", "lon")}, drops={}
    ).keys
    numeric = [
        key for key in table.names if key not in taken and len(table.values(key)) and contents.is_numeric(table, key)
    ]
    keys = [key for key in numeric if column is None or key == table.find(column)]
    if not 0 < len(keys) <= _MOST_COLUMNS:
        offered = listed((table.names[key] for key in numeric), 40) or "none"
        raise Unrecognised(sheet.name, "has no one column to take", f"Choose one as in FILE:COLUMN, of: {offered}.")
    names = {
        key: sheet.title if fold(table.names[key]) == "value" and sheet.title else table.names[key] for key in keys
    }
    return [Request.of(name, table, layout, key) for key, name in names.items()]


def _choosing(table: Table, layout: Layout, label: str) -> list[Condition]:
    """The condition that keeps the one series with this label, such as a measure or a country, if there is one."""
    keys = [key for key in table.names if key not in (VALUE, PERIOD)]
    for batch in table.batches():
        schema = batch.collect_schema()
        wanted = label.strip().lower()
        found = batch.select(
            (as_text(key, schema[key]).str.strip_chars().str.to_lowercase() == wanted).any() for key in keys
        ).collect()
        for key in (key for key in keys if found[key].item()):
            return [Condition(table.names[key] or "region", "=", [label])]
    return []

"""The rows of regional tables to one Panel."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from dwellcast.data.calendar import Frequency, spacing
from dwellcast.data.panel import Grid, Panel
from dwellcast.data.sales import check_cells
from dwellcast.errors import DwellcastError
from dwellcast.reading import limits
from dwellcast.reading.layouts import contents
from dwellcast.reading.layouts.declaration import INDICATOR
from dwellcast.reading.rows import conflicts
from dwellcast.reading.rows.ledger import PART, Ledger
from dwellcast.wording import counted, listed

_VALUES = ("price", "volume", "provisional_volume")
_MONTH = pl.col("date").dt.year() * 12 + pl.col("date").dt.month() - 1


def build(ledger: Ledger, currency: str | None) -> Panel | None:
    """The panel; None if the rows hold no price."""
    frequency = _frequency(ledger)
    ledger.rows = ledger.rows.with_columns(period=pl.col("date").dt.truncate(f"{frequency.value}mo"))
    values = [name for name in _VALUES if name in ledger.rows]
    if "price" in values and (zeros := (ledger.rows["price"] == 0).sum()):
        ledger.warnings.append(f"{counted(int(zeros), 'price')} of 0 read as missing")
        ledger.rows = ledger.rows.with_columns(pl.col("price").replace(0, None))
        ledger.drop(pl.all_horizontal(pl.col(values).is_null()), "a price of 0")
    rows = _merged(ledger, values, frequency)
    conflicts.check_signs(ledger)
    if "price" not in values or rows["price"].is_null().all():
        return None
    priced = rows.filter(pl.col("price").is_not_null())["region"].unique()
    unpriced = ~pl.col("region").is_in(priced.implode())
    if len(names := rows.filter(unpriced)["region"].unique().cast(pl.String).sort()):
        ledger.notes.append(f"Regions with sales but no price: {listed(names, separator='; ')}")
        ledger.drop(unpriced, "regions that have no price")
        rows = rows.filter(~unpriced)
    check_cells(len(priced), int(rows.select(_MONTH.max() - _MONTH.min()).item()) // frequency.value + 1)
    panel = Panel.from_table(rows, frequency=frequency, currency=currency)
    _note_unused(ledger)
    return replace(
        panel, names=None if panel.names == panel.regions else panel.names, covariates=_indicators(rows, panel, ledger)
    )


def _indicators(rows: pl.DataFrame, panel: Panel, ledger: Ledger) -> dict[str, Grid]:
    """The indicators that came as columns, each in the period of its row."""
    names = [name for name in rows.columns if name.startswith(INDICATOR) and rows[name].count()]
    if over := names[limits.COVARIATES :]:
        unused = listed(name.removeprefix(INDICATOR) for name in over)
        ledger.warnings.append(f"not used, since {limits.COVARIATES} covariates is the most: {unused}")
    rows = (
        rows.filter(pl.any_horizontal(pl.col(name).is_not_null() for name in _VALUES if name in rows))
        if names
        else rows.clear()
    )
    row = rows["region"].cast(pl.String).cast(pl.Enum(panel.regions)).to_physical().to_numpy()
    column = panel.frequency.number(rows["period"].to_numpy()) - panel.frequency.number(panel.start)
    grids = {}
    for name in names[: limits.COVARIATES]:
        grids[name.removeprefix(INDICATOR)] = grid = np.full(panel.price.shape, np.nan)
        grid[row, column] = rows[name].to_numpy()
    return grids


def _note_unused(ledger: Ledger) -> None:
    """Say which columns of numbers nothing was read from."""
    for part in (part for part in ledger.live() if not part.table.wide and (part.layout.own or part.layout.indicators)):
        used, table = replace(part.layout, traits={}).keys, part.table
        spare = [key for key in table.names if key not in used and table.names[key] and len(table.values(key))]
        if unused := [" ".join(table.names[key].split()) for key in spare if contents.is_numeric(table, key)]:
            part.notes.append(f"not used: {listed(unused)}; --with FILE:COLUMN adds one")


def _frequency(ledger: Ledger) -> Frequency:
    rows = ledger.rows.filter(~pl.col("quarterly").fill_null(False)) if "quarterly" in ledger.rows else ledger.rows
    if rows.is_empty():
        return Frequency.QUARTERLY
    days = rows.select(PART, "date").unique(maintain_order=True)
    overall = spacing(days["date"])
    if overall == 12 and not any(part.quarterly for part in ledger.parts):
        raise DwellcastError(f"{ledger.live()[0].name} has one figure a year. Monthly or quarterly ones are needed.")
    steps = {ledger.parts[part].name: spacing(own["date"]) for (part,), own in days.group_by(PART, maintain_order=True)}
    steps |= {part.name: 3 for part in ledger.live() if part.quarterly}
    coarse = [name for name, each in steps.items() if each == 3]
    if coarse and (fine := [name for name, each in steps.items() if each == 1]):
        raise DwellcastError(f"{coarse[0]} is quarterly and {fine[0]} is monthly. Give files of one kind.")
    return Frequency.QUARTERLY if overall == 3 or coarse else Frequency.MONTHLY


def _merged(ledger: Ledger, values: list[str], frequency: Frequency) -> pl.DataFrame:
    """One row for each region and period, with counts per period and the provisional ones set apart."""
    key = ["region", "period"]
    cell = pl.col("region").to_physical().cast(pl.Int64) * 2**20 + pl.col("period").cast(pl.Int64)
    cells = ledger.rows.select(cell).to_series()
    repeated = cells.n_unique() < len(cells)
    if repeated:
        fresh = pl.repeat(False, len(cells), eager=True)
        for name in values:
            known = ledger.rows[name].is_not_null()
            first = cells.set(~known, None).is_first_distinct() & known
            fresh |= first
            if first.sum() < known.sum():
                conflicts.check(ledger, name, frequency)
        ledger.drop(~fresh, "repeated")
    if "quarterly" in ledger.rows and "volume" in values:
        ledger.rows = _whole_quarters(ledger.rows)
    rows = _provisional(ledger) if "volume" in values else ledger.rows
    if "quarterly" in rows and frequency is Frequency.MONTHLY and rows["quarterly"].any():
        ledger.notes.append("Quarterly figures stand in each quarter's last month, with a third of its count")
        rows = rows.with_columns(pl.col("^.*volume$") / pl.when("quarterly").then(3).otherwise(1))
    kept = [name for name in rows.columns if name in (*_VALUES, "lat", "lon", "name") or name.startswith(INDICATOR)]
    rows = rows.select(*key, "date", *kept)
    return rows.group_by(key).agg(pl.all().first(ignore_nulls=True)) if repeated else rows


def _whole_quarters(rows: pl.DataFrame) -> pl.DataFrame:
    """A quarter's count may be published whole or in monthly thirds; Northern Ireland's changed to whole in 2020.

    A third can be a whole number by chance, so all counts up to a file's last fraction are taken for thirds.
    """
    tripled = pl.when("quarterly").then(3 * pl.col("volume"))
    is_third = (tripled.round() % 3 != 0) & ((tripled - tripled.round()).abs().max() < 0.02)
    last = pl.col("date").filter(is_third).max().over(PART, *{"total"}.intersection(rows.columns))
    whole = pl.when(pl.col("quarterly") & (pl.col("date") <= last)).then(tripled.round())
    return rows.with_columns(volume=whole.otherwise("volume"))


def _provisional(ledger: Ledger) -> pl.DataFrame:
    rows = ledger.rows
    for name in dict.fromkeys(part.layout.name for part in ledger.parts if part.layout.provisional):
        parts = [part for part in ledger.live() if part.layout.name == name and "volume" in part.layout.roles]
        if parts and (start := parts[0].provisional_from(pl.concat(day for part in parts for day in part.days))):
            late = ledger.among(parts) & (pl.col("date") >= start)
            earlier = pl.col("provisional_volume") if "provisional_volume" in rows else None
            provisional = pl.when(late).then("volume").otherwise(earlier)
            rows = rows.with_columns(provisional_volume=provisional, volume=pl.when(~late).then("volume"))
    return rows

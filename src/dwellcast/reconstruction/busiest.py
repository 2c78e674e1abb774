"""The few units that a report has room for."""

import numpy as np
import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.reconstruction.history import History, place_key
from dwellcast.reconstruction.methods import StateSpace
from dwellcast.reconstruction.result import Reconstruction

MOST_UNITS = 400
MOST_SALES = 400_000
"""Beyond this, the report's units are rebuilt from a sample of whole buildings."""


def busiest_units(data: Panel | Sales) -> Reconstruction | None:
    """The units that sold in the most months, taken from each region in turn."""
    if isinstance(data, Panel):
        return None
    key = place_key(data.table)
    table = data.table.filter(key / 2.0**64 <= MOST_SALES / len(data.table))
    if table.is_empty():
        return None
    history = History.from_sales(Sales(table=table))
    units = pl.DataFrame({"region": history.region, "months": history.observed_months}).with_row_index()
    turn = pl.col("months").rank("ordinal", descending=True).over("region")
    chosen = units.sort(turn, -pl.col("months"), maintain_order=True)["index"][:MOST_UNITS]
    return StateSpace().reconstruct(history, units=np.isin(units["index"], chosen))

"""What each region counts for in a total, for `--weights`."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from dwellcast.data.gaps import carried_forward
from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import words
from dwellcast.reading.discovery import Gathered
from dwellcast.reading.layouts import vocabulary
from dwellcast.reading.options import ReadOptions, TableSource
from dwellcast.reading.result import Reading, itemised
from dwellcast.reading.side_tables import Field, read_table
from dwellcast.reading.surroundings.matching import regions_in
from dwellcast.reading.surroundings.series import split
from dwellcast.wording import counted, listed

_NAMES = (
    *("weights", "housing stock", "dwelling stock", "stock", "dwellings", "housing units", "homes", "households"),
    *("exposure", "balance", "share", "population", "units", "count", "value", "amount"),
)
_MONEY = {"exposure", "exposures", "balance", "balances", "outstanding", "amount", "ead", "upb"}
"""Under a heading with one of these words, the weights are sums of money and not numbers of homes."""


def with_weights(
    panel: Panel, codes: dict[str, str], source: TableSource, options: ReadOptions, found: Gathered
) -> Panel:
    """The panel with a weight for each region: the sum of its rows'. The file and its notes are added to `found`."""
    source, column = split(source)
    side = read_table(
        source,
        {"weight": Field("number", _NAMES)},
        name="weights",
        headings=vocabulary.ALIASES["region"],
        columns={"weight": column} if column else None,
        decimal=options.get("decimal"),
        encoding=options.get("encoding"),
    )
    found.paths += side.paths
    heading, weight = side.headings["weight"], side.table["weight"]
    if weight.is_empty():
        side.refuse_unreadable()
    for row, value in side.table.filter(weight < 0).select("row", "weight").head(1).rows():
        raise DwellcastError(f"{side.name}, row {row}: the weight {value:g} is negative. Correct or remove it.")
    labels, regions = regions_in(side.given.drop(heading), Reading(found=panel, codes=codes), side.name)
    rows = regions.drop_nulls().cast(pl.Enum(panel.regions)).to_physical().to_numpy()
    weights = np.bincount(rows, weight.filter(regions.is_not_null()).to_numpy(), len(panel.regions))
    if not weights[np.isfinite(panel.price).any(1)].any():
        raise DwellcastError(f"{side.name}: no region that has prices has a weight above zero.")

    if len(side.unreadable):
        problems = itemised(Counter(side.unreadable["problem"].head(3)))
        found.warnings.append(f"{side.name}: left out {counted(len(side.unreadable), 'row')}, such as: {problems}")
    if len(strange := labels.filter(regions.is_null())):
        names = listed(strange.fill_null("(blank)").unique(maintain_order=True), 5, "; ")
        found.warnings.append(
            f"{side.name}: left out {counted(len(strange), 'row')} with no region of the data: {names}"
        )
    if absent := [panel.regions[row] for row in np.setdiff1d(np.arange(len(weights)), rows)]:
        found.warnings.append(
            f"{counted(len(absent), 'region')} not in {side.name}, and so not in totals: {listed(absent, 5, '; ')}"
        )
    if words(heading) & _MONEY:
        # Money over the price is a number of homes, so that a total's change is the mean of its regions' by money.
        weights = np.nan_to_num(weights / carried_forward(panel.price)[:, -1])
    return replace(panel, weights=weights)

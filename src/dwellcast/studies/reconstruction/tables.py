"""Scores of the cells' forecasts. A cell with too little to score keeps its row, with no figures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
import polars as pl

from dwellcast.evaluation import metrics
from dwellcast.reconstruction.history import History
from dwellcast.studies.reconstruction.experiment import PAPER

EVERY_MONTH, REAL_SALES = "every month", "real sales"
LEAST_ROWS = 30


def scores(forecasts: pl.DataFrame, **axes: Iterable[Any]) -> pl.DataFrame:
    """A row for each combination of the axes. The paper's protocol is scored its own way, then on real sales alone."""
    keys = ["protocol", "scored", *(axis for axis in axes if axis != "protocol")]
    rows = pl.concat(
        [
            forecasts.filter(protocol=PAPER).with_columns(scored=pl.lit(EVERY_MONTH)),
            forecasts.filter("sold").with_columns(scored=pl.lit(REAL_SALES)),
        ]
    )
    measures = (
        metrics.r2(),
        metrics.mae(),
        metrics.rmse(),
        metrics.mape(),
        metrics.mape("naive").alias("last_sale_mape"),
    )
    found = rows.group_by(keys).agg(
        pl.len().alias("rows"), *(pl.when(pl.len() >= LEAST_ROWS).then(m) for m in measures)
    )
    values = {"scored": (EVERY_MONTH, REAL_SALES), **axes}
    wanted = pl.DataFrame(list(product(*(values[key] for key in keys))), schema=found.select(keys).schema, orient="row")
    wanted = wanted.filter((pl.col("protocol") == PAPER) | (pl.col("scored") == REAL_SALES))
    return wanted.join(found, on=keys, how="left", maintain_order="left").with_columns(pl.col("rows").fill_null(0))


def side_by_side(table: pl.DataFrame, across: str) -> pl.DataFrame:
    """The MAPE of `scores`, with a column for each value of one axis."""
    index = [name for name in table.columns[: table.columns.index("rows")] if name != across]
    table = table.with_columns(pl.col("rows").max().over(index))
    return table.pivot(across, index=[*index, "rows"], values="mape", maintain_order=True)


def density_groups(bounds: Sequence[int]) -> list[str]:
    return [*(f"{low}-{high - 1}" for low, high in pairwise(bounds)), f"{bounds[-1]} or more"]


def with_density(forecasts: pl.DataFrame, bounds: Sequence[int]) -> pl.DataFrame:
    """The rows of units in a group, with `observed_months` replaced by the group's name."""
    rows = forecasts.filter(pl.col("observed_months") >= bounds[0])
    group = np.digitize(rows["observed_months"], bounds) - 1
    return rows.with_columns(observed_months=pl.Series(density_groups(bounds)).gather(group))


def histogram(history: History) -> pl.DataFrame:
    counts = np.bincount(history.observed_months)[1:]
    return pl.DataFrame({"observed_months": np.arange(1, len(counts) + 1), "units": counts})


def pools(history: History, minimums: Iterable[int]) -> pl.DataFrame:
    """The units that each minimum of observed months keeps, and the share of their months that have a sale."""
    months = pl.Series(history.observed_months)
    kept = {minimum: months.filter(months >= minimum) for minimum in sorted({1, *minimums})}
    rows = [(minimum, len(each), each.sum(), (each / history.months).mean()) for minimum, each in kept.items()]
    return pl.DataFrame(rows, schema=["least_months", "units", "observed_unit_months", "density"], orient="row")

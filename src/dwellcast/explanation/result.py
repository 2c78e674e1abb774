"""A forecast's elasticities, and their tables."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from dwellcast.data.panel import Panel
from dwellcast.explanation.jacobian import elasticities
from dwellcast.forecasting.model import FittedModel

HEADLINE_PERIODS = 3
_LEAST_LAGS = 6
CAUTION = "These are the model's sensitivities, not causal effects."


@dataclass(frozen=True, kw_only=True, eq=False)
class Explanation:
    """Percent changes in a region's forecast for a 1% rise in one of its own past prices or volumes."""

    panel: Panel
    model: str
    rows: Int[np.ndarray, " region"]
    """The regions explained, as rows of the panel."""
    values: Float[np.ndarray, "region effect cause horizon lag"]

    @property
    def directions(self) -> list[str]:
        """`P<-V` is the effect on price of past volume."""
        return [f"{effect}<-{cause}" for effect, cause in product("PV"[: self.values.shape[1]], repeat=2)]

    @property
    def key_horizons(self) -> list[int]:
        """The horizons worth printing: the first and last, and those of 3, 6 and 12 months."""
        last = self.values.shape[3]
        return sorted({min(self.panel.frequency.periods_in(months), last) for months in (1, 3, 6, 12)} | {last})

    def to_polars(self) -> pl.DataFrame:
        """A row for each region, direction and horizon: the headline `response`, then `lag_1`, `lag_2` and so on.

        The response is to a 1% rise in the last three periods together. Lag 1 is the last period observed.
        """
        regions, _, _, horizons, lags = self.values.shape
        row, direction, step = np.indices((regions, len(self.directions), horizons)).reshape(3, -1)
        values = self.values.reshape(-1, lags)
        keys = {"direction": pl.Series(self.directions).gather(direction), "horizon": step + 1}
        numbers = {"response": values[:, :HEADLINE_PERIODS].sum(1)}
        numbers |= {f"lag_{lag + 1}": values[:, lag] for lag in range(lags)}
        table = pl.DataFrame(self.panel.region_columns(self.rows[row]) | keys | numbers, nan_to_null=True)
        return table.drop_nulls("response")

    def summary(self) -> pl.DataFrame:
        """Over the regions, for each direction, horizon and lag (null for the headline response)."""
        value = pl.col("value")
        long = self.to_polars().lazy().unpivot(pl.selectors.float(), index=["direction", "horizon"])
        lag = pl.col("variable").str.strip_prefix("lag_").cast(pl.Int64, strict=False)
        table = long.group_by("direction", "horizon", lag=lag).agg(
            regions=pl.len(),
            median=value.median(),
            mean=value.mean(),
            lower_quartile=value.quantile(0.25, "linear"),
            upper_quartile=value.quantile(0.75, "linear"),
            positive_share=(value > 0).mean(),
        )
        return table.sort("direction", "horizon", "lag").collect()

    def __repr__(self) -> str:
        return f"Explanation({self.model}, {', '.join(self.directions)}, {len(self.rows)} regions)"


def explain_forecast(fitted: FittedModel, panel: Panel, rows: np.ndarray | None = None) -> Explanation:
    """The elasticities of the forecast from the panel's last period, for all regions or those at `rows`."""
    history = fitted.history(panel)
    rows = np.arange(len(panel.regions)) if rows is None else rows
    values = elasticities(fitted.predictor, history, history.now().select(rows), max(history.per_year, _LEAST_LAGS))
    return Explanation(panel=panel, model=fitted.model.name, rows=rows, values=values[:, :, :, : fitted.horizon])

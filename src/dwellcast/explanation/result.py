"""Why a fitted model forecasts what it does. Each part is worked out when it is first asked for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from jaxtyping import Int

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.explanation.contributions import contributions, sentence
from dwellcast.explanation.jacobian import HEADLINE_PERIODS, Elasticities, edge_elasticities, elasticities, is_stable
from dwellcast.explanation.regimes import by_regime, regimes_at
from dwellcast.explanation.summary import summarise
from dwellcast.explanation.what_if import WhatIf
from dwellcast.forecasting.model import FittedModel
from dwellcast.forecasting.predictor import CAUSES, Curves, Lesson, Predictor
from dwellcast.forecasting.windows.log_panel import LogPanel, Rows
from dwellcast.result import Result, check_choice
from dwellcast.wording import higher, money

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

CAUTION = "These are the model's sensitivities, not causal effects."
MOST_NAMED = 5
"""Up to this many regions each get a sentence and a chart."""
_LEAST_LAGS = 6
_REGIME_ROWS = 512


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Explanation(Result):
    """An elasticity is the percent change in a region's forecast for a 1% rise in one of its own past values."""

    fitted: FittedModel
    panel: Panel
    rows: Int[np.ndarray, " region"]
    """The regions explained, as rows of the panel."""
    supposing: WhatIf | None = None
    lags: int | None = None
    """A year's, and at least six, if not given."""

    @cached_property
    def _history(self) -> LogPanel:
        return self.fitted.history(self.panel)

    @cached_property
    def _predictor(self) -> Predictor:
        return self.fitted.predictor.matched(self.panel)

    @cached_property
    def elasticities(self) -> Elasticities:
        """Of the forecast from the panel's last period."""
        lags = self.lags or max(self._history.per_year, _LEAST_LAGS)
        return edge_elasticities(self._predictor, self._history, self.rows, lags, self.fitted.horizon)

    @property
    def directions(self) -> list[str]:
        """`P<-V` is the effect on price of past volume. A covariate goes by its name."""
        targets = "PV"[: len(self.fitted.targets)]
        return [f"{effect}<-{cause}" for effect, cause in product(targets, [*targets, *self._predictor.followed])]

    @property
    def key_horizons(self) -> list[int]:
        """The horizons worth printing: the first and last, and those of 3, 6 and 12 months."""
        last = self.fitted.horizon
        return sorted({min(self.panel.frequency.periods_in(months), last) for months in (1, 3, 6, 12)} | {last})

    def to_polars(self) -> pl.DataFrame:
        """A row for each region, direction and horizon: the headline `response`, then `lag_1`, `lag_2` and so on.

        The response is to a 1% rise in the last three periods together. Lag 1 is the last period observed. Where the
        model has replicas, `seed_low` and `seed_high` span their responses, and `stable` says that zero is far off.
        """
        found = self.elasticities
        row, keys = self._keys(len(self.rows))
        numbers = {"response": found.response.ravel()}
        if found.replicas.size:
            spread = np.concatenate([found.replicas, found.response[..., None]], axis=-1)
            numbers |= {"seed_low": spread.min(-1).ravel(), "seed_high": spread.max(-1).ravel()}
            numbers |= {"stable": is_stable(numbers["response"], found.replicas.reshape(len(row), -1))}
        numbers |= {f"lag_{lag + 1}": found.by_lag[..., lag].ravel() for lag in range(found.by_lag.shape[-1])}
        table = pl.DataFrame(self.panel.region_columns(self.rows[row]) | keys | numbers, nan_to_null=True)
        return table.drop_nulls("response")

    def summary(self) -> pl.DataFrame:
        """The headline response over the regions. `seed_low` and `seed_high` span the replicas' medians."""
        found, keys = self.elasticities, pl.DataFrame(self._keys(len(self.rows))[1])
        summary = summarise(keys.with_columns(value=found.response.ravel()), "direction", "horizon")
        if not found.replicas.size:
            return summary
        each = keys.hstack(pl.DataFrame(found.replicas.reshape(len(keys), -1), orient="row").fill_nan(None))
        medians = summary.select("direction", "horizon", "median").join(
            each.group_by(keys.columns).median(), on=keys.columns, maintain_order="left"
        )
        low, high = (
            medians.select(end(pl.selectors.float())).to_series() for end in (pl.min_horizontal, pl.max_horizontal)
        )
        stable = is_stable(summary["median"].to_numpy(), medians.drop(*keys.columns, "median").to_numpy())
        return summary.with_columns(seed_low=low, seed_high=high, stable=stable)

    def by_lag(self) -> pl.DataFrame:
        """Each lag's elasticity over the regions, at the key horizons."""
        table = self.to_polars().filter(pl.col("horizon").is_in(self.key_horizons))
        long = table.lazy().unpivot(
            pl.selectors.starts_with("lag_"), index=["direction", "horizon"], variable_name="lag"
        )
        return summarise(
            long.with_columns(pl.col("lag").str.strip_prefix("lag_").cast(pl.Int64)), "direction", "horizon", "lag"
        )

    @cached_property
    def regimes(self) -> pl.DataFrame:
        """The headline response at a sample of these regions' past origins, by price level and by market phase."""
        history = self._history
        seen = history.seen[self.rows, 0]
        region, origin = np.nonzero(
            seen & (seen.cumsum(1) > np.minimum(history.per_year, seen.sum(1, keepdims=True) - 1))
        )
        if not len(origin):
            return pl.DataFrame(schema={"direction": pl.String, "horizon": pl.Int64, "by": pl.String})
        rows = Rows(self.rows[region], origin).select(
            np.sort(np.random.default_rng(0).permutation(len(origin))[:_REGIME_ROWS])
        )
        row, keys = self._keys(len(rows.origin))
        found = elasticities(self._predictor.without_replicas(), history, rows, HEADLINE_PERIODS, together=True)
        table = regimes_at(history, rows)[row].with_columns(
            **keys, value=found.response[..., : self.fitted.horizon].ravel()
        )
        return by_regime(table.filter(pl.col("horizon").is_in(self.key_horizons)), "direction", "horizon")

    @cached_property
    def contributions(self) -> pl.DataFrame | None:
        """Each price forecast split among its causes. Only the default model has such parts."""
        return contributions(self._predictor, self._history, self.rows, self.fitted.horizon)

    @cached_property
    def what_if(self) -> pl.DataFrame | None:
        """The forecast beside the one made `supposing` a change."""
        return self.supposing.compare(self.fitted, self.panel, self.rows) if self.supposing else None

    @cached_property
    def curves(self) -> Curves | None:
        return self._predictor.curves(self.fitted.horizon)

    @cached_property
    def lessons(self) -> list[Lesson]:
        return self._predictor.lessons()

    def sentences(self) -> list[str]:
        """For each region that has a price, its last horizon's contributions in words."""
        if self.contributions is None:
            return []
        period = self.panel.label(self.panel.length + self.fitted.horizon - 1)
        return [sentence(row, period) for row in self.contributions.filter(horizon=self.fitted.horizon).to_dicts()]

    def lines(self) -> list[str]:
        """The what-if and, for a few regions, the contributions, in plain sentences."""
        lines = self.sentences() if len(self.rows) <= MOST_NAMED else []
        if self.what_if is not None:
            assert self.supposing is not None
            last, moves = self.what_if.filter(horizon=self.fitted.horizon), []
            for target, noun in (("price", "the price"), ("volume", "sales")):
                if target in last and last[f"{target}_change"].count():
                    change = float(np.nanmedian(last[f"{target}_change"].to_numpy()))
                    moves.append(f"of {noun} is {higher(change)}")
                    if len(last) == 1:
                        unit = self.panel.currency if target == "price" else None
                        before, after = (money(last[name].item(), unit) for name in (target, f"{target}_what_if"))
                        moves[-1] += f" ({after} in place of {before})"
            where = "" if len(self.rows) == 1 else f" in these {len(self.rows):,} regions, the median"
            when = self.panel.label(self.panel.length + self.fitted.horizon - 1)
            lines.append(
                f"With {self.supposing} ({self.supposing.periods(self.panel, self.rows)}){where or ', the'} forecast "
                f"{', and '.join(moves)} than it would otherwise be for {when}."
            )
        return lines

    def plot(self, region: str | None = None, *, direction: str | None = None) -> Figure:
        """A region's contributions; or the response by horizon, of one direction with its spread or else of all."""
        from dwellcast.charts import responses
        from dwellcast.charts.style import titled

        noun = self.panel.frequency.noun
        if region is not None:
            row = self.panel.rows_of([region])[0]
            if (parts := self.contributions) is None or row not in self.rows:
                raise DwellcastError(
                    f"there are no contributions for {region}. Explain that region with the ex-kan model."
                )
            chart = responses.contribution_chart(parts.filter(region=self.panel.regions[row]), CAUSES, noun)
            return titled(chart, f"{self.panel.shown_names[row]}: what drives the forecast")
        summary = self.summary()
        if direction is not None:
            check_choice("direction", direction, self.directions)
            chart = responses.response_chart(summary.filter(direction=direction), noun)
            return titled(chart, responses.direction_title(direction))
        rows = summary.with_columns(line=pl.Series([responses.direction_title(name) for name in summary["direction"]]))
        chart = responses.lines_chart(rows, "horizon", "median", x_title=f"{noun}s ahead", y_title="% for 1%")
        return titled(chart, f"Response to a 1% rise in the last three {noun}s")

    def __repr__(self) -> str:
        return f"Explanation({self.fitted.model.name}, {', '.join(self.directions)}, {len(self.rows)} regions)"

    def _keys(self, rows: int) -> tuple[np.ndarray, dict[str, pl.Series]]:
        """For a flattened [row, effect, cause, horizon]: each entry's row, and its direction and horizon."""
        row, direction, step = np.indices((rows, len(self.directions), self.fitted.horizon)).reshape(3, -1)
        return row, {"direction": pl.Series(self.directions).gather(direction), "horizon": pl.Series(step + 1)}

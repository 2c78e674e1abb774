"""Fitting the default EX-KAN: the market's rules, a ridge regression for each region's departure, and the KAN."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from dwellcast.data.panel import Panel
from dwellcast.forecasting.bands import Blend
from dwellcast.forecasting.model import Learned, Model
from dwellcast.forecasting.models.ex_kan.adjustment import adjust
from dwellcast.forecasting.models.ex_kan.covariates import (
    Slopes,
    arriving_changes,
    coming_changes,
    fit_arriving,
    fit_coming,
    scenario_prior,
)
from dwellcast.forecasting.models.ex_kan.departures import Departures
from dwellcast.forecasting.models.ex_kan.hindcast import Hindcast
from dwellcast.forecasting.models.ex_kan.market import fit_market
from dwellcast.forecasting.models.ex_kan.predictor import ExKanPredictor, MarketRule, kan_share, share_with_history
from dwellcast.forecasting.models.ex_kan.prior import inputs as kan_inputs
from dwellcast.forecasting.models.ex_kan.prior.network import vintage
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.windows.log_panel import LogPanel


@dataclass(frozen=True, kw_only=True)
class ExKan(Model):
    """The panel's own rules and regression, averaged with a KAN that was pretrained on other markets."""

    name = "ex-kan"
    differentiable = True

    years: int = 8
    """The window that seasons and the market's rules see."""
    half_life: float = 3
    """Years over which an example's weight halves."""
    rows: int = 15_000
    """About the most examples to train on. Twice as many lower the error by about a thousandth."""
    pretrained: bool | str = True
    """Whether to use the KAN that ships; or the file of another, from `scripts/train_prior.py`."""
    splines: bool = False
    """Whether to fit a spline layer to the panel's regions too. It is kept only if validation confirms it."""
    grid: int = 5
    replicas: int = 0
    """Further fits, each on a seeded reweighting of the years, which show how settled an elasticity is."""
    tuning: Tuning = Tuning()

    def with_spread(self) -> ExKan:
        return replace(self, replicas=max(self.replicas, 9))

    def least_years(self, panel: Panel) -> int:
        return 1 if vintage(panel.day(panel.length - 1).year, self.pretrained) else super().least_years(panel)

    def learn(self, history: LogPanel, horizon: int) -> Learned:
        length, frequency, tuning = self.years * history.per_year, history.panel.frequency, self.tuning
        # Bayesian bootstraps of whole years, since the regions of one year share its shocks.
        draws = np.random.default_rng(0).exponential(size=(history.length // history.per_year + 1, 1 + self.replicas)).T
        draws[0] = 1
        draws = draws[:, np.arange(history.length) // history.per_year]

        lookback = min(history.per_year + 1, history.length // 3)
        rows, weight = history.examples(self.rows, lookback=lookback, half_life=self.half_life)
        local = Departures.fit(history, rows, weight * draws[:, rows.origin], length, horizon, tuning)
        market, past_market, hindcast = self._fit_market(
            history, length, horizon, draws, [local.covariate_slopes(each) for each in local.linear]
        )
        splines = local.splines(self.grid) if self.splines else None
        predictor = ExKanPredictor(
            frequency,
            length,
            tuple(history.panel.covariates),
            market,
            local.scaler,
            local.linear,
            splines,
            local.scenario(length),
            tuning,
        )
        facts, blend = {"spline_gain": splines.gain if splines else 0.0}, None
        if prior := hindcast.priors[history.edge[0]]:
            share = local.kan_share(hindcast)
            predictor = replace(predictor, prior=prior, from_prices=local.from_prices(), local_share=share)
            facts |= {"kan_vintage": prior.year, "kan_local_share": share}
            band_share = float(share_with_history(tuning.kan_band_share, history.length * frequency.value, tuning))
            blend = Blend(band_share, tuning.band_limit, tuning.band_reversion)
        return Learned(predictor, rows, past_market[rows.origin] + local.past_forecasts(horizon), facts, blend)

    def _fit_market(
        self,
        history: LogPanel,
        length: int,
        horizon: int,
        draws: Float[np.ndarray, "1+replica origin"],
        regional: list[Slopes],
    ) -> tuple[MarketRule, Float[np.ndarray, "origin target horizon"], Hindcast]:
        """The rule for the last period; and at every origin, the market's forecast as it would have been made then.

        `regional` is what the covariates do to a region against the others, by replica: the prior for the market.
        """
        frequency, year, rows, tuning = history.panel.frequency, history.per_year, history.market_rows(), self.tuning
        series = history.market(rows.origin, max(length, kan_inputs.YEARS * year))
        adjusted = adjust(series, history.first + rows.origin, frequency, length, horizon, tuning)
        outcomes = history.market_outcomes(year)
        outcomes[(series.seen.sum(-1) <= year) | ~series.seen[..., -1]] = np.nan

        kan = Hindcast(history, adjusted, horizon, self.pretrained)
        filters, path = fit_market(adjusted, kan.usual_growth, outcomes, draws, length, frequency, tuning)
        forecasts = path.logs
        share = kan_share(tuning.kan_share, kan.cycle.months, frequency.value * np.arange(1, horizon + 1), tuning)
        forecasts[:, 0] += share * np.nan_to_num(kan.market - path.trend[:, 0])

        slopes = scenario = np.zeros((outcomes.shape[1], 0))
        replica_slopes = None
        if history.drivers is not None:
            past = history.drivers.market(rows.origin, length)
            effects = arriving_changes(past, frequency, horizon, tuning)
            prior_years = tuning.covariate_prior_years * len(history.panel.covariates)
            errors = outcomes - forecasts[..., :year]
            past_slopes, *others = (
                fit_arriving(effects[..., :year] * root, errors * root, prior, prior_years)
                for root, prior in zip(np.sqrt(draws)[..., None, None], regional, strict=True)
            )
            forecasts, slopes = forecasts + past_slopes @ effects, past_slopes[-1]
            replica_slopes = np.stack([each[-1] for each in others]) if others else None
            coming = coming_changes(past, history.drivers.following(rows, year)[0], frequency, year, tuning)
            scenario = fit_coming(coming, outcomes - forecasts[..., :year], *scenario_prior(history.panel, tuning))
        rule = MarketRule(filters[0], slopes, scenario, filters[1:] if self.replicas else None, replica_slopes)
        return rule, forecasts, kan

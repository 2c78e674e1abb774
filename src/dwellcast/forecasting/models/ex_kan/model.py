"""Fitting the default EX-KAN: the market's rules, a ridge regression for each region's departure, and the KAN."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from dwellcast.data.panel import Panel
from dwellcast.forecasting.model import Learned, Model
from dwellcast.forecasting.models.ex_kan.adjustment import adjust
from dwellcast.forecasting.models.ex_kan.covariates import arriving_changes, coming_changes, fit_arriving, fit_coming
from dwellcast.forecasting.models.ex_kan.features import InputScaler, LocalMeasures, input_names, measure
from dwellcast.forecasting.models.ex_kan.hindcast import Hindcast, validated_share
from dwellcast.forecasting.models.ex_kan.market import fit_market
from dwellcast.forecasting.models.ex_kan.predictor import ExKanPredictor, MarketRule, kan_share, share_with_history
from dwellcast.forecasting.models.ex_kan.prior import inputs as kan_inputs
from dwellcast.forecasting.models.ex_kan.prior.network import vintage
from dwellcast.forecasting.models.ex_kan.ridge import fit_linear
from dwellcast.forecasting.models.ex_kan.spline_layer import fit_splines
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.windows.channels import Rows
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.split import Split, split_rows
from dwellcast.forecasting.windows.window import held_to
from dwellcast.parallel import in_threads


@dataclass(frozen=True, kw_only=True)
class ExKan(Model):
    """The panel's own rules and regression, averaged with a KAN that was pretrained on other markets."""

    name = "ex-kan"
    differentiable = True

    years: int = 8
    """The window that seasons and the market's rules see."""
    half_life: float = 3
    """Years over which an example's weight halves."""
    rows: int = 30_000
    """About the most examples to train on."""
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
        market, past_market, hindcast = self._fit_market(history, length, horizon, draws)

        lookback = min(history.per_year + 1, history.length // 3)
        rows, weight = history.examples(self.rows, lookback=lookback, half_life=self.half_life)
        measured = history.each(lambda window: measure(window, frequency, tuning), rows, length)
        local = LocalMeasures(*map(np.concatenate, zip(*measured, strict=True)))
        scaler = InputScaler.fit(local)
        inputs = scaler(local, tuning)
        # Horizons that half the history cannot show are not learned: the departure stays where it got to.
        reach = int(np.clip((history.length - rows.origin.min()) // 2, 1, horizon))
        departures = history.outcomes(rows, reach) - history.market_outcomes(reach)[rows.origin]
        outputs, design = (departures - local.held(reach)) / inputs.unit, inputs.design.astype(np.float32)

        split = split_rows(rows, outputs)
        past_outputs, at_split = _walk_ridge(rows, design, outputs, weight, split, tuning)
        weights = weight * draws[:, rows.origin]
        linear = np.stack([_fit_targets(design, outputs, each, tuning) for each in weights])
        splines = None
        if self.splines:
            residuals = outputs - (design @ linear).swapaxes(1, 2)
            splines = fit_splines(inputs.named, at_split, residuals, weights, split, self.grid, tuning)
        errors = (outputs - (design @ linear[0]).swapaxes(0, 1)) * inputs.unit
        scenario = _fit_scenario(history, rows, length, errors, tuning)

        prior, local_share = hindcast.priors[history.edge[0]], 0.0
        covariates, from_prices = tuple(history.panel.covariates), None
        if prior:
            of_price = [cause == "momentum" for cause, _ in input_names(len(design), covariates, frequency, tuning)]
            from_prices = fit_linear(
                inputs.price_design(np.array(of_price)).astype(np.float32), outputs[:, 0], weight, tuning
            )
            year = min(history.per_year, reach)
            scored = np.flatnonzero(np.isfinite(past_outputs[:, 0, 0] + outputs[:, 0, 0]))
            scored = scored[:: len(scored) // tuning.validation_rows + 1]
            kan = hindcast.departures(rows.select(scored), local.season[scored]) if len(scored) else np.zeros((0, year))
            kan = (kan[:, :year] - local.level[scored, :1]) / inputs.unit[scored, 0]
            years = len(np.unique(rows.origin[scored])) / history.per_year
            local_share = validated_share(kan, past_outputs[scored, 0, :year], outputs[scored, 0, :year], years, tuning)
        predictor = ExKanPredictor(
            frequency,
            length,
            covariates,
            market,
            scaler,
            linear,
            splines,
            scenario,
            tuning,
            prior,
            from_prices,
            local_share,
        )
        past = past_market[rows.origin] + local.held(horizon) + held_to(horizon, past_outputs) * inputs.unit
        facts = {"spline_gain": splines.gain if splines else 0.0} | ({"kan_vintage": prior.year} if prior else {})
        band_share = share_with_history(tuning.kan_band_share, history.length * frequency.value, tuning)
        return Learned(predictor, rows, past, facts, float(band_share) if prior else 0)

    def _fit_market(
        self, history: LogPanel, length: int, horizon: int, draws: Float[np.ndarray, "1+replica origin"]
    ) -> tuple[MarketRule, Float[np.ndarray, "origin target horizon"], Hindcast]:
        """The rule for the last period; and at every origin, the market's forecast as it would have been made then."""
        frequency, year, rows, tuning = history.panel.frequency, history.per_year, history.market_rows(), self.tuning
        series = history.market(rows.origin, max(length, kan_inputs.YEARS * year))
        adjusted = adjust(series, history.first + rows.origin, frequency, length, horizon, tuning)
        outcomes = history.market_outcomes(year)
        outcomes[(series.seen.sum(-1) <= year) | ~series.seen[..., -1]] = np.nan

        kan = Hindcast(history, adjusted, horizon, self.pretrained)
        filters, path = fit_market(adjusted, kan.usual_growth, outcomes, draws, length, frequency, tuning)
        forecasts, share = (
            path.logs,
            kan_share(tuning.kan_share, kan.cycle.months, frequency.value * np.arange(1, horizon + 1), tuning),
        )
        forecasts[:, 0] += share * np.nan_to_num(kan.market + (adjusted.calendar - path.trend - path.season)[:, 0])

        slopes = scenario = np.zeros((outcomes.shape[1], 0))
        if history.drivers is not None:
            past = history.drivers.market(rows.origin, length)
            effects = arriving_changes(past, frequency, horizon, tuning)
            past_slopes = fit_arriving(effects[..., :year], outcomes - forecasts[..., :year], tuning)
            forecasts, slopes = forecasts + past_slopes @ effects, past_slopes[-1]
            coming = coming_changes(past, history.drivers.following(rows, year)[0], frequency, year, tuning)
            scenario = fit_coming(coming, outcomes - forecasts[..., :year], tuning.covariate_prior_years * year)
        return MarketRule(filters[0], slopes, scenario, filters[1:] if self.replicas else None), forecasts, kan


def _walk_ridge(
    rows: Rows, design: np.ndarray, outputs: np.ndarray, weight: np.ndarray, split: Split, tuning: Tuning
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's output from a regression fitted before its origin; and what the one at the split leaves over."""
    starts = np.linspace(rows.origin.min(), split.period, tuning.refits + 1).astype(int)[1:]
    past = np.full(outputs.shape, np.nan)
    for start in starts:
        fitted = (design @ _fit_targets(design, rows.known_at(start, outputs), weight, tuning)).swapaxes(0, 1)
        past[rows.origin >= start] = fitted[rows.origin >= start]
    return past, split.outcomes - fitted


def _fit_scenario(history: LogPanel, rows: Rows, length: int, errors: np.ndarray, tuning: Tuning) -> np.ndarray:
    """How the errors depended on what the region's own covariates went on to do."""
    if history.drivers is None:
        return np.zeros((errors.shape[1], 0))
    drivers, frequency, horizon = history.drivers, history.panel.frequency, min(history.per_year, errors.shape[-1])

    def coming(part: Rows) -> np.ndarray:
        future = drivers.following(part, horizon)[1]
        return coming_changes(drivers.window(part, length).local, future, frequency, horizon, tuning)

    effects = np.concatenate(list(in_threads(coming, rows.chunks())))
    return fit_coming(effects, errors[..., :horizon], tuning.penalty_rows)


def _fit_targets(
    design: Float[np.ndarray, "target row regressor"], outputs: np.ndarray, weight: np.ndarray, tuning: Tuning
) -> Float[np.ndarray, "target regressor horizon"]:
    return np.stack([fit_linear(own, outputs[:, t], weight, tuning) for t, own in enumerate(design)])

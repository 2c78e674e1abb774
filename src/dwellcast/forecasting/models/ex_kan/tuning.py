"""Every tuned constant of the default forecaster. A saved model holds its own."""

from __future__ import annotations

from dataclasses import dataclass

from dwellcast.forecasting.bands import Reversion
from dwellcast.forecasting.windows.season import SeasonSettings


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Spans are in months, and persistences are for one month.

    (A) marks what was chosen by one-year backtests on UK districts, US metros and Texas towns before 2016, on London,
    Australia, Singapore and Gwangju, and on simulations. (B) marks what was chosen by three-year backtests since 2000
    on the sources that `docs/forecasting.md` lists. The rest is by definition.
    """

    season: SeasonSettings = SeasonSettings()

    # The market, before its rules see it.
    workday_penalties: tuple[float, float] = (10.0, 30.0)
    """Ridge penalties on the effect on sales of a further weekday, and of a further Friday. (A)"""
    workday_outlier: float = 6
    """A period whose squared bend is this many times the mean one has half the weight in that fit. (A)"""
    sales_spike: float = 3.5
    """Sales are believed to about this many deviations from their recent mean. More is a one-off. (A)"""
    sales_spike_span: int = 6
    price_jump: float = 6
    """A price innovation beyond this many times the mean one shifts the level, and is no sign of momentum. (B)"""
    usual_growth: float = 0.0
    usual_growth_deviation: float = 0.02
    """The prior of yearly growth where no KAN is old enough to give one: wide, so that the record decides."""
    learned_growth_deviation: float = 0.003
    """The deviation of the usual growth that the KAN's vintage learned, as that prior. (A)"""
    overruling: float = 6
    """A record that lies this many of its standard errors from the prior gets half the weight. (B)"""
    growth_spell: int = 36
    """Growth runs in spells this long, each of which counts as one observation of its mean. (A)"""

    # The market's rules: every combination of these. Variances are relative to that of the level's monthly shock. (A)
    level_persistences: tuple[float, ...] = (1.0, 0.9)
    growth_variances: tuple[float, ...] = (0.01, 0.3)
    smooth_growth_variances: tuple[float, ...] = (10.0, 1000.0)
    """For a price, which may be a smoothed index. Sales never are."""
    noise_variances: tuple[float, ...] = (0.2, 8.0)
    swing_shares: tuple[float, ...] = (0.03, 0.3)
    """Beside lasting growth, a swing that reverses within the year, as a late or early season does."""
    swing_persistence: float = 0.9
    growth_persistence: float = 0.95
    growth_smoothing: float = 0.75
    """A shock to growth arrives over a few months, as it does in an index that is smoothed."""
    drift_variance: float = 0.005
    season_persistence: float = 0.993
    season_per_noise: float = 0.5
    season_per_growth: float = 0.1
    """A shifting season's variance is 1, plus these shares of the noise's and the growth's."""
    harmonic_decay: float = 1.5
    """The season's k-th harmonic has a variance of k to the minus this."""
    pass_throughs: tuple[float, ...] = (0.15, 0.5)
    """How much of a lasting rise in sales ends up in the price."""
    pass_through_span: int = 6
    pass_through_delay: int = 2
    """That arrives with the first time constant, after a slow start with the second. (B)"""

    # The blend of the rules.
    sharpness: float = 16
    """A rule's weight is its past error to the minus this. (A)"""
    error_half_lives: tuple[float, float] = (60, 72)
    """Of a past error, for price (B) and for sales (A)."""
    stale_span: int = 24
    """A series that stops early is forecast across up to this much of the gap."""

    # A region's departure from the market. (A)
    change_spans: tuple[int, ...] = (1, 2, 3, 6, 12)
    mean_spans: tuple[int, ...] = (3, 6, 12, 36)
    nearby_spans: tuple[int, ...] = (1, 3, 6, 12, 24)
    noise_half_life: float = 24
    input_bound: float = 8.0
    """Inputs level off at this many deviations, so one wild value cannot carry a forecast away."""
    penalty_rows: float = 300
    """The ridge penalty weighs as much as this many rows, or less in a small sample."""
    ridge_steps: int = 8
    refits: int = 4
    """Fits on ever more of the past, for out-of-sample errors from most of it."""
    spline_rows: int = 1000
    spline_gain: float = 0.002
    """The least rows and the least gain in validation loss for a spline layer: about this much comes by chance."""

    # Covariates.
    covariate_spans: tuple[int, ...] = (3, 12)
    """Over which a change is measured. (A)"""
    scenario_spans: tuple[int, ...] = (3, 12, 24)
    """Over which a supposed change takes effect."""
    covariate_arrivals: tuple[int, ...] = (3, 18)
    """A covariate's effect arrives with one of these time constants. (A)"""
    covariate_prior_years: float = 15
    """For each covariate that there is, the prior of its effect on the market weighs as much as this many years.

    That prior is what the covariate does to one region against the others. With five years, Redfin's
    indicators made its forecasts worse.
    """
    rate_effect: float = -0.012
    rate_prior_years: float = 300
    """What a supposed point on an interest rate does to log prices over the longest span, and the weight of that
    prior. It is what followed in 43 countries, by `benchmarks/rate_rises.py`. No backtest uses it."""
    beta_prior_years: float = 5
    """A covariate of the market moves each region by its beta, which is shrunk toward one by this many years."""

    # The pretrained KAN.
    kan_share: float = 0.6
    """Its weight in the market's path, against what the rules make of past prices. (B)"""
    kan_delay: float = 1.5
    """This far ahead it has half that weight: a panel's own rules know its next few months better. (B)"""
    validation_rows: int = 2000
    share_sharpness: float = 50
    """Its weight in a region's departure is validated on this many rows. For each year of them, a weight whose loss is
    1% higher is exp(this / 100) times less likely. (B)"""
    kan_band_share: float = 0.65
    """Its weight in the bands' widths. (B)"""
    band_limit: float = 2.5
    """The panel's own band is held within this factor of the KAN's, which keeps it sane far out. (B)"""
    band_reversion: Reversion = Reversion()
    short_history: float = 24
    """With this many months of prices or fewer the KAN has all the weight, and at twice as many its usual share."""

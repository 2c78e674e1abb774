"""The KAN's training examples: windows from many altered copies of real panels, with what followed each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.lib.stride_tricks import sliding_window_view

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.forecasting.models.ex_kan.adjustment import adjust
from dwellcast.forecasting.models.ex_kan.model import ExKan
from dwellcast.forecasting.models.ex_kan.prior.inputs import YEARS, market_cycle, network_inputs, region_cycle
from dwellcast.forecasting.models.ex_kan.prior.network import KNOTS, output_unit
from dwellcast.forecasting.windows.channels import Rows
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.season import Season, estimate_season

Source = Callable[[np.random.Generator], Panel]


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """The chance of each alteration, and its size. They were chosen as (B) in `Tuning` was."""

    market_sizes: tuple[int, ...] = (1, 1, 5, 15, 15, 15, 40, 40, 40, 40)
    to_months: float = 0.65
    """A quarterly index is smoothed into a monthly one, since few monthly series are old."""
    to_quarters: float = 0.15
    drift: float = 0.6
    drift_deviation: float = 0.025
    amplitude_deviation: float = 0.25
    noise: float = 0.55
    noise_range: tuple[float, float] = (0.004, 0.1)
    shortened: float = 0.7
    rows_a_year: int = 8
    most_rows: int = 400
    heaviest_scale: float = 0.12
    """A row weighs as its scale, up to this, so that the loss is one of logs and not of each row's own units."""
    falling_weight: float = 2


class PriorExamples(NamedTuple):
    inputs: Float[np.ndarray, "row input"]
    outcomes: Float[np.ndarray, "row knot"]
    """In the network's units; NaN where there was none."""
    growth: Float[np.ndarray, " row"]
    """A year's mean, in logs, up to the last knot."""
    month: Int[np.ndarray, " row"]
    """The last of the origin's period, counted from January 1970."""
    weight: Float[np.ndarray, " row"]
    real: Bool[np.ndarray, " row"]
    """Whether it comes from a real market. Only those set the usual growth and calibrate the bands."""

    def select(self, rows: np.ndarray) -> PriorExamples:
        return PriorExamples(*(part[rows] for part in self))

    def known_before(self, year: int) -> PriorExamples:
        """With every outcome from this year on hidden, and without the rows that then have none."""
        outcomes = np.where(self.month[:, None] + KNOTS < 12 * (year - 1970), self.outcomes, np.nan)
        growth = np.where(np.isnan(outcomes[:, -1]), np.nan, self.growth)
        return self._replace(outcomes=outcomes, growth=growth).select(np.isfinite(outcomes).sum(1) > 0)


def draw_examples(
    source: Source, count: int, rng: np.random.Generator, plan: Augmentation, *, real: bool = True
) -> Iterator[PriorExamples]:
    """About `count` rows."""
    while count > 0:
        history = LogPanel(_altered(source(rng), rng, plan))
        seen = history.seen[:, 0]
        rows = Rows(*np.nonzero((seen & (seen.cumsum(1) >= history.per_year))[:, :-1]))
        size = min(len(np.unique(rows.origin)) * plan.rows_a_year // history.per_year, plan.most_rows)
        if len(chosen := rng.permutation(len(rows.origin))[:size]):
            yield _examples(history, rows.select(chosen), plan, real)
            count -= len(chosen)


def _examples(history: LogPanel, rows: Rows, plan: Augmentation, real: bool) -> PriorExamples:
    frequency, year, tuning = history.panel.frequency, history.per_year, ExKan.tuning
    window, length = history.window(rows, YEARS * year), ExKan.years * year
    adjusted = adjust(window.market, window.period, frequency, length, 1, tuning)
    season, prices = estimate_season(window.local.last(length), year, tuning.season), adjusted.series.values[:, 0]
    market = market_cycle(prices, window.market.seen[:, 0])
    region = region_cycle(market, prices, season.remove(window.local)[:, 0], window.local.seen[:, 0])

    horizon = frequency.periods_in(KNOTS[-1])
    future = (history.outcomes(rows, horizon) - Season(adjusted.season.profile + season.profile).ahead(horizon))[:, 0]
    outcomes = np.where(KNOTS % frequency.value, np.nan, future[:, KNOTS // frequency.value - 1])
    return PriorExamples(
        network_inputs(region, market, year == 4).astype(np.float32),
        ((outcomes - region.level[:, None]) / output_unit(region)).astype(np.float32),
        (outcomes[:, -1] - region.level) * 12 / KNOTS[-1],
        (window.period + 1) * frequency.value - 1,
        region.scale.clip(max=plan.heaviest_scale) * np.where(region.falling, plan.falling_weight, 1),
        np.full(len(outcomes), real),
    )


def _altered(panel: Panel, rng: np.random.Generator, plan: Augmentation) -> Panel:
    """No altered value depends on a later one."""
    rows = np.sort(rng.permutation(len(panel.regions))[: rng.choice(plan.market_sizes)])
    logs, frequency, start = np.log(panel.price[rows]), panel.frequency, panel.start
    if frequency is Frequency.QUARTERLY and rng.random() < plan.to_months:
        # A quarter's value is known only in its last month.
        held = np.pad(np.repeat(logs, 3, axis=1), ((0, 0), (2, 0)), constant_values=np.nan)[:, :-2]
        logs, frequency = _trailing_mean(_trailing_mean(held, 3), rng.choice([2, 2, 3, 5])), Frequency.MONTHLY
        logs += rng.normal(0, np.exp(rng.uniform(-8.2, -6.2)), logs.shape).cumsum(1)
    elif frequency is Frequency.MONTHLY and rng.random() < plan.to_quarters:
        skipped = (1 - start.month) % 3
        logs, frequency, start = _trailing_mean(logs, 3)[:, skipped + 2 :: 3], Frequency.QUARTERLY, panel.day(skipped)

    drift = rng.normal(0, plan.drift_deviation) * (rng.random() < plan.drift)
    logs = logs * rng.lognormal(0, plan.amplitude_deviation) + drift * np.arange(logs.shape[1]) / frequency.per_year
    if rng.random() < plan.noise:
        noise = _trailing_mean(rng.normal(size=logs.shape), rng.choice([1, 1, 3 // frequency.value]))
        logs += noise * np.exp(rng.uniform(*np.log(plan.noise_range))) * rng.lognormal(0, 0.4, (len(logs), 1))
    if rng.random() < plan.shortened:
        logs[:, : rng.integers(logs.shape[1] - 2 * frequency.per_year)] = np.nan
    return Panel(regions=tuple(map(str, rows)), start=start, price=np.exp(logs), frequency=frequency)


def _trailing_mean(values: Float[np.ndarray, "row period"], span: int) -> Float[np.ndarray, "row period"]:
    padded = np.pad(values, ((0, 0), (span - 1, 0)), constant_values=np.nan)
    return sliding_window_view(padded, span, axis=1).mean(-1)

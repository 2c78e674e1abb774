"""Peaks and troughs, dated with hindsight, and the downturns between them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.data.gaps import interpolated
from dwellcast.detection import robust
from dwellcast.detection.changes import seasonal_changes
from dwellcast.detection.settings import DetectionSettings
from dwellcast.exuberance.settings import BubbleSettings
from dwellcast.exuberance.statistic import Series

PEAK, TROUGH = 1, -1
_CHUNK = 16_384


class Cycles(NamedTuple):
    level: Series
    """Log prices without their season, averaged over three months. NaN outside a series' span."""
    turns: Int[np.ndarray, "series period"]
    """`PEAK`, `TROUGH` or zero. They alternate."""

    @classmethod
    def of(cls, price: Series, frequency: Frequency, settings: BubbleSettings) -> Cycles:
        quarter, seen = frequency.periods_in(3), np.isfinite(price)
        inside, level = robust.spanned(seen), np.nan_to_num(interpolated(np.log(price)))
        change = robust.changes(np.where(inside, level, np.nan))
        known, cap = np.isfinite(change), DetectionSettings().season_cap
        level -= seasonal_changes(np.nan_to_num(change), known, frequency.per_year, cap).cumsum(1)
        level = np.where(inside, robust.centred_mean(level, quarter, inside), np.nan)
        # The second difference of white noise has six times its variance.
        bend = robust.changes(robust.changes(level, quarter), quarter)
        noise = robust.spread(np.nan_to_num(bend), np.isfinite(bend))[:, 0] / np.sqrt(6)
        swing = np.maximum(settings.least_swing, settings.swing_deviations * noise)
        return cls(level, _turns(level, swing, frequency.periods_in(settings.least_phase_months)))

    def downturns(self) -> pl.DataFrame:
        """`row`, then `peak`, `trough` and `recovered` as columns of the panel, and `fall` in percent.

        A fall that goes on has no trough, and is measured to its lowest point so far. One that began before the data
        has no peak. `recovered` is when prices were first back at the peak's.
        """
        row, column = np.nonzero(self.turns)
        turns = pl.DataFrame({"row": row, "column": column, "turn": self.turns[row, column]})
        following = pl.col("column").shift(-1).over("row")
        peaks = turns.with_columns(trough=following).filter(turn=PEAK).select("row", peak="column", trough="trough")
        measured = [self._measured(part) for part in peaks.iter_slices(_CHUNK)] or [self._measured(peaks)]
        opening = turns.filter(pl.col("row").is_first_distinct(), turn=TROUGH).select("row", trough="column")
        return pl.concat([*measured, opening], how="diagonal").sort("row", pl.coalesce("peak", "trough"))

    def _measured(self, peaks: pl.DataFrame) -> pl.DataFrame:
        row, peak, periods = peaks["row"].to_numpy(), peaks["peak"].to_numpy(), np.arange(self.level.shape[1])
        trough = peaks["trough"].fill_null(len(periods)).to_numpy()[:, None]
        below = self.level[row] - self.level[row, peak, None]
        fall = np.fmin.reduce(np.where((periods > peak[:, None]) & (periods <= trough), below, 0), axis=1)
        back = (periods > trough) & (below >= 0)
        recovered = pl.when(pl.Series(back.any(1))).then(pl.Series(back.argmax(1)))
        return peaks.with_columns(fall=100 * np.expm1(fall), recovered=recovered)


def _turns(level: Series, swing: Float[np.ndarray, " series"], least_phase: int) -> Int[np.ndarray, "series period"]:
    """The highest point since a trough becomes a peak once prices are `swing` below it, `least_phase` periods later.

    Troughs are the same, upside down. A series' first swing sets its direction and dates no turn, since the turn
    may lie before the data.
    """
    turns, rows = np.zeros(level.shape, np.int8), np.arange(len(level))
    last_turn = np.zeros(len(level), np.int8)
    extreme = {turn: np.isfinite(level).argmax(1) for turn in (PEAK, TROUGH)}
    for period, now in enumerate(level.T):
        for turn in (PEAK, TROUGH):
            further = turn * (now - level[rows, extreme[turn]]) > 0
            extreme[turn][further] = period
            extreme[-turn][further & (last_turn == -turn)] = period
        for turn in (PEAK, TROUGH):
            at = extreme[turn]
            turned = (last_turn != turn) & (turn * (level[rows, at] - now) >= swing) & (period - at >= least_phase)
            dated = turned & (last_turn != 0)
            turns[dated, at[dated]] = turn
            extreme[-turn][turned & (extreme[-turn] < at)] = period
            last_turn[turned] = turn
    return turns

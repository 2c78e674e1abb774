"""A panel as models take it: in logs, as windows, with what followed each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from weakref import WeakValueDictionary

import numpy as np
from jaxtyping import Float

from dwellcast.data.gaps import carried_forward, interpolated
from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.windows.channels import Channels, MarketDefinition, Rows, ahead
from dwellcast.forecasting.windows.window import Drivers, Influence, Window, to_logs
from dwellcast.parallel import Answer, in_threads

TOO_SPARSE = "no region has a long enough run of prices to learn from. Use larger regions, or a longer span of dates."
_IN_USE: WeakValueDictionary[tuple[int, MarketDefinition], LogPanel] = WeakValueDictionary()


class LogPanel(Channels):
    """The targets' channels. `drivers` holds the covariates', and runs on through the panel's scenario."""

    def __init__(self, panel: Panel, definition: MarketDefinition = MarketDefinition()) -> None:
        per_year, first = panel.frequency.per_year, int(panel.frequency.number(panel.start))
        super().__init__(to_logs(panel.values.transpose(1, 0, 2)), per_year, first, definition, panel.coordinates)
        self.panel, self.definition, self.drivers = panel, definition, None
        if panel.covariates:
            planned = max((grid.shape[1] for grid in panel.scenario.values()), default=1)
            self._has_scenario = bool(panel.scenario)
            self._planned = planned + (self.length - 1 - self.edge.min()) * self._has_scenario
            values = np.full((len(panel.regions), len(panel.covariates), self.length + planned), np.nan)
            for place, (name, past) in enumerate(panel.covariates.items()):
                path = np.hstack([past, panel.scenario.get(name, past[:, :0])])
                values[:, place, : path.shape[1]] = path
            # Like a log for counts, yet defined for a rate of zero or less.
            self.drivers = Channels(np.arcsinh(values), per_year, first, definition)
            self._national = np.array([is_national(grid) for grid in panel.covariates.values()])

    @staticmethod
    def of(panel: Panel, definition: MarketDefinition = MarketDefinition()) -> LogPanel:
        """One that is shared for as long as any caller holds it, so that several models split the panel once."""
        if (history := _IN_USE.get(key := (id(panel), definition))) is None:
            history = _IN_USE[key] = LogPanel(panel, definition)
        return history

    def now(self) -> Rows:
        """Every region at the last period."""
        return Rows(np.arange(len(self.logs)), np.full(len(self.logs), self.length - 1))

    def examples(self, most: int, *, lookback: int, half_life: float = np.inf) -> tuple[Rows, np.ndarray]:
        """Past origins at which an established region was observed with `lookback` periods behind it, and weights.

        Weights halve every `half_life` years into the past. Where there are more than `most` origins, a fixed
        draw keeps about that many, and takes over as much of the weighting as it can.
        """
        present = self.seen & self.established[..., None]
        usable = (present & (np.arange(self.length) >= self.seen.argmax(-1)[..., None] + lookback - 1)).any(1)
        rows = Rows(*np.nonzero(usable[:, :-1]))
        if not len(rows.origin):
            raise DwellcastError(TOO_SPARSE)
        weight = 0.5 ** ((self.length - rows.origin) / (half_life * self.per_year))
        if len(weight) > most:
            weight *= most / weight.sum()
            # A row's draw stays the same as periods are added, so a month's news is not lost in a new sample's noise.
            kept = np.random.default_rng(0).random((self.length, len(self.logs)))[rows.origin, rows.region] < weight
            rows, weight = rows.select(kept), np.maximum(weight[kept], 1)
        return rows, weight / weight.mean()

    def window(self, rows: Rows, length: int) -> Window:
        window = super().window(rows, length)
        if self.drivers is None:
            return window
        past = self.drivers.window(rows, length)
        # Only a forecast from the edge may follow the scenario; covariates since that origin are then known too.
        at_end = (rows.origin >= self.edge.min())[:, None, None] & self._has_scenario
        market, local = (np.where(at_end, part, np.nan) for part in self.drivers.following(rows, self._planned))
        return window._replace(covariates=self._covariates(rows, length), drivers=Drivers(past, market, local))

    def driver_influence(self, rows: Rows, length: int) -> Influence | None:
        """A national series cannot move in one region alone."""
        if self.drivers is None:
            return None
        found = self.drivers.influence(rows, length)
        return found._replace(share=np.where(self._national[:, None], found.share > 0, found.share))

    def _covariates(self, rows: Rows, length: int) -> np.ndarray:
        values = np.stack([grid[rows.region] for grid in self.panel.covariates.values()], axis=1)
        values = np.where(np.arange(self.length) <= rows.origin[:, None, None], values, np.nan)
        filled = np.where(np.isnan(carried_forward(values)), np.nan, interpolated(values))
        return np.take_along_axis(filled, np.maximum(rows.origin[:, None, None] + np.arange(1 - length, 1), 0), -1)

    def each(self, function: Callable[[Window], Answer], rows: Rows, length: int) -> Iterator[Answer]:
        """A function of the rows' windows, which are cut a few at a time so that memory stays bounded."""
        return in_threads(lambda part: function(self.window(part, length)), rows.chunks())

    def apply(self, function: Callable[[Window], np.ndarray], rows: Rows, length: int) -> np.ndarray:
        """A function of windows, for every row."""
        return np.concatenate(list(self.each(function, rows, length)))

    def outcomes(self, rows: Rows, horizon: int) -> Float[np.ndarray, "row target horizon"]:
        """The logs that followed each origin. NaN where there was none, or the target was not seen at the origin."""
        future = ahead(self.logs, rows, horizon)
        usable = self.seen[rows.region, :, rows.origin] & self.established[rows.region]
        return np.where(usable[..., None], future, np.nan)

    def market_rows(self) -> Rows:
        """Every origin, for work on the market alone."""
        origin = np.arange(self.length)
        return Rows(origin, origin).of_market()

    def market_outcomes(self, horizon: int) -> Float[np.ndarray, "origin target horizon"]:
        """The market's logs after every origin; NaN where it was not observed."""
        return self.following(self.market_rows(), horizon)[0]


def is_national(grid: Float[np.ndarray, "region period"]) -> bool:
    """Whether every region has the same series."""
    return bool(np.array_equal(grid, np.broadcast_to(grid[:1], grid.shape), equal_nan=True))


def is_interest_rate(name: str, grid: Float[np.ndarray, "region period"]) -> bool:
    """Whether a covariate is a national rate of interest in percent, by its name and its values."""
    named = re.search(r"mortgage|interest|fedfunds|euribor|yield|^(bank|policy|base|cash)?\W?_?rates?$", name, re.I)
    return bool(named) and is_national(grid) and 0.3 < np.nanmax(grid, initial=0) < 100

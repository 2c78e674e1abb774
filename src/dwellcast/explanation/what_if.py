"""The forecast again, had recent prices or sales been different, or if interest rates change."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from dwellcast.data.gaps import carried_forward, last_seen
from dwellcast.data.panel import Panel
from dwellcast.data.screening import screened
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import FittedModel
from dwellcast.forecasting.windows.log_panel import is_interest_rate
from dwellcast.phrases import parse_change
from dwellcast.wording import counted, quoted

_SUBJECTS = {"sales|volumes?": "volume", "prices?": "price", "(?:mortgage |interest )?rates?": "rate"}
_EXAMPLES = '"sales 20% lower over the last three months" or "rates +1 point"'


@dataclass(frozen=True, kw_only=True)
class WhatIf:
    """The last `months` of `price` or `volume`, changed by a fraction; or the `rate` from now on, by points."""

    target: str
    change: float
    months: int = 3

    def __post_init__(self) -> None:
        least = -100 if self.target == "rate" else -1
        if self.target not in _SUBJECTS.values() or not least < self.change < 100 or self.months < 1:
            raise DwellcastError("a what-if changes price or volume, by more than -100%, over at least one month.")

    @classmethod
    def parse(cls, text: str) -> WhatIf:
        """From "sales 20% lower over the last three months", "prices up 5%", "volume=-20%" or "rates +1 point"."""
        found = parse_change(text, _SUBJECTS)
        if found is None or found.points != (found.subject == "rate") or (found.points and found.months):
            raise DwellcastError(f"cannot follow {quoted(text)}. Write it like {_EXAMPLES}.")
        return cls(target=found.subject, change=found.size, months=3 if found.months is None else found.months)

    def __str__(self) -> str:
        way = "lower" if self.change < 0 else "higher"
        if self.target == "rate":
            return f"rates {abs(self.change):g} point{'' if abs(self.change) == 1 else 's'} {way} from now on"
        what, span = "prices" if self.target == "price" else "sales", counted(self.months, "month").removeprefix("1 ")
        return f"{what} {100 * abs(self.change):g}% {way} over the last {span}"

    def periods(self, panel: Panel, rows: np.ndarray) -> str:
        """The periods that are changed, in words. Each region's end at its own last observation."""
        if self.target == "rate":
            return f"from {panel.label(panel.length)}"
        changed = self._changed(panel, rows) & np.isfinite(getattr(panel, self.target)[rows])
        spans, counts = np.unique(changed[changed.any(1)], axis=0, return_counts=True)
        usual = " to ".join(dict.fromkeys(map(panel.label, np.flatnonzero(spans[counts.argmax()])[[0, -1]])))
        others = counts.sum() - counts.max()
        return usual + (f"; other periods in {counted(others, 'region')} whose figures differ" if others else "")

    def compare(self, fitted: FittedModel, panel: Panel, rows: np.ndarray) -> pl.DataFrame:
        """The regions at `rows` are changed together, and forecast by the same fitted model before and after."""
        panel = screened(panel)
        supposed = self._with_rate(fitted, panel) if self.target == "rate" else self._with_past(fitted, panel, rows)
        before, after = (fitted.forecast(known).select(rows).to_polars() for known in (panel, supposed))
        columns = [
            column
            for target in fitted.targets
            for column in (
                before[target],
                after[target].alias(f"{target}_what_if"),
                (after[target] / before[target] - 1).fill_nan(None).alias(f"{target}_change"),
            )
        ]
        return before.select(pl.selectors.by_name("region", "name", "period", "horizon", require_all=False), *columns)

    def _changed(self, panel: Panel, rows: np.ndarray) -> np.ndarray:
        last = last_seen(np.isfinite(getattr(panel, self.target)[rows]))[:, -1:]
        return np.arange(panel.length) > last - panel.frequency.periods_in(self.months)

    def _with_past(self, fitted: FittedModel, panel: Panel, rows: np.ndarray) -> Panel:
        values = getattr(panel, self.target)
        if self.target not in fitted.targets or np.isnan(values[rows]).all():
            raise DwellcastError(f'there are no {self.target} figures here for "{self}" to change.')
        values = values.copy()
        values[rows] *= np.where(self._changed(panel, rows), 1 + self.change, 1)
        return replace(panel, **{self.target: values})

    def _with_rate(self, fitted: FittedModel, panel: Panel) -> Panel:
        rates = [name for name in fitted.predictor.followed if is_interest_rate(name, panel.covariates[name])]
        if not rates:
            raise DwellcastError(
                f'"{self}" needs the ex-kan model and a national interest rate in percent. Add one with --with FILE, '
                'in a column named like "mortgage rate".'
            )
        scenario = dict(panel.scenario)
        for name in rates:
            planned = scenario.get(name, np.full((len(panel.regions), 1), np.nan))
            path = carried_forward(np.hstack([panel.covariates[name], planned]))[:, panel.length :]
            scenario[name] = path + self.change
        return replace(panel, scenario=scenario)

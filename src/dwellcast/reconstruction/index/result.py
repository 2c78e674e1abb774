"""An index as it is published: a panel with standard errors, its revisions and a comparison of methods."""

from __future__ import annotations

import re
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Grid, Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reconstruction.index import comparison
from dwellcast.reconstruction.index.regional import describe, first_releases, measure, omissions, trait_names
from dwellcast.reconstruction.index.survey import DEFAULT, METHODS, Base, Survey
from dwellcast.wording import counted, in_prose, quoted, signed


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Index(Panel):
    standard_error: Grid | None = None
    """Of the log price against its base: 0.01 is 1%."""
    method: str = DEFAULT
    base: str | None = None
    """The year, quarter or month that averages 100."""
    sales: Sales | None = None
    wild: int = 0
    """The sales that were set aside."""

    @classmethod
    def of(
        cls,
        sales: Sales,
        *,
        method: str = DEFAULT,
        base: int | str | None = None,
        frequency: Frequency | None = None,
        as_of: bool = False,
    ) -> Index:
        if method not in METHODS:
            raise DwellcastError(f"the regional index has no method {method!r}. Choose from {', '.join(METHODS)}.")
        if as_of and base is not None:
            raise DwellcastError("a base would bring later sales into earlier periods. Leave out --base or --as-of.")
        if frequency and frequency.value < sales.frequency.value:
            raise DwellcastError("these sales are dated by quarter, so they cannot give a monthly index.")
        if method == "hedonic" and not (sales.traits or trait_names(sales)):
            raise DwellcastError("a hedonic index needs traits, such as area or kind, and these sales have none.")
        survey = Survey(replace(sales, frequency=frequency) if frequency else sales)
        panel = survey.medians
        if as_of:
            found = first_releases(survey, method, errors=True)
        else:
            found = measure(survey, method, base=None if base is None else _periods_of(str(base), panel), errors=True)
        if np.isnan(found.price).all():
            why = "no home sold in two periods" if method == "repeat-sales" else "too few homes sold"
            raise DwellcastError(f"there is no {method} index{f' on {base}' if base else ''}: {why}.")
        own: dict[str, Any] = {"price": found.price, "currency": panel.currency if base is None else f"{base} = 100"}
        return cls(
            **{field.name: getattr(panel, field.name) for field in fields(panel)} | own,
            standard_error=found.error,
            method=method,
            base=None if base is None else str(base),
            sales=survey.sales,
            wild=found.wild,
        )

    def lines(self) -> list[str]:
        """How the index was measured, what was left out, and how far it moved."""
        if self.sales is None:
            return []
        if self.method == DEFAULT:
            lines = [describe(self.sales, base=self.base)]
        else:
            what = {
                "median": "medians, which move with the mix of homes sold",
                "repeat-sales": "a repeat-sales index with Case-Shiller weights, which counts ageing as a fall",
                "hedonic": f"a hedonic index that allows for {in_prose(trait_names(self.sales) or ['locality'])}",
            }[self.method]
            first = f"Prices are {what}" + (f", with {self.base} at 100" if self.base else "")
            lines = ["; ".join([first, *omissions(Survey(self.sales))]) + "."]
        if self.wild:
            lines.append(f"Set aside {counted(self.wild, 'sale')} at prices far from those of like homes.")
        return lines + self._growth()

    def _growth(self) -> list[str]:
        """Over the complete periods, for the regions that are priced at both ends."""
        counted_in = np.zeros(self.length, bool) if self.volume is None else ~np.isnan(self.volume).all(axis=0)
        periods = np.flatnonzero(counted_in & ~np.isnan(self.price).all(axis=0))
        if len(periods) < 2 or self.volume is None:
            return []
        first, last = periods[[0, -1]]
        change, weight = np.log(self.price[:, last] / self.price[:, first]), np.nansum(self.volume, axis=1)
        if not (known := ~np.isnan(change) & (weight > 0)).any():
            return []
        moved = signed(float(np.expm1(np.average(change[known], weights=weight[known]))))
        over = f", over {known.sum():,} regions weighted by their sales" if len(known) > 1 else ""
        return [f"From {self.label(first)} to {self.label(last)} the index changed by {moved}{over}."]

    def to_polars(self) -> pl.DataFrame:
        """The panel's table, with `standard_error`."""
        if self.standard_error is None:
            return super().to_polars()
        return super().to_polars().with_columns(standard_error=pl.Series(self.standard_error.ravel(), nan_to_null=True))

    def revisions(self) -> pl.DataFrame:
        """`region, period, first, second, latest, revision` for the twelve periods before the last, on this base."""
        table, amounts = comparison.revisions(self._survey(), self.method), pl.col("first", "second", "latest")
        if self.base is None:
            return table
        now = table.join(self.to_polars(), on=["region", "period"], how="left", maintain_order="left")["price"]
        return table.with_columns(amounts * now / table["latest"])

    def comparison(self) -> pl.DataFrame:
        """Each method's `held_out_error`, `volatility` and `revision` on these sales, in percent."""
        return comparison.comparison(self._survey())

    def _survey(self) -> Survey:
        if self.sales is None:
            raise DwellcastError("this index was not made from sales. Use dwellcast.reconstruct(by='region').")
        return Survey(self.sales)

    def _grids_at(self, index: Any) -> dict[str, Any]:
        error = None if self.standard_error is None else self.standard_error[index]
        return super()._grids_at(index) | {"standard_error": error}


def _periods_of(base: str, panel: Panel) -> Base:
    """Marks the panel's periods that lie in a year, a quarter or a month."""
    found = re.fullmatch(r"(\d{4})(?:[- ]?Q([1-4])|-(0?[1-9]|1[0-2]))?", base.strip(), re.IGNORECASE)
    if not found or (found[3] and panel.frequency is Frequency.QUARTERLY):
        month = "" if panel.frequency is Frequency.QUARTERLY else " or 2020-01"
        raise DwellcastError(f"cannot base the index on {quoted(base)}. Give a period such as 2020 or 2020-Q1{month}.")
    length, turn = (3, int(found[2])) if found[2] else (1, int(found[3])) if found[3] else (12, 1)
    months = Frequency.MONTHLY.number(panel.periods) - 12 * (int(found[1]) - 1970)
    marks = months // length == turn - 1
    if marks.sum() * panel.frequency.value < length:
        span = f"{panel.label(0)} to {panel.label(panel.length - 1)}"
        raise DwellcastError(f"the sales run from {span}, and do not cover all of {base}. Choose a base within them.")
    return marks

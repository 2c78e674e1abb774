"""Homes' values, with their reasons."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import polars.selectors as cs

from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reconstruction.history import unit_key
from dwellcast.reconstruction.model.state_space import BANDS
from dwellcast.result import Result
from dwellcast.valuation.completion import UNLIKE
from dwellcast.valuation.model import LEAST_SALES, Appraisal, ValuationModel, Valuer
from dwellcast.valuation.track_record import held_out, track_record
from dwellcast.wording import counted, in_prose, money

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

PARTS = {"from_place": "Place", "from_size": "Size", "from_traits": "Other traits", "from_history": "Its own sales"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Valuation(Result):
    sales: Sales
    """Those that were known on the day."""
    valuer: Valuer
    given: pl.DataFrame
    """The homes as the user gave them."""
    day: date
    appraisal: Appraisal
    by_forecast: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def model(self) -> ValuationModel:
        """What `save_model` takes."""
        return self.valuer.model

    @cached_property
    def figures(self) -> pl.DataFrame:
        """`to_polars` without the homes' own columns. The value is `typical` times one plus each `from_` part."""
        found, market = self.appraisal, self.valuer.market
        estimates, value = found.estimates, found.value[:, 0]
        levels = market.on(market.level, np.array([self.day], "datetime64[D]").astype(float))[:, 0]
        size = found.homes.effects[[trait.name == "area" for trait in self.model.index.hedonic.traits]].sum(axis=0)
        place = levels[market.rows(found.homes.table)] - levels[-1] + estimates.place + estimates.later_mean[:, 0]
        parts = place, size, value - levels[-1] - place - size - estimates.history, estimates.history
        edges = {name.replace("price", "value"): edge for name, edge in zip(BANDS, found.edges[..., 0], strict=True)}
        return pl.DataFrame({name: np.exp(each) for name, each in {"value": value, **edges}.items()}).with_columns(
            valued_on=self.day,
            typical=float(np.exp(levels[-1])),
            **dict(zip(PARTS, np.expm1(parts), strict=True)),
            note=found.caveats.notes(),
        )

    def to_polars(self) -> pl.DataFrame:
        """Each home's own columns, then its value, its bands, the parts of the value and a `note`."""
        return _beside(self.given, self.figures)

    @cached_property
    def names(self) -> pl.Series:
        """What to call each home: its unit or building, or else its place in the list."""
        table = self.appraisal.homes.table
        numbered = pl.format("Home {}", pl.int_range(1, pl.len() + 1))
        return table.select(pl.coalesce(unit_key(table), numbered)).to_series()

    def comparables(self) -> pl.DataFrame:
        """For each `home`, counted from 1, the five sales that tell most about it.

        `price_today` is the price moved by the index, and aged, to the day of the valuation. `adjusted` also allows for
        the differences in traits and region. `weight` is the sale's in the home's local effects.
        """
        return self._comparables

    @cached_property
    def _comparables(self) -> pl.DataFrame:
        found, market, evidence = self.appraisal, self.valuer.market, self.valuer.evidence
        home, rank = np.nonzero(found.estimates.comparables >= 0)
        rows, hedonic = found.estimates.comparables[home, rank], self.model.index.hedonic
        sold, residual = evidence.sales.table[rows].drop("_weight", "_wild", "_draw"), evidence.residual[rows]
        levels = market.on(market.level, np.array([self.day], "datetime64[D]").astype(float))[:, 0]

        def today(table: pl.DataFrame) -> np.ndarray:
            return levels[market.rows(table)] + hedonic.predict(table.with_columns(date=self.day))

        labels = pl.DataFrame({"home": home + 1, "name": self.names.gather(home), "rank": rank + 1})
        if "id" in self.given:
            labels.insert_column(1, self.given["id"].gather(home))
        figures = sold.select(
            "date",
            "price",
            price_today=np.exp(today(sold) + residual),
            adjusted=np.exp(today(found.homes.table)[home] + residual),
            weight=found.estimates.weights[home, rank],
        )
        first = pl.concat([labels, figures], how="horizontal")
        return _beside(sold.drop("date", "price"), first).select(*first.columns, pl.exclude(first.columns))

    def comparables_of(self, row: int) -> pl.DataFrame:
        """One home's, for reading: each `sale` is named once, and columns that say nothing are left out."""
        found = self._comparables.filter(home=row + 1).drop("home", "name", "id", strict=False)
        name = next((key for key in ("unit", "building") if key in found and not found[key].has_nulls()), None)
        if name:
            found = found.select("rank", pl.col(name).alias("sale"), pl.exclude("rank", "sale", name, "building"))
        same_region = set(found["region"]) == {self.appraisal.homes.table["region"][row]}
        return stated(found.drop(["region"] * same_region))

    def track_record(self) -> pl.DataFrame:
        """How values made at the start of each of the last four quarters compare with the prices then paid."""
        if self.held_out.is_empty():
            raise DwellcastError(
                f"there is no track record: it needs {LEAST_SALES} sales from before the last three months."
            )
        return track_record(self.held_out)

    @cached_property
    def held_out(self) -> pl.DataFrame:
        """The sales behind the track record, each with its value. Finding them fits the model four more times."""
        return held_out(self.sales, self.valuer.market)

    def lines(self) -> list[str]:
        """What was valued, from what, and what to beware of."""
        figures, market, currency = self.figures, self.valuer.market, self.sales.currency
        basis = f"{counted(len(market.sales), 'sale')} up to {market.last_day}"
        later = " and the forecast of the index" if self.by_forecast else " and the index's trend"
        later *= self.day > market.last_day
        lines = [f"Valued {counted(len(figures), 'home')} as of {self.day}, from {basis}{later}."]
        layout = self.model.layout
        used = [*(trait.name for trait in self.model.index.hedonic.traits), *layout.places[1:], "region"]
        lines.append(f"The value rests on {in_prose([*dict.fromkeys(used), *['coordinates'] * bool(layout.centre)])}.")
        if len(figures) == 1:
            lines.append(self.sentence(0))
        else:
            reach = (figures["value_hi80"] / figures["value_lo80"]).sqrt().to_numpy() - 1
            middle = money(float(np.median(figures["value"])), currency)
            lines.append(f"The median value is {middle}, and the median 80% band is {np.median(reach):.0%} either way.")
        if wild := market.sales["_wild"].sum():
            lines.append(f"Set aside {counted(int(wild), 'sale')} at prices far from those of like homes.")
        notes = figures["note"].drop_nulls()
        if len(figures) == 1:
            lines += [f"Note: {note}." for note in notes]
        elif len(notes):
            unlike = notes.str.contains(UNLIKE, literal=True).sum()
            lines.append(f"Homes with a note: {len(notes):,}, with {unlike:,} {UNLIKE}.")
        return lines + [f"Note: {warning}" for warning in self.warnings]

    def sentence(self, row: int) -> str:
        """One home's value and bands."""
        amounts = {name: money(self.figures[name][row], self.sales.currency) for name in self.figures.columns[:5]}
        return (
            "It is worth about {value}. A sale has an 80% chance of fetching {value_lo80} to {value_hi80}, "
            "and a 95% chance of {value_lo95} to {value_hi95}."
        ).format(**amounts)

    def parts_chart(self, row: int) -> Figure:
        from dwellcast.charts.valuation import parts_chart

        figures = self.figures.row(row, named=True)
        parts = {label: figures[name] for name, label in PARTS.items() if round(figures[name], 4)}
        return parts_chart(figures["typical"], parts, self.sales.currency)

    def plot(self, home: int = 1) -> Figure:
        """How the value of a home, counted from 1, is built up from that of a typical one."""
        from dwellcast.charts.style import titled

        if not 1 <= home <= len(self.given):
            raise DwellcastError(f"there is no home {home} to plot. Choose from 1 to {len(self.given):,}.")
        return titled(self.parts_chart(home - 1), self.names[home - 1])

    def __repr__(self) -> str:
        return f"Valuation({counted(len(self.given), 'home')}, as of {self.day})"


def stated(table: pl.DataFrame) -> pl.DataFrame:
    """For reading: no empty columns, and traits as text, so that years have no comma and latitudes keep digits."""
    traits = cs.float() - cs.by_name("price", "price_today", "adjusted", "weight", require_all=False)
    table = table.with_columns(traits.round(5).cast(pl.String).str.strip_suffix(".0"))
    return table.select(column for column in table if column.count())


def _beside(own: pl.DataFrame, ours: pl.DataFrame) -> pl.DataFrame:
    """A column of the user's that has one of our names gets `_given` after it."""
    for name in sorted(set(own.columns) & set(ours.columns)):
        renamed = name
        while renamed in own or renamed in ours:
            renamed += "_given"
        own = own.rename({name: renamed})
    return own.hstack(ours)

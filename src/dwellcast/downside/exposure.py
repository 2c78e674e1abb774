"""A book's exposure to prices: today, at the end of the paths, and under a stress."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Float
from scipy.special import ndtri

from dwellcast.data.panel import Panel
from dwellcast.downside.past import Logs
from dwellcast.downside.paths import Paths, Rows
from dwellcast.downside.revaluation import Revalued, revalued
from dwellcast.downside.settings import HomeSettings
from dwellcast.downside.shortfall import Loans, shortfall
from dwellcast.downside.stress import Stress
from dwellcast.errors import DwellcastError
from dwellcast.reading.surroundings.book import Book
from dwellcast.result import Result, check_choice
from dwellcast.wording import counted, in_prose, money, signed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

CAVEAT = "This is exposure to prices, and no model of default: a shortfall is lost only if the loan is not repaid."
MOST_DRAWS = 60_000_000
"""The book's regions times the paths."""


class Outlook(NamedTuple):
    """The book on one date."""

    column: int
    """The date, as a column of the panel."""
    chance: Float[np.ndarray, " home"]
    mean: Float[np.ndarray, " home"]
    median_change: Float[np.ndarray, " region"]
    """In logs."""
    total: Float[np.ndarray, " path"]
    tail: Float[np.ndarray, " region"]
    """Each region's mean shortfall in the twentieth of the paths where the book's is largest."""
    value: Float[np.ndarray, " path"]
    """Of all the homes, by the indices."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Exposure(Result):
    """A shortfall is the balance less the home's value, where that is above zero. Balances stay as they are today."""

    name: str
    headings: Mapping[str, str]
    """The column that was read for each role."""
    panel: Panel
    book: Revalued
    rows: Rows
    """The panel's rows that have homes."""
    region: Rows
    """Each home's place among them."""
    spread: Float[np.ndarray, " home"]
    outlooks: Mapping[str, Outlook]
    """`today`, `end` and, with a stress, `stress`."""

    @property
    def has_loans(self) -> bool:
        """If not, each shortfall is against the purchase price."""
        return "balance" in self.headings

    @property
    def left_out(self) -> pl.DataFrame:
        """`row` and `problem` for every row of the book that is in no figure."""
        return self.book.left_out.select("row", "problem")

    def to_polars(self) -> pl.DataFrame:
        """A row for each home that was valued: the book's own columns, and then the figures."""
        homes, reach = self.book.homes, np.exp(ndtri(0.9) * self.spread)
        value, debt = homes["value"], homes["debt"]
        columns = {"row": homes["row"], "matched_region": pl.Series(self.panel.regions).gather(homes["place"])}
        columns |= {"value_today": value, "value_lo80": value / reach, "value_hi80": value * reach}
        for name, outlook in self.outlooks.items():
            columns[f"value_{name}"] = value * np.exp(outlook.median_change)[self.region]
            if self.has_loans:
                columns[f"loan_to_value_{name}"] = debt / columns[f"value_{name}"]
            columns[f"chance_{self._event}_{name}"] = pl.Series(outlook.chance).set(debt.is_null(), None)
            columns[f"shortfall_mean_{name}"] = pl.Series(outlook.mean).set(debt.is_null(), None)
        columns["note"] = homes["note"]
        given = self.book.given
        for name in given.columns:
            free = name
            while free.lower() in columns or (free != name and free in given):
                free += " (given)"
            given = given.rename({name: free})
        return given.hstack(pl.DataFrame(columns))

    def summary(self) -> pl.DataFrame:
        """The whole book: a row for today, for the end of the paths, and for a stress at the market's lowest."""
        debt = self.book.homes["debt"]
        return pl.DataFrame(
            {
                "case": name,
                "period": self.panel.day(each.column),
                "value_median": np.median(each.value),
                "value_1_in_20": np.quantile(each.value, 0.05),
                f"share_{self._event}": each.chance.sum() / max(int((debt > 0).sum()), 1),
                "shortfall_mean": each.mean.sum(),
                **{f"shortfall_p{level}": np.percentile(each.total, level) for level in (10, 50, 90, 95, 99)},
            }
            for name, each in self.outlooks.items()
        )

    def regions(self) -> pl.DataFrame:
        """A row for each region with homes, by `tail_share_end`: its part in the book's worst twentieth of paths."""

        def summed(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(self.region, values)

        homes = self.book.homes
        columns = {"homes": summed(None), "value_today": summed(homes["value"].to_numpy())}
        columns["balance" if self.has_loans else "paid"] = summed(homes["debt"].fill_null(0).to_numpy())
        for name, each in self.outlooks.items():
            columns[f"shortfall_mean_{name}"] = summed(each.mean)
            if name != "today":
                columns[f"tail_share_{name}"] = each.tail / max(each.tail.sum(), 1e-300)
        table = pl.DataFrame(self.panel.region_columns(self.rows) | columns)
        return table.sort("tail_share_end", descending=True, maintain_order=True)

    def lines(self) -> list[str]:
        homes, left_out = self.book.homes, self.book.left_out
        value, debt = float(homes["value"].sum()), float(homes["debt"].sum())
        read = ", ".join(f"{role}={heading}" for role, heading in self.headings.items())
        lines = [f"{self.name}: {len(homes):,} of {counted(len(homes) + len(left_out), 'row')} valued, from {read}."]
        if len(left_out):
            kinds = "; ".join(f"{kind} ({count:,})" for kind, count in Counter(left_out["kind"]).most_common())
            lines.append(f"Left out of every figure: {kinds}.")
        if noted := homes["note"].count():
            lines.append(f"Revalued in part by the whole market, for want of their region's prices: {noted:,}.")
        worth = f"The homes are worth {_amount(value)} in {self.panel.label(self.panel.length - 1)}"
        if self.has_loans:
            secured = float(homes.filter(pl.col("debt") > 0)["value"].sum())
            unknown = f" No balance is given for {blank:,}." if (blank := homes["debt"].null_count()) else ""
            ratio = f", a loan-to-value of {debt / secured:.0%}" if secured else ""
            lines.append(f"{worth}, against balances of {_amount(debt)}{ratio}.{unknown}")
        else:
            lines.append(
                f"{worth}, {signed(value / debt - 1)} on what was paid. No column of balances was found, so shortfalls "
                "are against the purchase price; --book-columns balance=NAME names one."
            )
        below = "in negative equity" if self.has_loans else "worth less than was paid"
        for row in self.summary().iter_rows(named=True):
            date = self.panel.frequency.label(row["period"])
            when = {"today": "Today", "end": f"In {date}", "stress": f"Under the stress, in {date}"}[row["case"]]
            mean, p95, p99 = (_amount(row[f"shortfall_{name}"]) for name in ("mean", "p95", "p99"))
            tail = "" if row["case"] == "today" else f", {p95} at the 95th percentile and {p99} at the 99th"
            lines.append(
                f"{when}, {row[f'share_{self._event}']:.1%} are expected to be {below}. "
                f"The shortfall is {mean} on average{tail}."
            )
        top = self.regions().filter(pl.col("tail_share_end") > 0).head(3)
        if len(self.rows) > 1 and len(top):
            names = top["name" if "name" in top else "region"]
            parts = [f"{name} ({share:.0%})" for name, share in zip(names, top["tail_share_end"], strict=True)]
            end = self.panel.label(self.outlooks["end"].column)
            lines.append(f"In the worst twentieth of paths to {end}, the largest parts are from {in_prose(parts)}.")
        return [*lines, CAVEAT]

    def plot(self, case: str = "end") -> Figure:
        """The distribution of the book's shortfall at the `end` of the paths, `today`, or under the `stress`."""
        from dwellcast.charts.downside import shortfall_chart
        from dwellcast.charts.style import titled

        check_choice("case", case, list(self.outlooks))
        outlook = self.outlooks[case]
        title = f"The book's shortfall in {self.panel.label(outlook.column)}" + ", under the stress" * (
            case == "stress"
        )
        return titled(shortfall_chart(outlook.total), title)

    @property
    def _event(self) -> str:
        return "negative_equity" if self.has_loans else "below_purchase"

    def __repr__(self) -> str:
        return f"Exposure({counted(len(self.book.homes), 'home')} in {counted(len(self.rows), 'region')})"


def exposure(book: Book, paths: Paths, past: Logs, stress: Stress | None, settings: HomeSettings) -> Exposure:
    panel, found = paths.forecast.panel, revalued(book, paths, past)
    rows, region = np.unique(found.homes["place"].to_numpy(), return_inverse=True)
    if len(rows) * paths.count > MOST_DRAWS:
        raise DwellcastError(f"a book in {len(rows):,} regions can take {MOST_DRAWS // len(rows):,} paths at most.")
    value, debt, years = (found.homes[name].fill_null(0).to_numpy() for name in ("value", "debt", "years"))

    def outlook(ahead: int, changes: np.ndarray) -> Outlook:
        spread = settings.spread(years + ahead / panel.frequency.per_year)
        short = shortfall(Loans(region, value, debt, spread), changes, paths.own_generator(ahead))
        worst = np.argsort(short.total)[-(paths.count // 20) :]
        return Outlook(
            column=panel.length - 1 + ahead,
            chance=short.chance,
            mean=short.mean,
            median_change=np.median(changes, axis=1).astype(float),
            total=short.total,
            tail=short.by_region[:, worst].mean(1),
            value=np.bincount(region, value) @ np.exp(changes, dtype=float),
        )

    def gathered(draw: Callable[[Rows], np.ndarray]) -> np.ndarray:
        return np.concatenate(list(paths.each(lambda part: draw(part).astype(np.float32), rows)))

    outlooks = {
        "today": outlook(0, np.zeros((len(rows), paths.count), np.float32)),
        "end": outlook(paths.forecast.horizon, gathered(lambda part: paths.changes(part)[:, -1])),
    }
    if stress:
        outlooks["stress"] = outlook(stress.worst + 1, gathered(lambda part: stress.draws(paths, part)))
    return Exposure(
        name=book.side.name,
        headings={role: name for role, name in {"region": book.heading, **book.side.headings}.items() if name},
        panel=panel,
        book=found,
        rows=rows,
        region=region,
        spread=settings.spread(years),
        outlooks=outlooks,
    )


def _amount(amount: float) -> str:
    """With no symbol, since the book's unit may not be the data's."""
    return money(round(amount), None)

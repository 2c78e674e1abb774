"""Homes as users describe them: gaps are filled from like homes, and what is unlike anything sold is noted."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from jaxtyping import Bool, Float

from dwellcast.data.geography import on_sphere
from dwellcast.reconstruction.traits import Kind, Number
from dwellcast.valuation.evidence import Evidence
from dwellcast.valuation.market import Market
from dwellcast.valuation.points import Layout, home_key

Marks = Bool[np.ndarray, " home"]
UNLIKE = "unlike anything sold"
_MARGIN = 0.05
"""How far a number may lie beyond the range of the sales', as a share of that range."""


@dataclass(eq=False)
class Caveats:
    """What is uncertain about each home beyond what its neighbours show."""

    added: Float[np.ndarray, " home"]
    """Variance, in squared log price."""
    factor: Float[np.ndarray, " home"]
    """On the rest of the variance."""
    marks: dict[str, Marks] = field(default_factory=dict)

    def note(self, text: str, marks: Marks, *, share: float = 0, variance: float | np.ndarray = 0) -> None:
        self.marks[text] = self.marks.get(text, False) | marks
        self.factor += marks * share
        self.added += np.where(marks, variance, 0)

    def notes(self) -> pl.Series:
        """Null for a home with none."""
        texts = [pl.when(pl.lit(pl.Series(marks))).then(pl.lit(text)) for text, marks in self.marks.items()]
        joined = pl.select(note=pl.concat_str(texts, separator="; ", ignore_nulls=True))["note"]
        return joined.replace("", None)


def completed(homes: pl.DataFrame, market: Market, evidence: Evidence, layout: Layout) -> tuple[pl.DataFrame, Caveats]:
    """The homes with every column of the sales but the price. `homes` has the `date` to value them on."""
    sold, settings = evidence.sales.table, evidence.settings
    kept = sold.drop("price", "_weight", "_wild", "_draw").schema
    homes = homes.select((pl.col(name) if name in homes else pl.lit(None)).alias(name) for name in kept)
    homes = homes.cast({name: pl.Float64 if kind.is_numeric() else kind for name, kind in kept.items()}).fill_nan(None)
    caveats = Caveats(np.zeros(len(homes)), np.ones(len(homes)))
    homes = _located(homes, market, evidence, layout, caveats)

    for trait, coefficients in zip(market.model.hedonic.traits, market.model.hedonic.coefficients, strict=True):
        values, given = trait.values(homes), homes[trait.name].is_not_null().to_numpy()
        if isinstance(trait, Kind):
            text, variance = f"{UNLIKE}: no sale has this {trait.name}", float(np.var(coefficients[:-1]))
            caveats.note(text, given & np.isnan(values), share=settings.unlike_variance, variance=variance)
        elif trait.scale != "age":
            _note_beyond_range(trait, values, coefficients, evidence, caveats)
        homes = homes.with_columns(pl.when(pl.Series(~np.isnan(values))).then(trait.name))
    for name in (name for name in layout.places[1:] if name != "building"):
        strange = homes[name].is_in(sold[name].unique().implode()).not_().fill_null(False)
        caveats.note(f"no sale has this {name}", strange.to_numpy())
    homes = _filled(homes, market, evidence, layout, caveats)

    wild, key = market.sales.filter("_wild"), pl.struct("region", home=home_key(sold))
    aside = key.is_in(wild.select(key).to_series().implode()) & home_key(sold).is_not_null()
    caveats.note("a sale of it was set aside as far from like homes", homes.select(aside).to_series().to_numpy())
    return homes, caveats


def _located(homes: pl.DataFrame, market: Market, evidence: Evidence, layout: Layout, caveats: Caveats) -> pl.DataFrame:
    """A home in no known region takes the one that its unit, building or locality is in, or its nearest sale's."""
    sold, settings, regions = evidence.sales.table, evidence.settings, list(market.panel.regions)
    strange = (~homes["region"].is_in(regions)).fill_null(False).to_numpy()
    homes = homes.with_columns(pl.when(pl.col("region").is_in(regions)).then("region"))
    for name in (name for name in ("unit", *layout.places[1:]) if name in homes and homes["region"].has_nulls()):
        sure = sold.select(name, _region="region").drop_nulls().unique().unique(name, keep="none")
        homes = homes.join(sure, on=name, how="left", maintain_order="left")
        homes = homes.with_columns(pl.col("region").fill_null(pl.col("_region"))).drop("_region")
    if layout.centre:
        placed = (homes["lat"] + homes["lon"]).is_not_null().to_numpy()
        kilometres, nearest = evidence.nearest(layout.position(homes, first=0))
        # The plane of positions has a far side.
        beyond_horizon = on_sphere(homes.select("lat", "lon").to_numpy()) @ on_sphere(np.array([layout.centre]))[0] < 0
        far = placed & ((kilometres > settings.far_kilometres) | beyond_horizon)
        text = f"{UNLIKE}: no sale lies within {settings.far_kilometres:g} km"
        caveats.note(text, far, share=settings.unlike_variance, variance=market.between_regions)
        guess = pl.when(pl.Series(placed & ~far)).then(sold["region"].gather(nearest))
        homes = homes.with_columns(pl.col("region").fill_null(guess))
    lost = homes["region"].is_null().to_numpy()
    if len(regions) == 1:
        homes, lost = homes.with_columns(pl.col("region").fill_null(regions[0])), lost & strange
    caveats.note(f"{UNLIKE}: no sale is in this region", lost & strange, share=settings.unlike_variance)
    caveats.note("region unknown", lost & ~strange, share=settings.guess_variance)
    caveats.added += lost * market.between_regions
    return homes


def _note_beyond_range(
    trait: Number, values: np.ndarray, coefficients: np.ndarray, evidence: Evidence, caveats: Caveats
) -> None:
    sold = trait.values(evidence.sales.table)
    if np.isnan(sold).all():
        return
    low, high = np.nanmin(sold), np.nanmax(sold)
    beyond = np.nan_to_num(np.abs(values - values.clip(low, high))) / max(high - low, 1e-9)
    variance = np.minimum(beyond * np.ptp(coefficients[:-1]) / 2, 1) ** 2
    text = f"{UNLIKE}: {trait.name} is beyond the range of the sales"
    caveats.note(text, beyond > _MARGIN, share=evidence.settings.unlike_variance, variance=variance)


def _filled(homes: pl.DataFrame, market: Market, evidence: Evidence, layout: Layout, caveats: Caveats) -> pl.DataFrame:
    """Each gap from the finest place that has sales: the home's own last, or else the usual among the place's.

    Where most of those sales have the same gap, it stays. A place is filled only from a finer one.
    """
    sales, traits = evidence.sales, market.model.hedonic.traits
    placing = [*layout.places[1:], *(["lat", "lon"] if layout.centre else [])]
    for name in dict.fromkeys([*placing, *(trait.name for trait in traits)]):
        waiting = homes[name].is_null().to_numpy()
        if not waiting.any():
            continue
        effect = sales.effects[[trait.name == name for trait in traits]].sum(axis=0)
        keys, value = layout.keys(homes, first=len(sales.table) + 1), pl.col("trait").drop_nulls()
        usual = value.median() if sales.table.schema[name].is_numeric() else value.mode().sort().first()
        levels = len(keys) if name not in placing else (layout.places.index(name) if name in layout.places else 2)
        for level in range(min(levels, len(layout.places)) if name in placing else levels):
            sold = sales.table.select(trait=name, key=sales.points.keys[level], effect=effect)
            groups = sold.filter(pl.col("key").is_in(pl.Series(keys[level][waiting]).implode())).group_by("key")
            # The sales of one size in a building are on different floors.
            found = groups.agg(
                value=value.last() if level == 0 and name != "floor" else usual,
                stated=value.len() >= (pl.len() / 2 if level else 1),
                squares=pl.col("effect").var(ddof=0) * pl.len() * (value.n_unique() > 1),
                count=pl.len(),
            )
            found = pl.DataFrame({"key": keys[level]}).join(found, on="key", how="left", maintain_order="left")
            fill = waiting & found["stated"].fill_null(False).to_numpy()
            homes = homes.with_columns(pl.when(pl.Series(fill)).then(found["value"]).otherwise(name).alias(name))
            # Beyond the home itself, one sale's worth of the whole market's spread stands for those that did not sell.
            variance = ((found["squares"] + bool(level) * np.var(effect)) / (found["count"] + bool(level))).to_numpy()
            if level and name not in placing:
                caveats.note(f"{name} unknown", fill, share=evidence.settings.guess_variance, variance=variance)
            else:
                caveats.added += np.where(fill, variance, 0)
            waiting = waiting & found["count"].is_null().to_numpy()
        if name in placing and name != "lon" and sales.table[name].count() > len(sales.table) / 2:
            text = "coordinates unknown" if name == "lat" else f"{name} unknown"
            caveats.note(text, homes[name].is_null().to_numpy(), share=evidence.settings.guess_variance)
    return homes

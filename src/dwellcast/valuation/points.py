"""Homes and sales as the covariance sees them: where each is, what it is like, and when."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from dwellcast.data.geography import EARTH_KM, on_sphere
from dwellcast.reconstruction.history import column
from dwellcast.reconstruction.index.hedonic import Hedonic
from dwellcast.reconstruction.traits import Kind, Number
from dwellcast.valuation.market import MONTH_DAYS
from dwellcast.valuation.settings import ValuationSettings

HOME = "home"
"""The finest place: a `unit`, or else an area in a building."""
_NOWHERE_KM = 1e5


@dataclass(frozen=True, kw_only=True, eq=False)
class Points:
    """The last axes of every array run over the points."""

    keys: Int[np.ndarray, "place *point"]
    """A number for each of the places that the point is in, finest first. An unknown place has one to itself."""
    position: Float[np.ndarray, "axis *point"]
    """In kilometres; no axes without coordinates. A point that lacks them is far from all others."""
    traits: Float[np.ndarray, "trait *point"]
    kinds: Float[np.ndarray, "kind *point"]
    month: Float[np.ndarray, "*point"]
    own_variance: Float[np.ndarray, "*point"]
    """The factor on the variance of the home's own effects."""

    def __getitem__(self, rows: np.ndarray | slice) -> Points:
        rows = np.arange(*rows.indices(self.month.shape[-1])) if isinstance(rows, slice) else rows
        return Points(**{field.name: getattr(self, field.name).take(rows, axis=-1) for field in fields(self)})

    def expanded(self, axis: int) -> Points:
        """With a new axis, counted from the last."""
        return Points(**{field.name: np.expand_dims(getattr(self, field.name), axis) for field in fields(self)})

    def before(self, others: Points) -> Points:
        """Each point, followed by its own row of others."""
        pairs = {field.name: (getattr(self, field.name), getattr(others, field.name)) for field in fields(self)}
        return Points(**{name: np.concatenate([a[..., None, :], b], axis=-2) for name, (a, b) in pairs.items()})


@dataclass(frozen=True, kw_only=True, eq=False)
class Layout:
    """Which columns locate and describe a home."""

    places: tuple[str, ...]
    """`HOME`, then the names of columns, finest first. The region and the whole market follow."""
    centre: tuple[float, ...]
    """The latitude and longitude from which positions are measured, if the sales have any."""
    year_scales: tuple[float, ...]
    """For each trait that is a year, what one year's difference counts as, in log price."""

    def keys(self, table: pl.DataFrame, *, first: int) -> Int[np.ndarray, "place point"]:
        """Unknown places are numbered from `first`."""
        region, alone = column(table, "region", pl.String), pl.int_range(first, first + len(table), dtype=pl.UInt64)
        names = [home_key(table), *(column(table, name, pl.String) for name in self.places[1:]), region]
        keys = [pl.when(name.is_not_null()).then(name.hash() ^ region.hash(1)).otherwise(alone) for name in names]
        found = table.select(key.alias(str(turn)) for turn, key in enumerate([*keys, alone * 0]))
        return np.ascontiguousarray(found.to_numpy().T).view(np.int64)

    def position(self, table: pl.DataFrame, *, first: int) -> Float[np.ndarray, "axis point"]:
        """East and north, on the plane that touches the Earth at the centre."""
        if not self.centre:
            return np.empty((0, len(table)), np.float32)
        lat, lon = self.centre
        axes = on_sphere(np.array([[0, lon + 90], [lat + 90, lon]]))
        found = EARTH_KM * axes @ on_sphere(table.select("lat", "lon").cast(pl.Float64).to_numpy()).T
        return np.where(np.isnan(found), _NOWHERE_KM + 50.0 * (first + np.arange(len(table))), found).astype(np.float32)

    def points(
        self, table: pl.DataFrame, hedonic: Hedonic, effects: np.ndarray, settings: ValuationSettings, *, first: int
    ) -> Points:
        """Traits are as far apart as their effects are. Years are too, but distant ones with like effects differ."""
        traits, years = [], iter(self.year_scales)
        for trait, effect in zip(hedonic.traits, effects, strict=True):
            if isinstance(trait, Kind) or trait.scale in ("plain", "log"):
                traits.append(effect)
            elif trait.scale == "cohort":
                middle = float(np.median(trait.knots))
                traits.append(np.nan_to_num(trait.values(table) - middle) * next(years))
        kinds = [
            np.nan_to_num(trait.values(table), nan=-1) for trait in hedonic.traits if not isinstance(trait, Number)
        ]
        return Points(
            keys=self.keys(table, first=first),
            position=self.position(table, first=first),
            traits=np.array(traits, np.float32).reshape(len(traits), len(table)) / np.float32(settings.likeness),
            kinds=np.array(kinds, np.float32).reshape(len(kinds), len(table)),
            month=(table["date"].to_physical().to_numpy() / MONTH_DAYS).astype(np.float32),
            own_variance=np.ones(len(table), np.float32),
        )


def home_key(table: pl.DataFrame) -> pl.Expr:
    """Null for a row with neither a unit nor both a building and an area."""
    area = column(table, "area", pl.Float64).round(4).cast(pl.String)
    return pl.coalesce(
        column(table, "unit", pl.String), pl.concat_str(column(table, "building", pl.String), pl.lit("|"), area)
    )

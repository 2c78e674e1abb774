"""The peer of `dwellcast value`: LightGBM on prices brought to today by an index, with comparable sales as inputs.

python benchmarks/value_peer.py SALES.parquet HOMES.parquet OUT.parquet

It gives one figure for each home, with no bands.
"""

import sys

import lightgbm
import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.linalg import lsqr
from scipy.spatial import KDTree

TREES = 1200
SETTINGS = {"objective": "huber", "alpha": 0.2, "learning_rate": 0.03, "num_leaves": 63, "feature_fraction": 0.8}


def value(sales, homes):
    # Files often list a day's sales by price, and that order must not pass for history.
    sales = (
        sales.cast({pl.Categorical: pl.String})
        .sample(fraction=1, shuffle=True, seed=0)
        .sort("date", maintain_order=True)
    )
    homes = homes.cast({pl.Categorical: pl.String}).with_columns(date=sales["date"].max())
    both = pl.concat([sales, homes.select(sales.drop("price").columns)], how="diagonal_relaxed")
    numbers = [name for name, kind in sales.drop("price").schema.items() if kind.is_numeric()]
    texts = [name for name, kind in sales.schema.items() if kind == pl.String]
    both = both.with_columns(pl.col(texts).rank("dense").fill_null(0), month=pl.col("date").dt.month_start())
    both = both.with_columns(
        pl.when(pl.col("price").is_null()).then(pl.col("date").dt.offset_by("1mo")).otherwise("date").alias("date")
    )
    labels = [name for name in texts if name not in ("unit", "building")]

    traits, index = hedonic(both, len(sales), numbers, [name for name in labels if both[name].max() <= 100])
    today = np.log(both["price"].to_numpy()) - index
    both = both.with_columns(today=today, residual=today - traits, hedonic=traits).fill_nan(None)
    keys = [[name] for name in texts] + [["building", "area"]] * ({"building", "area"} <= set(both.columns))
    inputs = both.select(*labels, *numbers, "hedonic", pl.col("date").cast(pl.Int32), *earlier_sales(keys))
    inputs = np.column_stack([inputs.cast(pl.Float64).to_numpy(), *neighbours(both, len(sales))])

    known = len(sales)
    start = traits + np.nanmedian(today - traits)
    data = lightgbm.Dataset(inputs[:known], (today - start)[:known], categorical_feature=list(range(len(labels))))
    booster = lightgbm.train(SETTINGS | {"verbosity": -1}, data, TREES)
    return np.exp(start[known:] + booster.predict(inputs[known:]))


def hedonic(both, known, numbers, labels):
    """A ridge regression's effects of traits and places, and of each month against the last."""
    values = both.select(pl.col(name).log() if name == "area" else name for name in numbers).cast(pl.Float64)
    values = values.select(((pl.all() - pl.all().mean()) / pl.all().std()).fill_nan(0).fill_null(0)).to_numpy()
    codes = [both[name].rank("dense").to_numpy() - 1 for name in (*labels, "month")]
    parts = [sparse.csr_array((np.ones(len(both)), (np.arange(len(both)), code))) for code in codes]
    design = sparse.hstack([sparse.csr_array(values.reshape(len(both), -1)), *parts], format="csr")
    price = np.log(both["price"].to_numpy()[:known])
    solved = lsqr(design[:known], price - price.mean(), damp=1, iter_lim=200)[0]
    months = solved[-parts[-1].shape[1] :]
    return design @ solved - months[codes[-1]], months[codes[-1]] - months[-1]


def earlier_sales(keys):
    """For each group: how many sold earlier, their mean and recent residuals, and the last one's price and age."""
    residual, day = pl.col("residual"), pl.col("date").cast(pl.Int32)
    count = residual.shift().cum_count()
    inputs = {
        "count": count,
        "mean": residual.shift().fill_null(0).cum_sum() / count,
        "recent": residual.ewm_mean(span=8, ignore_nulls=True).forward_fill().shift(),
        "last": pl.col("today").forward_fill().shift(),
        "age": day - pl.when(residual.is_not_null()).then(day).forward_fill().shift(),
    }
    return [each.over(key).alias(f"{name} {key}") for key in keys for name, each in inputs.items()]


def neighbours(both, known):
    """The mean residual of the nearest 5 and 25 other sales."""
    if "lat" not in both:
        return []
    points = both.select("lat", pl.col("lon") * pl.col("lat").mean().radians().cos()).fill_null(0).to_numpy()
    nearest = KDTree(points[:known]).query(points, 26)[1]
    found = np.where(nearest == np.arange(len(both))[:, None], np.nan, both["residual"].to_numpy()[nearest])
    return [np.nanmean(found[:, : count + 1], axis=1) for count in (5, 25)]


if __name__ == "__main__":
    sales, homes, out = sys.argv[1:]
    homes = pl.read_parquet(homes)
    homes.with_columns(value=value(pl.read_parquet(sales), homes)).write_parquet(out)

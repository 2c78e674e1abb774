"""The paper's tables, from the experiment's rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import stats

from dwellcast.data.panel import Panel
from dwellcast.evaluation import metrics
from dwellcast.evaluation.diebold_mariano import diebold_mariano
from dwellcast.wording import cell

EX_KAN = "ex-kan-paper"
MEASURES = ("mae", "mape", "smape")
CASE_LAGS = (0, 1, 2, 3, 6, 12)


def seed_scores(forecasts: pl.DataFrame) -> pl.DataFrame:
    """Each measure, for each seed."""
    keys = ["target", "horizon", "model", "seed"]
    scores = forecasts.group_by(keys, maintain_order=True).agg(
        metrics.mae(), metrics.mape(), metrics.smape(), metrics.rmse()
    )
    return scores.unpivot(index=keys, variable_name="measure").sort("target", "horizon", maintain_order=True)


def over_seeds(scores: pl.DataFrame) -> pl.DataFrame:
    """The mean and deviation, and each network's `rank` among the paper's."""
    means = scores.group_by("target", "horizon", "measure", "model", maintain_order=True).agg(
        mean=pl.col("value").mean(), deviation=pl.col("value").std(), seeds=pl.col("seed").count()
    )
    ranked = pl.when(pl.col("seeds") > 0).then("mean").rank("ordinal").over("target", "horizon", "measure")
    return means.with_columns(rank=ranked)


def marked(means: pl.DataFrame, measures: Sequence[str]) -> pl.DataFrame:
    """`mean ± deviation`, with * on the best network and † on the second."""
    rows = means.filter(pl.col("measure").is_in(measures))
    texts = [
        cell(mean) + ("" if deviation is None else f" ± {cell(deviation)}") + {1: " *", 2: " †"}.get(rank, "")
        for mean, deviation, rank in rows.select("mean", "deviation", "rank").iter_rows()
    ]
    return rows.with_columns(text=pl.Series(texts)).pivot(
        "measure", index=["target", "horizon", "model"], values="text"
    )


def against_rivals(scores: pl.DataFrame) -> pl.DataFrame:
    """The paper's model against each other network: its improvement in percent, and a paired t-test over the seeds.

    Its errors are headed with its own name, since plain `ex-kan` is the default model.
    """
    keys = ["target", "horizon", "measure"]
    seeded = scores.drop_nulls("seed").filter(pl.col("measure").is_in(MEASURES))
    ours = seeded.filter(model=EX_KAN).select(*keys, "seed", pl.col("value").alias(EX_KAN))
    pairs = seeded.filter(pl.col("model") != EX_KAN).join(ours, on=[*keys, "seed"], maintain_order="left")
    groups = pairs.group_by(*keys, rival="model", maintain_order=True).agg(EX_KAN, other="value")
    p = [stats.ttest_rel(a, b).pvalue if len(a) > 1 else np.nan for a, b in groups.select(EX_KAN, "other").rows()]
    table = groups.with_columns(pl.col(EX_KAN, "other").list.mean(), p=pl.Series(p, dtype=pl.Float64).fill_nan(None))
    return table.insert_column(6, (100 * (1 - pl.col(EX_KAN) / pl.col("other"))).alias("improvement"))


def strongest(tests: pl.DataFrame, target: str) -> pl.DataFrame:
    """The tests against the rival whose MAPE on this target is lowest over the horizons."""
    rows = tests.filter(target=target)
    means = rows.filter(measure="mape").group_by("rival").agg(pl.col("other").mean())
    return rows.filter(rival=means.sort("other")["rival"][0]).drop("target")


def ablation(tests: pl.DataFrame) -> pl.DataFrame:
    """EX-KAN's improvement on the plain KAN, in percent."""
    return tests.filter(rival="kan").pivot("measure", index=["target", "horizon"], values="improvement")


def over_time(forecasts: pl.DataFrame, subjects: Sequence[str], steps: dict[int, int]) -> pl.DataFrame:
    """Diebold-Mariano tests on each origin's MAPE. A negative `difference` favours `model`."""
    losses = forecasts.group_by("target", "horizon", "model", "origin", maintain_order=True).agg(metrics.mape())
    rows = []
    for (target, horizon), part in losses.sort("target", "horizon", maintain_order=True).group_by(
        "target", "horizon", maintain_order=True
    ):
        wide = part.pivot("model", index="origin", values="mape").sort("origin").drop("origin").drop_nulls()
        for place, subject in enumerate(subjects):
            for rival in (name for name in wide.columns if name not in subjects[: place + 1]):
                gap = (wide[subject] - wide[rival]).to_numpy()
                rows.append(
                    (target, horizon, subject, rival, len(gap), gap.mean(), *diebold_mariano(gap, steps[horizon]))
                )
    names = ["target", "horizon", "model", "rival", "origins", "difference", "statistic", "p"]
    return pl.DataFrame(rows, schema=names, orient="row").fill_nan(None)


def case_rows(panel: Panel) -> np.ndarray:
    """Like the paper's three suburbs: the dearest region, the busiest and the quietest, among the well observed."""
    assert panel.volume is not None
    observed = np.isfinite(panel.price + panel.volume).sum(1)
    rows = np.flatnonzero(observed >= 0.8 * observed.max())
    price, volume = np.nanmean(panel.values[:, rows], axis=-1)
    return rows[list(dict.fromkeys([price.argmax(), volume.argmax(), volume.argmin()]))]


def case_studies(panel: Panel, rows: np.ndarray) -> pl.DataFrame:
    """Levels, and the correlation of growth in sales with the change in price some periods later."""
    table = panel.select(rows).to_polars().with_columns(pl.col("volume").cast(pl.Float64))
    sales, prices = pl.col("volume").log1p().diff(), pl.col("price").log().diff()
    return table.group_by("region", maintain_order=True).agg(
        *(getattr(pl.col(t), f)().alias(f"{t}_{f}") for t in panel.targets for f in ("mean", "std")),
        *(pl.corr(sales, prices.shift(-lag)).fill_nan(None).alias(f"lag_{lag}") for lag in CASE_LAGS),
    )

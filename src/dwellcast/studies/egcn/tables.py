"""The study's forecasting tables, from each region's errors."""

from __future__ import annotations

import polars as pl

from dwellcast.evaluation.significance import holm, paired
from dwellcast.studies.egcn.forecasts import DETECTED, NONE, RANDOM

_CASE = ("panel", "target", "months")
_LEVEL = 0.05


def scores(errors: pl.DataFrame) -> pl.DataFrame:
    """Means over regions, and MASE over the naive forecast's."""
    keys = (*_CASE, "model", "flags", "detector", "split")
    table = errors.group_by(keys, maintain_order=True).agg(pl.mean("mase", "mse", "mae"), pl.first("fell_back"))
    naive = pl.col("mase").filter(model="naive", split=NONE).first().over(_CASE)
    return table.with_columns(vs_naive=pl.col("mase") / naive).select(pl.exclude("fell_back"), "fell_back")


def wide(table: pl.DataFrame, *, panel: str, target: str, flags: str) -> pl.DataFrame:
    """A row for each model and detector, and a column for each measure and horizon, as in the paper."""
    rows = table.filter(pl.col("flags").is_in([flags, NONE]), pl.col("split") != RANDOM, panel=panel, target=target)
    order = pl.Enum(table["model"].unique(maintain_order=True))
    rows = rows.sort(pl.col("model").cast(order), maintain_order=True)
    return rows.pivot("months", index=["model", "detector"], values=["mase", "mse", "mae"])


def comparisons(errors: pl.DataFrame) -> pl.DataFrame:
    """Each detector's clusters against no clustering and against its random split, paired by region."""
    same = [*_CASE, "model", "region"]
    keys = [*_CASE, "model", "flags", "detector"]
    rows = (
        errors.filter(split=DETECTED)
        .join(errors.filter(split=NONE).select(*same, pooled="mase"), on=same, maintain_order="left")
        .join(
            errors.filter(split=RANDOM).select(*keys, "region", random="mase"),
            on=[*keys, "region"],
            maintain_order="left",
        )
    )
    table = pl.DataFrame(
        dict(zip(keys, key, strict=True))
        | {"against": against, "mase": group["mase"].mean(), "its_mase": group[against].mean()}
        | paired((group["mase"] - group[against]).to_numpy())
        for key, group in rows.group_by(keys, maintain_order=True)
        for against in ("pooled", "random")
    )
    return table.with_columns(p_holm=holm(table["p_wilcoxon"].to_numpy())).fill_nan(None)


def verdicts(compared: pl.DataFrame) -> pl.DataFrame:
    """For each detector, over all models, targets and horizons: the mean change in MASE, and the wins and losses."""
    clear, difference = pl.col("p_holm") < _LEVEL, pl.col("difference")
    return (
        pl.concat([compared.with_columns(detector=pl.lit("all")), compared])
        .group_by("panel", "flags", "against", "detector", maintain_order=True)
        .agg(
            change_percent=100 * ((pl.col("mase") / pl.col("its_mase")).log().mean().exp() - 1),
            cases=pl.len(),
            better=(difference < 0).sum(),
            clearly_better=(clear & (difference < 0)).sum(),
            clearly_worse=(clear & (difference > 0)).sum(),
        )
        .sort("panel", "flags", "against", descending=True, maintain_order=True)
    )


def against_both(compared: pl.DataFrame, **case: str | int) -> pl.DataFrame:
    """One case's MASE for each detector, beside that of its random split and of no clustering."""
    return compared.filter(**case).pivot("against", index=["detector", "mase"], values="its_mase")

"""Error measures, as Polars expressions over rows of `actual` and `forecast`. Percentages run from 0 to 100."""

import polars as pl

_ACTUAL, _FORECAST = pl.col("actual"), pl.col("forecast")
_ERROR = (_FORECAST - _ACTUAL).abs()


def mae() -> pl.Expr:
    return _ERROR.mean().alias("mae")


def rmse() -> pl.Expr:
    return (_ERROR**2).mean().sqrt().alias("rmse")


def r2() -> pl.Expr:
    """The share of the actual values' variance that the forecasts explain; null where they do not vary."""
    return pl.when(_ACTUAL.n_unique() > 1).then(1 - (_ERROR**2).mean() / _ACTUAL.var(ddof=0)).alias("r2")


def mape(forecast: str = "forecast") -> pl.Expr:
    """Rows whose actual value is zero have no percentage error, and are left out."""
    return (100 * (pl.col(forecast) / _ACTUAL - 1).abs().filter(_ACTUAL > 0).mean()).alias("mape")


def smape() -> pl.Expr:
    """A forecast of zero for an actual zero has no error."""
    return (200 * (_ERROR / (_ACTUAL.abs() + _FORECAST.abs())).fill_nan(0).mean()).alias("smape")


def mase() -> pl.Expr:
    """Errors over `step`, the series' mean absolute one-step change in training. Constant series are left out.

    `series_weight` is one over the rows that the series has in the group, so that each series counts once.
    """
    usable, weight = pl.col("step") > 0, pl.col("series_weight")
    total = (weight * _ERROR / pl.col("step")).filter(usable).sum()
    return (total / weight.filter(usable).sum()).fill_nan(None).alias("mase")


def coverage(percent: int) -> pl.Expr:
    """How often the actual value fell within `lo{percent}` and `hi{percent}`."""
    return (100 * _ACTUAL.is_between(pl.col(f"lo{percent}"), pl.col(f"hi{percent}")).mean()).alias(f"cover{percent}")

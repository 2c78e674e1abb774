"""The paper's summary of many elasticities."""

import polars as pl


def summarise(table: pl.DataFrame | pl.LazyFrame, *by: str) -> pl.DataFrame:
    """The centre, spread and sign of the column `value`, for each group."""
    value = pl.col("value")
    lower, upper = value.quantile(0.25, "linear"), value.quantile(0.75, "linear")
    groups = table.lazy().filter(value.is_not_nan()).group_by(by)
    summary = groups.agg(
        count=pl.len(),
        median=value.median(),
        mean=value.mean(),
        lower_quartile=lower,
        upper_quartile=upper,
        iqr=upper - lower,
        positive_share=(value > 0).mean(),
    )
    return summary.sort(by).collect()

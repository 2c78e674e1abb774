"""Add a small saved model, and its forecast, for each registered model that the current format has none of."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import dwellcast
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.registry import MODELS, get_model
from dwellcast.storage import files

SAVED = Path(__file__).parents[1] / "tests/forecasting/saved"


def main() -> None:
    folder, rate = SAVED / f"v{files.VERSION}", SAVED / "rate.csv"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "panel.parquet").exists():
        months = dwellcast.simulate(regions=6, months=144).panel
        quarters = months.to_polars().filter(pl.col("period").dt.month() % 3 == 1)
        quarters.write_parquet(folder / "panel.parquet")
        if not rate.exists():
            values = (5 + np.random.default_rng(0).normal(0, 0.2, 48).cumsum()).round(2)
            pl.DataFrame({"date": months.periods[::3], "rate": values}).write_csv(rate)
    panel = dwellcast.read(folder / "panel.parquet", covariates=rate)
    for name in MODELS:
        if (path := folder / f"{name}.safetensors").exists():
            continue
        model = get_model(name)
        if isinstance(model, dwellcast.ExKan):
            # The fixture must hold every part, however little splines gain on so small a panel.
            model = replace(model, splines=True, replicas=1, tuning=Tuning(spline_rows=1, spline_gain=-1))
        model = replace(model, hidden=4) if hasattr(model, "hidden") else model
        model = replace(model, training=replace(model.training, epochs=3)) if hasattr(model, "training") else model
        result = dwellcast.forecast(panel, model=model, save=path)
        result.to_polars().drop("note").write_parquet(path.with_suffix(".parquet"))
    if not (path := folder / "valuation.safetensors").exists():
        sales = dwellcast.simulate(sales=True, regions=1, months=24).sales.to_polars()
        sales.write_parquet(folder / "sales.parquet")
        values = dwellcast.value(sales, homes=sales.drop("date", "price").head(20), save=path).to_polars()
        values.select("^value.*$").write_parquet(path.with_suffix(".parquet"))


if __name__ == "__main__":
    main()

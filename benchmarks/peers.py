"""General forecasting libraries, untuned, each as a function from a panel's table to a forecast's. Needs `[bench]`.

python benchmarks/peers.py NAME PANEL.csv OUT.parquet    # one forecast, as a whole process
"""

import logging
import sys

import numpy as np
import pandas as pd

TARGETS = ("price", "volume")


def auto_ets(logs, horizon, per_year, frequency):
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    model = StatsForecast([AutoETS(season_length=per_year, alias="y")], freq=frequency, n_jobs=-1)
    return model.forecast(df=logs, h=horizon, level=[80, 95])


def lightgbm(logs, horizon, per_year, frequency):
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean
    from mlforecast.target_transforms import Differences
    from mlforecast.utils import PredictionIntervals

    model = MLForecast(
        {"y": LGBMRegressor(n_estimators=300, learning_rate=0.05, verbose=-1)},
        freq=frequency,
        lags=[*range(1, per_year + 2), 2 * per_year],
        lag_transforms={1: [RollingMean(per_year // 2), RollingMean(per_year)]},
        date_features=["month"],
        target_transforms=[Differences([1])],
    )
    # Its bands hold back two horizons, which is more than a short series has if they are longer than a year.
    bands = PredictionIntervals(h=horizon) if horizon <= per_year else None
    model.fit(logs.rename(columns={"y": "log"}), target_col="log", prediction_intervals=bands)
    return model.predict(horizon, level=bands and [80, 95])


def _neural(kind, logs, horizon, per_year, frequency):
    from neuralforecast import NeuralForecast, models

    logging.disable(logging.INFO)
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    model = getattr(models, kind)(h=horizon, input_size=3 * per_year, scaler_type="robust", alias="y", **quiet)
    forecaster = NeuralForecast([model], freq=frequency)
    forecaster.fit(logs)
    return forecaster.predict()


def n_hits(*job):
    return _neural("NHITS", *job)


def kan(*job):
    return _neural("KAN", *job)


def chronos_2(table, targets, horizon):
    """Zero-shot, on the targets jointly."""
    from chronos import Chronos2Pipeline

    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    made = pipeline.predict_df(
        table[["region", "period", *targets]],
        prediction_length=horizon,
        quantile_levels=[0.1, 0.5, 0.9],
        id_column="region",
        timestamp_column="period",
        target=list(targets),
    )
    for target, rows in made.groupby("target_name"):
        names = {"0.5": target, "0.1": f"{target}_lo80", "0.9": f"{target}_hi80"}
        yield rows.set_index(["region", "period"])[list(names)].rename(columns=names)


ON_LOGS = {"auto-ets": auto_ets, "lightgbm": lightgbm, "n-hits": n_hits, "kan": kan}
PEERS = (*ON_LOGS, "chronos-2")


def forecast(name, table, horizon):
    """`table` has every region in every period. The peers take no gaps, so the last value fills them."""
    table = table.assign(period=pd.to_datetime(table["period"])).sort_values(["region", "period"])
    targets = [target for target in TARGETS if target in table and table[target].notna().any()]
    table[targets] = table.groupby("region")[targets].ffill()
    per_year = 4 if table["period"].dt.month.nunique() <= 4 else 12
    if name not in ON_LOGS:
        return pd.concat(chronos_2(table, targets, horizon), axis=1).reset_index()
    parts = []
    for target in targets:
        logs = pd.DataFrame({"unique_id": table["region"], "ds": table["period"], "y": np.log1p(table[target])})
        made = ON_LOGS[name](logs.dropna(), horizon, per_year, "MS" if per_year == 12 else "QS")
        made = made.set_index(["unique_id", "ds"]).rename_axis(["region", "period"])
        parts.append(np.expm1(made).rename(columns=lambda c, t=target: t + c[1:].replace("-", "_", 1).replace("-", "")))
    return pd.concat(parts, axis=1).reset_index()


if __name__ == "__main__":
    peer, source, out = sys.argv[1:]
    forecast(peer, pd.read_csv(source, dtype={"region": str}), 12).to_parquet(out)

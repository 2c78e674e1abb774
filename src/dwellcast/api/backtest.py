"""The `backtest` verb."""

from collections.abc import Sequence
from typing import Unpack

from dwellcast.api.sources import as_panel, vintages
from dwellcast.errors import DwellcastError
from dwellcast.evaluation.backtest import CUTOFFS, Backtest, walk_forward
from dwellcast.forecasting.clustered import Clustered
from dwellcast.forecasting.model import Model, checked_horizon
from dwellcast.forecasting.registry import BASELINES, DEFAULT, get_model
from dwellcast.parallel import on_cluster
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reading.pipeline import load


def backtest(
    *sources: Source,
    models: str | Sequence[str | Model] = (DEFAULT, *BASELINES),
    horizon: int | None = None,
    cutoffs: int = CUTOFFS,
    clustered: bool = False,
    predictions: bool = False,
    scheduler: str | None = None,
    **options: Unpack[ReadOptions],
) -> Backtest:
    """Refit each model at up to `cutoffs` past periods, and score its forecasts against what happened.

    `clustered` also scores each model with the regions that were anomalous at the cutoff fitted apart.
    `predictions` keeps every forecast that was scored, in the result's attribute of that name.
    `scheduler` is the address of a Dask cluster to do the fitting.
    """
    named = [name for name in models.split(",") if name.strip()] if isinstance(models, str) else models
    single = list(dict.fromkeys(map(get_model, named)))
    chosen: list[Model | Clustered] = [*single, *(Clustered(model=model) for model in single if clustered)]
    if not chosen:
        raise DwellcastError(f"no model was named. Name at least one, such as {DEFAULT}.")
    data = load(*sources, **options).data
    panel = as_panel(data)
    horizon = checked_horizon(horizon, panel.frequency)
    with on_cluster(scheduler):
        return walk_forward(
            panel, chosen, horizon=horizon, cutoffs=cutoffs, vintage=vintages(data, panel), predictions=predictions
        )

"""The `bubbles` verb."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Unpack

from dwellcast.api.sources import as_panel
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.exuberance.result import Bubbles
from dwellcast.exuberance.search import find_bubbles
from dwellcast.exuberance.settings import DEFAULTS
from dwellcast.reading.options import ReadOptions, Source, TableSource
from dwellcast.reading.pipeline import load
from dwellcast.reading.result import Reading
from dwellcast.wording import listed


def bubbles(
    *sources: Source,
    against: TableSource | None = None,
    critical: float | None = None,
    lags: int | None = None,
    window: int | None = None,
    **options: Unpack[ReadOptions],
) -> Bubbles:
    """Find where prices are rising explosively, date earlier episodes, and date each region's peaks and troughs.

    `against` is a table of consumer prices, incomes or rents, or the name of a covariate that the data already has;
    the ratio is then tested. `critical` is the statistic above which an episode starts. With `lags`, the test is the
    published one, as in R's exuber, and `window` is its smallest window in periods.
    """
    settings = DEFAULTS
    if critical is not None:
        if lags is not None:
            raise DwellcastError("the published test simulates its critical values. Leave out --critical or --lags.")
        if not 0 < critical < math.inf:
            raise DwellcastError(f"the critical value is {critical:g}; it must be above zero.")
        settings = replace(settings, critical=critical, sustaining=min(settings.sustaining, critical))

    held = [name for source in sources for name in covariate_names(source)]
    if against is None or (isinstance(against, str) and against in held):
        data, name = load(*sources, **options).data, against
    else:
        options["covariates"] = against
        data = load(*sources, **options).data
        name = only_series([name for name in covariate_names(data) if name not in held])
    return find_bubbles(as_panel(data), against=name, lags=lags, window=window, settings=settings)


def covariate_names(source: object) -> list[str]:
    """Those of data that has already been read."""
    data = source.found if isinstance(source, Reading) else source
    panel = data.surroundings if isinstance(data, Sales) else data
    return list(panel.covariates) if isinstance(panel, Panel) else []


def only_series(names: Collection[str]) -> str:
    if len(names) != 1:
        raise DwellcastError(f"--against takes one series, and found {listed(names)}. Choose one, as in FILE:COLUMN.")
    return next(iter(names))

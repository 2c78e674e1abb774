"""The `explain` verb."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from dwellcast.api import fitting
from dwellcast.api.inspect import read
from dwellcast.api.sources import as_panel
from dwellcast.errors import DwellcastError
from dwellcast.explanation.result import Explanation
from dwellcast.explanation.what_if import WhatIf
from dwellcast.forecasting.model import Model
from dwellcast.output import PathLike
from dwellcast.reading.options import ReadOptions, Source


def explain(
    *sources: Source,
    region: str | Sequence[str] | None = None,
    what_if: str | WhatIf | None = None,
    horizon: int | None = None,
    model: str | Model | None = None,
    load: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Explanation:
    """Elasticities, contributions, regimes and curves for some regions, or all. The model is fitted on all.

    `what_if` is a phrase such as "sales 20% lower over the last three months". `load` names a saved model.
    """
    chosen, supposing = fitting.choose(model, load), WhatIf.parse(what_if) if isinstance(what_if, str) else what_if
    kind = chosen if isinstance(chosen, Model) else chosen.model
    if not kind.differentiable:
        raise DwellcastError(f"{kind.name} has no elasticities. Use ex-kan or ex-kan-paper.")
    panel = as_panel(read(*sources, **options))
    names = [region] if isinstance(region, str) else region
    rows = np.unique(panel.rows_of(names)) if names else np.arange(len(panel.regions))
    fitted = fitting.ready(chosen.with_spread() if isinstance(chosen, Model) else chosen, panel, horizon)
    return Explanation(fitted=fitted, panel=panel, rows=rows, supposing=supposing)

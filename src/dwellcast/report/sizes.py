"""Which regions are the largest, and so are drawn first and biggest."""

import numpy as np
from jaxtyping import Float, Int

from dwellcast.data.panel import Panel

_YEARS = 3


def recent_sales(panel: Panel) -> Float[np.ndarray, " region"]:
    """Each region's mean count in the last few years; zero where it has none."""
    if panel.volume is None:
        return np.zeros(len(panel.regions))
    return np.ma.masked_invalid(panel.volume[:, -_YEARS * panel.frequency.per_year :]).mean(1).filled(0)


def by_size(panel: Panel) -> Int[np.ndarray, " region"]:
    """Rows, from the most sales to the fewest and then by the number of prices. Those with no recent price are last."""
    priced = np.isfinite(panel.price)
    return np.lexsort((-priced.sum(1), -recent_sales(panel), ~priced[:, -panel.frequency.per_year :].any(1)))

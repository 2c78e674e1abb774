"""The state-space model's tuned constants."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class StateSpaceSettings:
    """Variances are in squared log price, and a walk's is for one month.

    Those that say "start" are round figures near the estimates for Korean and Singaporean flats. They are re-estimated
    from the sales, and matter only where sales are few.
    """

    local_start: tuple[tuple[float, ...], ...] = (
        (3e-2, 1e-5, 1e-3, 5e-2),
        (3e-3, 3e-6, 3e-4, 1e-2),
        (1e-3, 1e-6, 1e-4, 3e-3),
        (5e-2, 1e-7, 1e-6, 1e-5),
    )
    """As `Variances.local`. Where no unit resells, the last row makes a flat's price its own and not noise."""
    noise_start: float = 3e-3
    prior_resales: int = 100
    """The resales at which they count for half, against `noise_start`, in the limit on the noise."""
    market_start: tuple[float, ...] = (1e-1, 1e-4, 1e-1, 1e-5, 1e-5)
    region_start: tuple[float, ...] = (1e-1, 2e-5, 1e-3, 3e-6, 3e-6)
    start_observations: float = 0.5
    """What a starting variance counts for in its estimate."""
    rounds: int = 3
    """Of estimating the variances and weighing the sales."""
    swing_months: float = 12
    """The time in which a swing fades to 1/e."""
    knot_months: int = 4
    """Between the knots of the effects of area and tier."""
    size_gap: float = 0.04
    """Units of one building share a size class while their log areas are this close."""
    rough_limit: float = 0.5
    """A sale this far from its size class's median, in log price, counts for less in the first fit."""
    degrees: tuple[int, int] = (4, 20)
    """The range of the noise's Student t."""
    noise_prior_sales: int = 40
    """The sales at which a size class's own noise counts for half against the average."""
    reestimate_at: float = 1.5
    """As of each month, variances are estimated again once the sales have grown by this factor."""


STATE_SPACE = StateSpaceSettings()

"""The index's tuned constants."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class IndexSettings:
    """Variances are in squared log price, and a walk's is for one month.

    Those that say "start" are re-estimated from the sales, and matter only where sales are few.
    """

    market_start: tuple[float, ...] = (1.0, 3e-5, 2e-5, 3e-5, 1e-9)
    """Level, walk, persistent growth, season and transient error, as in `smoothing.terms`."""
    region_start: tuple[float, ...] = (1.0, 2e-5, 1e-6, 1e-7, 1e-5)
    growth_months: float = 12
    """The time in which persistent growth fades to 1/e."""
    widening: float = 10
    """The factor on the variances of buildings and homes, where enough of them resell. It brings them near to fixed
    effects, so that the mix of homes cannot move the index. Chosen on simulated shifts in the mix."""
    least_linked: float = 0.2
    """Enough is this share of a region's sales, in buildings or homes that sold in two periods or more."""
    least_correlation: float = 0.05
    """Between the errors of one building's sales in one period. It caps what they count for at that of 20 sales."""
    degrees: float = 4
    """Of the Student t that weighs each sale; the usual choice for robust regression."""
    wild_deviations: float = 7
    wild_factor: float = 2.5
    """A sale is set aside when it is this factor and `wild_deviations` from what the other sales predict for it."""
    trait_prior: float = 0.1
    """The variance of the step from one knot of a trait's broken line to the next, and of a kind's effect."""
    cell_degrees: float = 0.005
    """Homes with coordinates and no building or street are grouped in squares of this side, about 500 m."""
    thin_share: tuple[float, float] = (0.25, 0.75)
    """A last period with under the first share of the usual sales has no price. Its sales' weight rises in a straight
    line from nothing there to the whole at the second. Checked on Korean and English sales cut off early."""
    days_allowance: float = 1.5
    """That share is at most this many times the share of the period's days that have passed."""
    usual_sales: tuple[int, int] = (40, 400)
    """The usual number is the median of the three periods before: for one region at least the first, and at most the
    second, since that many sales tell enough in any market."""
    handful: int = 20
    """A region with fewer sales in all has no index."""
    reestimate_at: float = 1.5
    """As of each period, traits' effects and variances are estimated again once the sales have grown by this factor."""
    base_periods: int = 12
    """The periods that set an index's level, and over which two indices are chained."""


INDEX = IndexSettings()

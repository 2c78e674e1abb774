"""The valuation's tuned constants."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ValuationSettings:
    """A saved model keeps its own.

    They were chosen on Manhattan, Seoul, Daegu and Dublin, and on Seattle, Singapore, Gwangju and Wimbledon without
    their last year. The error is flat around those that were varied: each moved it by about half a percent at most.
    """

    neighbours: int = 24
    """The earlier sales that a home's local effects are predicted from."""
    candidates: tuple[int, int, int] = (12, 14, 40)
    """Those are chosen from this many of its own last sales, of the last in each place, and of the nearest."""
    tiers: int = 6
    """Candidates are also sought among homes whose traits are worth about as much: in the same one of these tiers."""
    averaged: int = 40
    """The trees are also told the mean residual of this many of the last sales in each place."""
    swing_months: tuple[float, ...] = (4, 36)
    """The times in which the two swings of a place fade to 1/e."""
    home_swing: float = 0.05
    """A home's own swings start at this share of its level's variance, and stay there where few homes resell."""
    kilometres: tuple[float, ...] = (0.2, 1.5)
    """The distances at which the two surfaces over coordinates fade to 1/e."""
    likeness: float = 0.25
    """The difference in traits' effects, in log price, at which two homes' likeness is 1/e."""
    other_kind: float = 0.2
    """What a difference in kind counts as, beside the difference in its effect."""
    degrees: float = 5
    """Of the Student t whose likelihood the variances maximise."""
    neighbour_degrees: float = 3
    """Of the Student t that weighs each of a home's neighbours by how well it agrees with the others."""
    slope_prior: float = 0.02
    """A trait's local slope is halved where its effect varies by this much among the neighbours, in log price."""
    prior_resales: int = 100
    """The resales at which the data count for half in the trees' view of a home's own sales."""
    held_months: tuple[float, ...] = (6, 18, 30, 42, 54)
    """Knots of the premium on a quick resale, which is nil from the last. It is measured on `premium_sales` homes."""
    premium_sales: int = 1500
    variance_sales: int = 2000
    variance_steps: int = 15
    variance_prior: float = 3
    """The standard deviation of each log variance around its start."""
    tree_sales: int = 25_000
    """The trees learn from this many of the latest sales, and none from the first `warm_up` of all."""
    warm_up: float = 0.3
    trees: int = 450
    """For `tree_sales`. Small markets did worse with so many, so the trees go by the square root of the sales."""
    check_rate: float = 2
    """The trees that measure the errors grow on half of the sales, and take steps this many times as long."""
    leaves: int = 47
    leaf_sales: int = 25
    rate: float = 0.055
    huber: float = 1.0
    """In robust standard deviations of the errors."""
    lead_months: float = 1.5
    """Bands are for a sale in the next three months."""
    guess_variance: float = 0.1
    """The least share that a trait which had to be guessed adds to the variance."""
    unlike_variance: float = 1.0
    """The share that is added for each way in which a home is unlike anything sold."""
    far_kilometres: float = 2

"""The tuned constants of the default bubble test and of the cycles' dates."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class BubbleSettings:
    """The test steps by quarters, whatever the panel's frequency. `benchmarks/bubbles_accuracy.py` measures it."""

    shortest_quarters: int = 8
    longest_quarters: int = 40
    """The windows' lengths. They are fixed, so that a date's result does not depend on how much data follows it."""
    least_noise: float = 0.01
    """Noise that every series is taken to have, in logs a quarter, so that a small bend in a smooth index is not
    significant. This and the next were chosen from a grid, for the fewest false alarms in simulated markets at the
    critical value that just finds the booms of 2004-05 in Phoenix, Las Vegas, Orlando and Miami."""
    volatility_decay: float = 0.92
    """What a quarter's weight in the recent noise keeps a quarter later: a half-life of two years."""
    most_autocorrelation: float = 0.9
    """A bound on the errors' autocorrelation, which keeps their long-run variance finite. Not tuned."""
    season_prior_years: float = 0.5
    """The season is shrunk towards none by this many years of evidence. Not tuned."""
    critical: float = 5.0
    """An episode starts above this: the lowest whole number at which, in each kind of simulated market without
    bubbles, under 2% of regions are flagged at a time."""
    sustaining: float = 2.0
    """An episode lasts while the statistic stays above this: about the 95% point, at one date, of a steadily growing
    random walk."""

    norm_years: int = 5
    """A ratio has a norm once it has this much past."""
    least_swing: float = 0.05
    """In logs: a peak is one from which prices fell this far, and a trough likewise. A convention."""
    swing_deviations: float = 6.0
    """A noisy series must also swing by this many deviations of its noise, at which noise alone hardly ever does."""
    least_phase_months: int = 6
    """A turn is confirmed no sooner than this after it, as in Bry and Boschan's rule."""
    matching_years: int = 3
    """A region's turn is set against the market's nearest, if that is within this long. A convention."""


DEFAULTS = BubbleSettings()

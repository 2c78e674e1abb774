"""The tuned constants of the default detector, and of the dating that every detector's episodes go through."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class DetectionSettings:
    """Caps are in robust deviations, ridge penalties in periods of evidence, and sizes in logs.

    Each says how it was chosen:

    - *planted*: for average precision on episodes from `planting`, in ten real panels of five countries;
    - *quiet*: for few false alarms in simulated markets;
    - *read*: by reading the episodes that it gives on the UK's and Zillow's data against the figures;
    - *set*: a usual value, or a guard against a degenerate case, that was not searched.

    `benchmarks/anomalies_accuracy.py` measures the first two, and takes any of these as `--set NAME=VALUE`.
    """

    # Market and season
    market_cap: float = 4.0
    """The most that a region's change counts in the market's. Set."""
    season_cap: float = 4.0
    """The most that one year's change counts in a season. Set."""

    # Whitening
    whitening_years: int = 2
    """The order of the autoregression. Planted; one year does as well."""
    observations_per_lag: int = 50
    """A small panel gets a lower order. Set."""
    whitening_cap: float = 4.0
    """On the changes whose correlations are measured. Set."""
    whitening_nugget: float = 0.005
    """White noise added to their variance, which keeps a very smooth index's covariance invertible. Set."""

    # The graph, and the regression on neighbours
    graph_cap: float = 2.5
    graph_yearly_cap: float = 2.0
    graph_yearly_weight: float = 0.65
    """Edges correlate innovations and, with this weight, yearly changes. Both are capped, so that an episode does not
    choose its own neighbours. Planted."""
    neighbour_penalty: float = 1000.0
    mean_penalty: float = 10.0
    smoothed_penalty: float = 30.0
    market_penalty: float = 30.0
    drift_penalty: float = 500.0
    """On each neighbour, their mean, its half-year average, the market, and the region's own drift. Planted."""
    source_cap: float = 4.0
    """On the neighbours' innovations in the first regression. Set."""
    residual_cap: float = 3.0
    """The scale of the Cauchy weights, and the cap on the neighbours' residuals in the second. Set."""

    # The graph layer
    feature_cap: float = 5.0
    """On the layer's inputs and outputs. Set."""
    market_prior_regions: float = 10.0
    market_shrinkage: float = 0.2
    """The prior's weight in the market's variance, and the share of its usual value that it always keeps. Planted."""
    least_nearby_variance: float = 0.1
    log_variance_range: tuple[float, float] = (-2.0, 4.0)
    """Bounds on the variances that go in, and on the one that comes out. Set."""
    layer_penalty: float = 100.0
    """The ridge on the layer's weights, in cells of the panel. It matters only in a tiny one. Set."""
    own_noise_years: int = 4
    own_noise_weight: float = 0.4
    own_noise_cap: float = 3.0
    """The window of a region's own noise, and its weight against the usual noise: planted. The cap is set."""

    # The scan
    ramp_months: tuple[int, ...] = (1, 3, 6, 12, 24, 48)
    box_months: tuple[int, ...] = (1, 3, 6, 12, 24)
    tent_months: tuple[int, ...] = (6, 12, 24, 36)
    """The filters' lengths, about doubling. Set."""
    scan_cap: float = 5.0
    """The most that one period counts in a longer move. Planted."""
    scale_prior_moves: float = 40.0
    """A region's own scale for a move counts half when its history holds this many end to end. Planted."""
    least_scale: float = 0.1
    """A floor under that scale. Set."""
    least_seen_of_ramp: float = 0.8
    least_seen_of_other: float = 0.5
    """The share of a filter that must lie before the data's end. Quiet."""
    nearby_weight: float = 0.6
    nearby_months: int = 24
    nearby_cap: float = 4.0
    """The weight of the neighbours' evidence in that scale, and its shortest window: planted. The cap is set."""

    # Scores
    prior_regions: int = 9
    prior_peak: float = 2.6
    prior_peak_spread: float = 0.5
    """Ordinary regions, with normal strongest peaks of this mean and deviation, that join each channel's. Quiet."""
    least_peak: float = 1.5
    least_peak_spread: float = 0.25
    """Floors under a channel's median and spread, for constant panels. Set."""
    upper_quantile: float = 0.85
    """A channel's spread is measured from the lower quartile to this, so a heavy tail widens it. Planted."""
    spread_pooling: float = 0.5
    """The weight of the typical channel's spread in each one's. Planted."""
    completeness_power: float = 0.5
    """Evidence is scaled by this power of the share of a series' periods that have a figure. Quiet."""
    spike_weight: float = 0.5
    """A single odd period is often an error in the data. Set."""
    entropy_weight: float = 1.05
    divergence_weight: float = 0.7
    volume_weight: float = 0.65
    """Of the two entropy channels, and of all those of sales counts, whose registers have many accidents. Planted."""
    price_move: float = 0.12
    volume_move: float = 0.3
    price_turbulence: float = 0.02
    volume_turbulence: float = 0.1
    """Smaller episodes are discounted in proportion: in a smoothed index a kink can be as rare as a crash. Planted."""

    # Dates and sizes
    least_coverage: float = 0.75
    """A named neighbour has figures in this share of the episode's periods. Set."""
    move_in_swings: float = 2.5
    """Turbulence is told as a move if one of this many of its typical swings lies in it. Noise alone reaches about 2,
    and a lone box 3. Set."""
    pace_share: float = 1 / 3
    """A period belongs to a rise if the gap widened by this share of the rise's average pace. Read."""
    box_share: float = 0.4
    held_share: float = 0.8
    """An episode lasts while the gap holds this share of a box's mean height, or of another move's peak. Read."""
    reversed_share: float = 0.5
    undone_share: float = 0.05
    """A reversal is reported if it gives back this share of the move, and is over when only this is left. Set."""

    # The whole market
    shock_months: int = 12
    shock_deviations: float = 3.5
    shock_edge: float = 2.0
    """A shock lies this far from the median of so many months, and lasts while it is beyond the edge. Read."""
    price_shock: float = 0.03
    volume_shock: float = 0.15
    """The least sizes that are reported. Read."""

    # Groups
    group_months: tuple[int, ...] = (6, 12, 24, 36)
    """The windows in which groups are looked for. Set."""
    member_deviations: float = 2.5
    group_deviations: float = 4.0
    """How far from the median region every member moved, and the median member. Read, and quiet."""
    group_edges: int = 6
    least_members: int = 4
    """Members are connected by their heaviest few edges. Fewer regions than this are left to their own scores. Set."""

    def material(self, target: str, *, turbulence: bool = False) -> float:
        """The size from which an episode counts in full."""
        if turbulence:
            return self.price_turbulence if target == "price" else self.volume_turbulence
        return self.price_move if target == "price" else self.volume_move

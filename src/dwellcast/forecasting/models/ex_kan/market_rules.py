"""Damped-trend and mean-reverting rules for the market's path.

The market is one short series, too little to learn a model from. Each rule is instead the best linear forecast under
one small state-space model of it:

    log price = level + cumulated growth + season + noise + pass-through * what sales have added

where the level wanders or reverts, growth fades or swings, and the season is fixed, shifting or absent. If g is the
autocovariance of a period's change, G its matrix over the window and C that between the window and the future,

    forecast change = (G^-1 C)' window's changes
"""

from functools import lru_cache
from itertools import product

import numpy as np
from jaxtyping import Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.models.ex_kan.tuning import Tuning

ADJUSTED, SEASON, SALES = range(3)
"""A rule's inputs: the changes of the adjusted series, of the season that was taken out, and of the sales."""
Rules = Float[np.ndarray, "rule input period horizon"]


@lru_cache(4)
def market_rules(length: int, horizon: int, frequency: Frequency, tuning: Tuning) -> tuple[Rules, Rules]:
    """The rules for price, and those for sales: weights on each input's changes, for the change to each horizon."""
    periods = np.arange(length + horizon)
    lag, past = np.abs(periods[:, None] - periods)[:length], periods[:length, None]
    last_years_season = ((lag[:, length:] % frequency.per_year == 0) & (past >= length - frequency.per_year)).cumsum(1)
    response = _response_to_sales(length, horizon, frequency, tuning)

    def regressions(growth_variances: tuple[float, ...], *, shifting: bool) -> np.ndarray:
        models = _autocovariances(periods * frequency.value, frequency.value, growth_variances, shifting, tuning)
        return np.stack([np.linalg.solve(*np.hsplit(model[lag], [length])) for model in models]).cumsum(-1)

    def rules(own: np.ndarray, *, season_put_back: bool, pass_through: float) -> Rules:
        # What sales have already done to the price is no sign of its own momentum.
        sales = response[:, length:].cumsum(1) - response[:, :length] @ own
        return np.stack([own, season_put_back * (own - last_years_season), pass_through * sales], axis=1)

    variances = tuning.growth_variances + tuning.smooth_growth_variances
    plain, shifting = regressions(variances, shifting=False), regressions(variances, shifting=True)
    seasons = {"fixed": (plain, False), "absent": (plain, True), "shifting": (shifting, True)}
    prices = [
        rules(own, season_put_back=put_back, pass_through=share)
        for (own, put_back), share in product(seasons.values(), tuning.pass_throughs)
    ]
    sales = rules(regressions(tuning.growth_variances, shifting=False), season_put_back=False, pass_through=0)
    return np.concatenate(prices), sales


def _autocovariances(
    lag: Int[np.ndarray, " lag"], months: int, growth_variances: tuple[float, ...], shifting: bool, tuning: Tuning
) -> Float[np.ndarray, "model lag"]:
    """Of the change over a period of `months`, at each `lag` in months. The parts are independent, so they add:

    g = g(level) + months^2 * (growth * (lasting + swing * swinging) + drift + season) + noise / months * g(white)
    """

    def of_changes(persistence: float) -> np.ndarray:
        """For an AR(1) with shocks of variance 1: a random walk at 1, and white noise at 0."""
        if persistence == 1:
            return months * (lag == 0)
        spread = 2 * persistence**lag - persistence ** (lag + months) - persistence ** np.abs(lag - months)
        return spread / (1 - persistence**2)

    # Lasting growth has the correlations of an AR(2) with two real roots.
    slow, fast = tuning.growth_persistence, tuning.growth_smoothing
    share = fast * (1 - slow**2) / (slow * (1 - fast**2))
    lasting = (slow**lag - share * fast**lag) / (1 - share)
    harmonics = [np.cos(k * lag * np.pi / 6) / k**tuning.harmonic_decay for k in range(1, 6 // months + 1)]
    swinging = tuning.swing_persistence**lag * harmonics[0]
    seasonal = tuning.season_persistence**lag * sum(harmonics)

    models = []
    choices = tuning.level_persistences, tuning.swing_shares, growth_variances, tuning.noise_variances
    for persistence, swing, growth, noise in product(*choices):
        drift = tuning.drift_variance * (1 + growth) if persistence == 1 else 0
        season = 1 + tuning.season_per_noise * noise + tuning.season_per_growth * growth if shifting else 0
        rate = growth * (lasting + swing * swinging) + drift + season * seasonal
        models.append(of_changes(persistence) + months**2 * rate + noise / months * of_changes(0))
    return np.stack(models)


def _response_to_sales(
    length: int, horizon: int, frequency: Frequency, tuning: Tuning
) -> Float[np.ndarray, "period period+horizon"]:
    """From each change in sales to the changes in price that follow. Sales stay at their last quarter's mean.

    After t months the response is (exp(-t / span) - exp(-t / delay)) / (span - delay).
    """
    since = frequency.value * np.maximum(np.arange(length + horizon) - np.arange(length + 1)[:, None], 0)
    span, delay = tuning.pass_through_span, tuning.pass_through_delay
    response = frequency.value * (np.exp(-since / span) - np.exp(-since / delay)) / (span - delay)
    undone = np.maximum(1 - np.arange(length, 0, -1) / frequency.periods_in(3), 0)
    return response[:-1] - undone[:, None] * response[-1]

"""The `simulate` verb."""

from dwellcast.data.simulate import ELASTICITY, Simulation, simulate_market
from dwellcast.data.simulate_sales import SimulatedSales, simulate_sales
from dwellcast.errors import DwellcastError


def simulate(
    *,
    regions: int | None = None,
    months: int = 180,
    sales: bool = False,
    elasticity: float | None = None,
    seed: int = 0,
) -> Simulation | SimulatedSales:
    """A seeded market with known truth: `.panel` for 100 regions or, with `sales`, `.sales` for 6.

    `elasticity` is the percent that a region's price gains in a month when its sales have run 1% high for three.
    """
    if not sales:
        chosen = ELASTICITY if elasticity is None else elasticity
        return simulate_market(regions=100 if regions is None else regions, months=months, elasticity=chosen, seed=seed)
    if elasticity is not None:
        raise DwellcastError("simulated sales have no elasticity. Leave out one of the two settings.")
    return simulate_sales(regions=6 if regions is None else regions, months=months, seed=seed)

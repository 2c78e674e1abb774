from datetime import date
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import dwellcast


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """Houses whose `worth` at the end of 2022 is known, three years of their sales, and a model of those.

    The price per square metre gives the answer away, as in many real files. Half of the houses never sell.
    """
    rng, count, sold = np.random.default_rng(0), 2400, 1500
    east, north = rng.uniform(0, 6, (2, count))
    area, rooms = rng.lognormal(4.6, 0.3, count).round(), rng.integers(2, 7, count)
    detached, own = rng.random(count) < 0.4, rng.normal(0, 0.06, count)
    worth = 9 + 0.8 * np.log(area) + 0.03 * rooms + 0.2 * detached + 0.2 * np.sin(east) + 0.05 * north + own
    homes = pl.DataFrame(
        {
            "unit": [f"House {number}" for number in range(count)],
            "region": np.where(east < 3, "West", "East"),
            "area": area,
            "rooms": rooms,
            "kind": np.where(detached, "detached", "terrace"),
            "lat": 52 + north / 111,
            "lon": east / 68,
        }
    )
    which, ago = rng.integers(count // 2, size=sold), np.append(0, rng.integers(1096, size=sold - 1))
    price = np.exp(worth[which] - 0.08 * ago / 365 + rng.normal(0, 0.04, sold)).round()
    days = np.datetime64(date(2022, 12, 31)) - ago.astype("m8[D]")
    sales = homes[which].with_columns(date=days, price=price, price_per_m2=price / area[which])
    folder = tmp_path_factory.mktemp("town")
    sales.write_csv(folder / "sales.csv")
    result = dwellcast.value(folder / "sales.csv", homes=homes, save=folder / "model")

    def value(homes, **settings):
        return dwellcast.value(folder / "sales.csv", homes=homes, load=folder / "model", **settings)

    return SimpleNamespace(homes=homes, sales=sales, worth=np.exp(worth), folder=folder, result=result, value=value)

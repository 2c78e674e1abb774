import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwellcast.charts.map_classes import growth_classes
from dwellcast.charts.maps import opening_view
from dwellcast.charts.outlines import outlines


@given(st.lists(st.floats(-0.9, 30) | st.just(np.nan), min_size=1, max_size=60))
def test_every_region_has_one_class_and_only_falls_point_down(values):
    growth = np.array(values)
    classes = growth_classes(growth)
    assert (sum(each.members.astype(int) for each in classes) == 1).all()
    assert len({each.colour for each in classes}) == len(classes) <= 8
    assert (sum(each.members for each in classes if each.symbol == "triangle-down") == (growth < 0)).all()


def test_a_few_far_regions_do_not_squeeze_the_rest():
    mainland = np.random.default_rng(0).uniform((-124, 26), (-70, 48), (300, 2))
    view = opening_view(np.vstack([mainland, [[-158, 21], [-150, 61]]]))
    assert ((mainland > view[0]) & (mainland < view[1])).all()
    assert view[0, 0] > -135
    assert opening_view(np.vstack([mainland[:10], [[-158, 21]]]))[0, 0] < -158


@pytest.mark.parametrize(
    ("point", "land"),
    [
        ((-97.7, 30.3), True),
        ((-94, 27), False),
        ((-1.9, 52.5), True),
        ((3, 55), False),
        ((126.9, 35.2), True),
        ((103.8, 1.35), True),
    ],
)
def test_outlines_hold_the_land_near_a_point_and_nothing_far_from_it(point, land):
    box = np.add(point, [[-3], [3]])
    rings = outlines(box)
    assert not ((rings < box[0]) | (rings > box[1])).any()
    (x0, y0), (x1, y1) = (rings[:-1] - point + 1e-4).T, (rings[1:] - point + 1e-4).T
    crossings = (y0 * y1 < 0) & ((x0 * y1 - x1 * y0) * (y1 - y0) > 0)
    assert (np.sign(y1 - y0)[crossings].sum() != 0) == land

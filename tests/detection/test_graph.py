import tracemalloc

import numpy as np
import pytest

from dwellcast.data.geography import haversine
from dwellcast.data.simulate import simulate_market
from dwellcast.detection.egcn.whitening import Whitening
from dwellcast.detection.graph import build_graph
from dwellcast.detection.settings import DetectionSettings


def dense(graph):
    matrix = np.zeros((len(graph.weights),) * 2)
    np.add.at(matrix, (np.arange(len(matrix))[:, None], graph.neighbours), graph.weights)
    return matrix


def test_haversine_gives_known_distances():
    places = np.array([[51.5074, -0.1278], [48.8566, 2.3522], [0, 179.5], [0, -179.5]])
    distance = haversine(places, places)
    assert [distance[0, 1], distance[2, 3], distance[1, 1]] == pytest.approx([343.6, 111.2, 0], abs=0.1)


@pytest.mark.parametrize("placed", [True, False])
def test_weights_are_the_heaviest_of_the_dense_blend(placed):
    rng = np.random.default_rng(0)
    sequences, places = rng.normal(size=(150, 30)), rng.uniform(40, 45, (150, 2))
    expected = np.corrcoef(sequences)
    if placed:
        distance = haversine(places, places)
        usual = np.median(np.sort(distance)[:, 8])
        expected = (np.exp(-distance / usual) + expected) / 2 * (distance <= 1.5 * usual)
    np.fill_diagonal(expected, 0)
    expected *= (expected >= np.sort(expected)[:, [-5]]) & (expected > 0)
    graph = build_graph(sequences, places if placed else None, edges=5, reach=1.5)
    np.testing.assert_allclose(dense(graph), expected, atol=1e-5)
    mean = expected @ sequences / np.maximum(expected.sum(1, keepdims=True), 1e-9)
    np.testing.assert_allclose(graph.mean(sequences, np.ones((150, 30), bool)), mean, atol=1e-4)


def test_far_and_empty_regions_are_isolated_and_unplaced_ones_go_by_correlation():
    rng = np.random.default_rng(0)
    sequences, places = rng.normal(size=(20, 30)), rng.uniform(40, 41, (20, 2))
    places[0], places[1], sequences[2], sequences[1] = (-30, 100), np.nan, np.nan, sequences[5]
    sequences[0] = -sequences[1]
    graph = build_graph(sequences, places, edges=4, reach=2)
    assert np.flatnonzero(graph.isolated).tolist() == [0, 2]
    assert (graph.neighbours[1, 0], graph.weights[1, 0]) == (5, pytest.approx(1))
    assert not dense(graph)[:, 2].any()


def test_memory_is_far_below_a_dense_array():
    rng, regions = np.random.default_rng(0), 4000
    sequences, places = rng.normal(size=(regions, 10)), rng.uniform(30, 50, (regions, 2))
    build_graph(sequences[:9], places[:9], edges=8)
    tracemalloc.start()
    build_graph(sequences, places, edges=8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * regions**2 / 2


def test_whitening_recovers_the_shocks_of_an_autoregression():
    shocks = np.random.default_rng(0).normal(size=(200, 150))
    changes = shocks.copy()
    for period in range(1, 150):
        changes[:, period] += 0.7 * changes[:, period - 1]
    whitening = Whitening.fit(changes, np.ones(changes.shape, bool), 12, DetectionSettings())
    assert np.corrcoef(whitening(changes)[:, 1:].ravel(), shocks[:, 1:].ravel())[0, 1] > 0.98
    np.testing.assert_allclose(whitening.undo(whitening(changes)), changes, atol=1e-4)


@pytest.mark.parametrize("placed", [True, False])
def test_a_large_panels_pools_keep_nearly_all_of_the_weight(placed):
    panel = simulate_market(regions=2500, months=60).panel
    changes = np.diff(np.log(panel.price))
    sequences, places = changes - changes.mean(0), panel.coordinates if placed else None
    pooled, exact = (build_graph(sequences, places, edges=8, pool=pool).weights for pool in (500, 2500))
    assert 0.97 < pooled.sum() / exact.sum() < 1

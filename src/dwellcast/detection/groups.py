"""Groups of neighbours that moved together away from the rest. They explain each other, so none stands out alone."""

from __future__ import annotations

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.data.gaps import interpolated
from dwellcast.data.medians import median, robust_deviation
from dwellcast.data.panel import Grid
from dwellcast.detection import robust
from dwellcast.detection.changes import LocalChanges
from dwellcast.detection.episodes import NONE, RAMP, measured, quarter_before
from dwellcast.detection.graph import Graph
from dwellcast.detection.settings import DetectionSettings


def group_episodes(
    local: LocalChanges, logs: Grid, graph: Graph, target: str, frequency: Frequency, settings: DetectionSettings
) -> pl.DataFrame:
    """Each group's move, once, with its members. `logs` are the plain figures, on which it is measured."""
    level = np.where(robust.spanned(local.seen), local.changes.cumsum(1), np.nan)
    clusters = pl.concat(
        _clusters(level, graph, frequency.periods_in(months), settings.material(target), frequency, settings)
        for months in settings.group_months
    )
    logs = np.where(local.seen.any(1, keepdims=True), logs, np.nan)
    filled = np.where(robust.spanned(np.isfinite(logs)), interpolated(logs), np.nan) if len(clusters) else logs
    told, episodes = {direction: np.zeros(level.shape, bool) for direction in (-1, 1)}, [NONE]
    # The clusters of one window and direction are one group, less those that a stronger group has told of.
    windows = clusters.group_by("first", "last", "direction", maintain_order=True).agg("members", "score", "mass")
    for first, last, direction, members, scores, _ in windows.sort(-pl.col("mass").list.sum(), "first", "last").rows():
        new = [at for at, rows in enumerate(members) if told[direction][rows, first : last + 1].any(1).mean() < 1 / 3]
        if new:
            rows = np.concatenate([members[at] for at in new])
            found = {"score": max(scores[at] for at in new), "first": first, "last": last, "direction": direction}
            episodes.append(_episode(found, rows, logs, filled, target, frequency, settings))
            for start, end in [(first, last), *episodes[-1].select("first", "last").rows()]:
                told[direction][rows, start : end + 1] = True
    return pl.concat(episodes)


def net_of_groups(episodes: pl.DataFrame, groups: pl.DataFrame, logs: Grid, frequency: Frequency) -> pl.DataFrame:
    """A member's move counts by how far it outran its group's, over the larger of the two. So a group is told once."""
    row, first, peak, last, size = (episodes[name].to_numpy() for name in ("row", "first", "peak", "last", "size"))
    share = np.ones(len(episodes))
    for members, kind, start, end, shared in groups.select("members", "kind", "first", "last", "size").rows():
        alike = np.isin(row, members) & (episodes["kind"] == kind).to_numpy() & (first <= end) & (last >= start)
        for at in np.flatnonzero(alike):
            moves = _moves(logs[[row[at], *members]], first[at], peak[at], frequency)
            larger = max(np.log1p([size[at] / 100, shared / 100]), key=abs)
            share[at] = min(share[at], (moves[0] - np.nanmean(moves[1:])) / larger)
    return episodes.with_columns(score=pl.col("score") * np.maximum(share, 0))


def _clusters(
    level: Grid, graph: Graph, length: int, material: float, frequency: Frequency, settings: DetectionSettings
) -> pl.DataFrame:
    """In the windows of this length that end each quarter: the connected sets of regions that all moved far one way.

    A move is in robust deviations of all regions' moves in its window, or in the typical window if that is more.
    """
    ends = np.arange(level.shape[1] - 1, length - 1, -frequency.periods_in(3))
    moves = level[:, ends] - level[:, ends - length]
    moves -= median(moves, 0)
    spread = robust_deviation(moves, 0)
    typical = median(spread, 1) if len(ends) else 0
    deviations = np.nan_to_num(moves / np.fmax(np.fmax(spread, typical), robust.LEAST_SCALE))
    side = np.sign(deviations).astype(np.int8) * (np.abs(deviations) > settings.member_deviations)
    side *= np.abs(moves) > material

    row, window = np.nonzero(side)
    cell = np.full(side.shape, -1)
    cell[row, window] = np.arange(len(row))
    others, edges = graph.neighbours[row, : settings.group_edges], graph.weights[row, : settings.group_edges]
    joined = (side[others, window[:, None]] == side[row, window, None]) & (edges > 0)
    # One link may be chance, so a member needs two.
    joined &= joined.sum(1, keepdims=True) > 1
    joined &= joined.any(1)[cell[others, window[:, None]]]
    cells = {"row": row, "last": ends[window], "direction": side[row, window], "score": np.abs(deviations[row, window])}
    return (
        pl.DataFrame(cells | {"cluster": _components(cell[others, window[:, None]], joined)})
        .group_by("cluster", "last", "direction", maintain_order=True)
        .agg(members="row", score=pl.col("score").median(), mass=(pl.col("score") - settings.member_deviations).sum())
        .filter(pl.col("members").list.len() >= settings.least_members, pl.col("score") >= settings.group_deviations)
        .with_columns(first=pl.col("last") - length + 1)
    )


def _components(
    others: Int[np.ndarray, "node edge"], joined: Bool[np.ndarray, "node edge"]
) -> Int[np.ndarray, " node"]:
    """For each node, the lowest that it is connected to, by edges taken both ways."""
    label, one, other = np.arange(len(others)), np.nonzero(joined)[0], others[joined]
    while (label[one] != label[other]).any():
        np.minimum.at(label, one, label[other])
        np.minimum.at(label, other, label[one])
        label = label[label]
    return label


def _episode(
    found: dict[str, float],
    members: Int[np.ndarray, " member"],
    logs: Grid,
    filled: Grid,
    target: str,
    frequency: Frequency,
    settings: DetectionSettings,
) -> pl.DataFrame:
    """Dated on two indices, of the members and of the rest. Sized by the regions that have figures at both dates."""
    rest = ~np.isin(np.arange(len(logs)), members)
    own = np.where(np.isfinite(logs[members]).mean(0) > 1 / 2, robust.chained(filled[members]), np.nan)
    stretch = pl.DataFrame([found | {"shape": RAMP}])
    episode = measured(stretch, own[None], robust.chained(filled[rest])[None], target, frequency, settings)
    if episode.is_empty():
        return NONE
    direction, moves = found["direction"], _moves(logs, episode["first"].item(), episode["peak"].item(), frequency)
    others = robust.mean(np.nan_to_num(moves), rest & np.isfinite(moves))[0]
    members = members[direction * (moves[members] - others) > 0]
    if len(members) < settings.least_members:
        return NONE
    change = moves[members].mean()
    sizes = {"size": change - others, "change": change, "compared_change": others}
    return episode.with_columns(
        **{name: 100 * np.expm1(size) for name, size in sizes.items()},
        members=pl.Series([members[np.argsort(-direction * moves[members], kind="stable")].tolist()]),
    )


def _moves(logs: Grid, first: int, peak: int, frequency: Frequency) -> Float[np.ndarray, " region"]:
    """From the quarter before `first` to `peak`."""
    return logs[:, peak] - quarter_before(logs, np.full((len(logs), 1), first), frequency.periods_in(3))[:, 0]

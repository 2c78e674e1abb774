"""The default detector's false alarms in quiet markets, and what each of its parts adds on planted episodes.

python benchmarks/anomalies_accuracy.py quiet [--set NAME=VALUE]
python benchmarks/anomalies_accuracy.py parts SOURCE... [--places FILE] [--set NAME=VALUE]

The sources are read as one panel. `--set` changes a field of `DetectionSettings`, and may be repeated.
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np

import dwellcast
from dwellcast.api.sources import as_panel
from dwellcast.data.simulate import simulate_market
from dwellcast.detection.egcn.detector import Egcn
from dwellcast.detection.planting import plant
from dwellcast.detection.registry import get_detector
from dwellcast.detection.settings import DetectionSettings
from dwellcast.studies.settings import with_settings

PLANTED = 150
"""Plantings are repeated until there are about this many episodes."""


def quiet(detector):
    """Every other market has no coordinates, a tenth of the sales with Poisson noise, and regional trends."""
    for regions, months in ((300, 240), (100, 400), (100, 120), (200, 40), (30, 180), (8, 120)):
        shares, groups, shocks = [], 0, 0
        for seed in range(2000, 2000 + min(40, 1200 // regions)):
            panel, rng = simulate_market(regions=regions, months=months, seed=seed).panel, np.random.default_rng(seed)
            if seed % 2:
                price = panel.price * np.exp(rng.normal(0, 0.001, (regions, 1)) * np.arange(months))
                panel = replace(panel, price=price, coordinates=None, volume=rng.poisson(panel.volume / 10))
            found = detector.detect(panel)
            shares.append(found.flagged.mean())
            groups, shocks = groups + len(found.groups), shocks + len(found.shocks)
        print(
            f"{regions} x {months}, {len(shares)} markets: {np.mean(shares):.1%} flagged, at most {max(shares):.1%}; "
            f"{groups} groups and {shocks} market shocks in all"
        )


def parts(detector, panel):
    variants = {
        "egcn": detector,
        "no entropy channels": replace(detector, entropy=False),
        "no scan": replace(detector, scan=False),
        "no graph": replace(detector, neighbours=0),
        "no graph layer": replace(detector, settings=replace(detector.settings, layer_penalty=1e12)),
        "z-score": get_detector("z-score"),
    }
    print(f"{panel!r}: {detector.detect(panel).flagged.sum()} flagged with nothing planted")
    plantings = [plant(panel, seed=500 + seed) for seed in range(-(-16 * PLANTED // len(panel.regions)))]
    for name, variant in variants.items():
        precision, found = [], defaultdict(list)
        for planted in plantings:
            result = variant.detect(planted.panel)
            precision.append(planted.average_precision(result.scores.score))
            for row, shape in zip(planted.rows, planted.shapes, strict=True):
                found[shape].append(result.flagged[row])
        print(f"{name}: average precision {np.mean(precision):.2f}", end="; found ")
        print(", ".join(f"{shape} {np.mean(flags):.0%}" for shape, flags in sorted(found.items())), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("quiet", "parts"))
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--places")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    given = parser.parse_args()
    egcn = Egcn(settings=with_settings(DetectionSettings(), dict(each.split("=", 1) for each in given.set)))
    quiet(egcn) if given.what == "quiet" else parts(egcn, as_panel(dwellcast.read(*given.sources, places=given.places)))

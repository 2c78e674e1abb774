"""The default detector's false alarms in quiet markets, and what each of its parts adds on planted episodes.

python benchmarks/anomalies_accuracy.py quiet
python benchmarks/anomalies_accuracy.py parts FILE...
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np

import dwellcast
from dwellcast.data.simulate import simulate_market
from dwellcast.detection.egcn.detector import Egcn
from dwellcast.detection.planting import plant
from dwellcast.detection.registry import get_detector

VARIANTS = {
    "egcn": Egcn(),
    "no entropy channels": Egcn(entropy=False),
    "no scan": Egcn(scan=False),
    "no graph": Egcn(neighbours=0),
    "untrained network": Egcn(training=replace(Egcn().training, epochs=0)),
    "z-score": get_detector("z-score"),
}


def quiet():
    """Every other market has no coordinates, a tenth of the sales with Poisson noise, and regional trends."""
    for regions, months in ((300, 240), (100, 400), (100, 120), (200, 40), (30, 180), (8, 120)):
        shares = []
        for seed in range(1000, 1000 + min(40, 1200 // regions)):
            panel, rng = simulate_market(regions=regions, months=months, seed=seed).panel, np.random.default_rng(seed)
            if seed % 2:
                price = panel.price * np.exp(rng.normal(0, 0.001, (regions, 1)) * np.arange(months))
                panel = replace(panel, price=price, coordinates=None, volume=rng.poisson(panel.volume / 10))
            shares.append(Egcn().detect(panel).flagged.mean())
        print(f"{regions} x {months}, {len(shares)} markets: {np.mean(shares):.1%} flagged, at most {max(shares):.1%}")


def parts(sources, seeds=range(500, 504)):
    panels = [dwellcast.read(source) for source in sources]
    plantings = [[plant(panel, seed=seed) for seed in seeds] for panel in panels]
    for name, detector in VARIANTS.items():
        precision, found = [], defaultdict(list)
        for planted in sum(plantings, []):  # noqa: RUF017
            result = detector.detect(planted.panel)
            precision.append(planted.average_precision(result.scores.score))
            for row, shape in zip(planted.rows, planted.shapes, strict=True):
                found[shape].append(result.flagged[row])
        print(f"{name}: average precision", np.reshape(precision, (len(panels), -1)).mean(1).round(2), end="; found ")
        print(", ".join(f"{shape} {np.mean(flags):.0%}" for shape, flags in sorted(found.items())), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("quiet", "parts"))
    parser.add_argument("sources", nargs="*")
    given = parser.parse_args()
    quiet() if given.what == "quiet" else parts(given.sources)

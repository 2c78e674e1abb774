"""The bubble test's false alarms and power in simulated markets, and what followed its flags in real ones.

python benchmarks/bubbles_accuracy.py simulated [--critical VALUE]
python benchmarks/bubbles_accuracy.py record SOURCE... [--against FILE[:COLUMN]] [--critical VALUE]
"""

import argparse
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import dwellcast
from dwellcast.exuberance.explosive import RISE
from dwellcast.exuberance.simulate import MARKETS, without_bubbles

REGIONS, MONTHS = 900, 300
FALL, YEARS = 0.1, 3


def simulated(critical):
    """A planted boom's growth rises by 7% of itself each month of the last three years."""
    tests = {"default": {"critical": critical}, "lags=1": {"lags": 1}}
    print(f"Of {REGIONS} regions, flagged in the last month / in any of {MONTHS}:")
    for kind in MARKETS:
        panel = without_bubbles(kind, regions=REGIONS, months=MONTHS, seed=100)
        states = {
            name: dwellcast.bubbles(panel, **options).dating.state[:-1] == RISE for name, options in tests.items()
        }
        print(
            f"{kind:22}", *(f"{name} {s[:, -1].mean():5.1%} / {s.any(1).mean():6.1%}  " for name, s in states.items())
        )
    boom = 1.07 ** np.clip(np.arange(MONTHS) - MONTHS + 37, 0, None) - 1
    for kind in ("season", "smoothed index", "noisy median"):
        panel, found = without_bubbles(kind, regions=REGIONS, months=MONTHS, seed=101), []
        for gain in (0.25, 0.5, 0.75):
            planted = replace(panel, price=panel.price * (1 + gain) ** (boom / boom[-1]))
            found.append(f"{gain:+.0%}: {dwellcast.bubbles(planted, critical=critical).explosive.mean():.0%}")
        print(f"Booms found, with {kind}:", ", ".join(found))


def record(sources, against, critical):
    """Each flag uses the data up to its date. It is followed by a fall if prices are ever 10% below that date's."""
    for name, options in {"default": {"critical": critical}, "lags=1": {"lags": 1, "window": 27}}.items():
        found = dwellcast.bubbles(*sources, against=against, **options)
        price, ahead = found.panel.price, YEARS * found.panel.frequency.per_year
        for measure, values in {"prices": price, **({"the ratio": found.tested[:-1]} if against else {})}.items():
            lowest = sliding_window_view(values[:, 1:], ahead, axis=1).min(-1) / values[:, :-ahead]
            known = np.isfinite(lowest) & np.isfinite(found.dating.statistic[:-1, :-ahead])
            flagged, fell = known & (found.dating.state[:-1, :-ahead] == RISE), known & (lowest <= 1 - FALL)
            print(
                f"{name}, a fall in {measure}: after {fell[flagged].mean():.0%} of {flagged.sum():,} flags "
                f"in {flagged.any(1).sum()} regions, and {fell[known & ~flagged].mean():.0%} of "
                f"{(known & ~flagged).sum():,} periods without; {flagged[fell].mean():.0%} of the periods "
                "before a fall had a flag"
            )
    print(found.panel)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("simulated", "record"))
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--against")
    parser.add_argument("--critical", type=float)
    given = parser.parse_args()
    simulated(given.critical) if given.what == "simulated" else record(given.sources, given.against, given.critical)

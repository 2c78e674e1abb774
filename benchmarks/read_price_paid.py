"""Time and peak memory of turning a generated Price Paid file into a monthly panel of medians and counts.

python benchmarks/read_price_paid.py write FILE [--rows 30000000]    # about 175 bytes a row
python benchmarks/read_price_paid.py read FILE
"""

import argparse
import resource
import time
from pathlib import Path

BATCH = 500_000
DISTRICTS = 330


def write(path, rows):
    """The bulk layout, every field quoted: random ids, days, addresses and prices, with 5% in category B."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    letters = pl.Series(list("ABDEFGHJLNPQRSTUWXYZ"))

    def pick(size, *choices):
        return pl.Series(choices).gather(rng.integers(len(choices), size=size))

    def digits(size, width):
        return pl.Series(rng.integers(10**width, size=size)).cast(pl.String).str.zfill(width)

    with path.open("wb") as file:
        for start in range(0, rows, BATCH):
            size = min(BATCH, rows - start)
            district = pl.Series(rng.integers(DISTRICTS, size=size)).cast(pl.String)
            day = rng.integers(9131, 20089, size=size)
            serial = pl.Series(np.arange(start, start + size)).cast(pl.String).str.zfill(12)
            postcode = pick(size, *letters) + pick(size, *letters) + digits(size, 2) + " " + digits(size, 1)
            house = pl.select(
                pl.when(pl.Series(rng.random(size) < 0.15)).then(pl.lit("ORCHARD HOUSE")).otherwise(digits(size, 2))
            )
            columns = [
                "{" + digits(size, 8) + "-" + digits(size, 4) + "-4C0D-81C5-" + serial + "}",
                pl.Series(np.exp(rng.normal(11 + (day - 9131) / 7000, 0.5)).astype(int)),
                pl.Series(day, dtype=pl.Int32).cast(pl.Date).cast(pl.String) + " 00:00",
                postcode + pick(size, *letters) + pick(size, *letters),
                *(pick(size, *choices) for choices in ("DSTF", "NNNNY", "FFL")),
                house.to_series(),
                pick(size, *[""] * 7, "FLAT 12"),
                pick(size, "EGERTON GARDENS", "HIGH STREET", "BATTLEDOWN APPROACH"),
                pick(size, "", "WHITECROFT"),
                "TOWN " + district,
                "THE DISTRICT " + district,
                pick(size, "GREATER LONDON", "GLOUCESTERSHIRE"),
                pick(size, *"A" * 19, "B"),
                pick(size, "A"),
            ]
            table = pl.DataFrame({str(number): column for number, column in enumerate(columns)})
            table.write_csv(file, include_header=False, quote_style="always")


def read(path):
    start = time.perf_counter()
    import dwellcast

    reading = dwellcast.inspect(path)
    panel = reading.data.to_panel()
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(*reading.warnings(), reading.data, panel, sep="\n")
    print(f"{path.stat().st_size / 1e9:.2f} GB of text in {seconds:.1f} s, with a peak of {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["write", "read"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=30_000_000)
    arguments = parser.parse_args()
    write(arguments.file, arguments.rows) if arguments.step == "write" else read(arguments.file)

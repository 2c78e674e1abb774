"""What the page says about how to read its tables. None of it depends on the results."""

from dwellcast.studies.reconstruction.tables import LEAST_ROWS

PROTOCOLS = f"""\
The paper's protocol fills each gap from the sales on both sides of it, so a window can hold a trace of its own \
target. It also scores the filled months. Its second set of rows scores the same forecasts on real sales alone. \
The leak-free protocol fills each month from earlier sales only, and trains and scores on real sales.

"Last sale" repeats the unit's latest real sale, and "last value" the window's last month, filled or not. \
A cell is empty where there were too few windows to train on, or fewer than {LEAST_ROWS} rows to score."""

SAME_ROWS = """\
Drop forecasts only the sales that follow an unbroken run of months with sales, which are those of the busiest \
units. Here every strategy is scored on just those."""

RELATIVE = """\
The paper standardises price levels, so a model must learn each level anew. Here the inputs and the target are logs \
relative to the mean of the window's last three months."""

DENSITY = "One model is trained on the units of all the groups, and scored on each group."

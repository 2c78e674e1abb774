"""What the page says about each experiment."""

ERRORS = """Each model is fitted once on {regions:,} regions up to {split}, and forecasts from there. The detector \
"none" is no clustering. A column such as mase_24 is the mean over the first 24 months, and then over regions.

MASE divides by a region's mean absolute one-step change in training. MSE and MAE are in its standard deviations in \
training. Every network's fit has the same budget, which is small: these figures compare splits, not architectures."""

ALL_YEARS = """This is the paper's protocol. The detector has seen the years that are forecast, so these are not \
errors that could have been had at the time."""

OTHER = """The models are those fitted above. Each detector splits the other panel on its own history up to the same \
date, and each of its clusters takes the model of the matching cluster."""

RANDOM = """Two models can differ from one for reasons that have nothing to do with anomalies, so each detector's \
split is set against a random one of the same sizes. A negative change or difference favours the detector. "Clearly" \
means a Wilcoxon p-value under 0.05 after Holm's adjustment for all the tests here.

The tests pair regions, and take them to be independent. They share one market and one fit, so the p-values are too \
small, and luck in training passes for an effect. Believe a detector only if it wins across models and horizons."""

COUNTS = """The maps show flags fitted on all years. The autoencoders flag scores above the mean plus 1.5 standard \
deviations, so their counts reflect the shape of their scores and not whether anything happened."""

PLANTED = """One region in sixteen is given an episode of one of eleven shapes, with a random date, length and size. \
The panel's own real episodes count as false alarms."""

PLACEBO = """Each placebo moves the series to random places on the map and shuffles each one's periods, and the \
detector is trained again. Welch's test compares the regions' real scores with all their placebo scores."""

STABILITY = """One setting is changed at a time. The Jaccard index is the number of regions flagged both times over \
the number flagged either time. The default detector is not trained, so its graph and penalties are varied."""

"""Which regions' prices are rising explosively, and where each stands in its cycle."""

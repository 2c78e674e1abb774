"""What goes with the prices: coordinates, larger areas, weights and covariates."""

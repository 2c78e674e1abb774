"""What goes with the prices: coordinates, larger areas and covariates."""

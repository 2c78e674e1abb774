"""Models, their inputs and their bands."""

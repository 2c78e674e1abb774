"""Layers and the one training loop. Knows nothing of housing."""

"""How the KAN's weights are made. Only `scripts/train_prior.py` and the tests run this."""

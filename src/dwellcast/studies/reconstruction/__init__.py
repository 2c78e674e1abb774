"""The experiments of the paper on volatility-aware reconstruction."""

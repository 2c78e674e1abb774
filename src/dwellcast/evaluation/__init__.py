"""Metrics and the walk-forward backtest."""

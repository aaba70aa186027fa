"""Backtests, the walk-forward test with its verdict, and the report."""

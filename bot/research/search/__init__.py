"""The search of a strategy's parameters and risk settings."""

"""A MetaTrader 5 terminal as the broker."""

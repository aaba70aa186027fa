"""Bars, timeframes, terms, money and clocks."""

"""Bars, history files, the terms of a symbol and money arithmetic."""

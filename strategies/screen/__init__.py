"""The screen: finds what foretells a move, in one symbol or in several together, and turns it into a forecast."""

"""The trading program."""

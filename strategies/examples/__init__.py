"""The strategy files that `init --strategy` writes."""

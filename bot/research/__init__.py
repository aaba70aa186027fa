"""Statistics, the walk-forward test and the report."""

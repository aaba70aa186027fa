"""The cycle, and the drivers that tick it live and on history."""

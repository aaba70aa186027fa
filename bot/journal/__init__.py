"""The state folder, the SQLite journal in it, and its records in words and tables."""

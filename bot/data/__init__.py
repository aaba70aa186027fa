"""History files, the catalogue of symbols, saved terms and the demo market."""

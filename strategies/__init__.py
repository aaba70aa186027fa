"""What to hold: features, learners, baselines and model files."""

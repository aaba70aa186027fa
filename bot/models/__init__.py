"""Where strategies come from: training jobs, users' files, checkpoints and retraining."""

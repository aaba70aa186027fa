"""What to hold: features, learners, baselines and model files."""

from strategies.base import Plan

__all__ = ["Plan"]

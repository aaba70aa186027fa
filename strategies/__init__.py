"""What to hold: features, learners, baselines and model files."""

from strategies import indicators
from strategies.base import Plan
from strategies.parameters import parameter

__all__ = ["Plan", "indicators", "parameter"]

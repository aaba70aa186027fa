"""The settings of the two learners."""

from pydantic import ConfigDict

from kernels.settings import Settings


class EvdSettings(Settings):
    model_config = ConfigDict(extra="allow")
    explore: bool = False


class GeneticSettings(Settings):
    model_config = ConfigDict(extra="allow")

"""Settings of the walk-forward test."""

from kernels.settings import Settings


class Validation(Settings):
    pass

"""Runs a command in this process, which spares each test the imports."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from bot.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        """The one line that a user's mistake ends in."""
        assert (self.status, self.out) == (2, "")
        assert [line.startswith("Error: ") for line in self.err.splitlines()].count(True) == 1
        return self.err.splitlines()[-1]


def run(*words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(word) for word in words])
    return Result(status, out.getvalue(), err.getvalue())

import os
import sys

import pytest

from bot.models.background import in_background
from kernels.errors import UserError


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not tell a process's group")
def test_ctrl_c_cannot_reach_a_training_even_as_it_starts():
    assert in_background(os.getpgrp).result(60) != os.getpgrp()


def test_what_a_training_prints_does_not_spoil_its_answer():
    assert in_background(os.write, 1, b"noise").result(60) == len(b"noise")


@pytest.mark.parametrize(("work", "cause"), [((os._exit, 3), "ended early"), ((int, "x"), "ValueError")])
def test_a_training_that_fails_gives_its_cause(work, cause):
    with pytest.raises(UserError, match=cause):
        in_background(*work).result(60)

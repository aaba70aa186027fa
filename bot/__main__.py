"""`python -m bot`."""

import gc
import os
import sys

if __name__ == "__main__":
    # `python -m` looks for modules in the working folder first, where a user may keep a strategies.py or a random.py.
    if sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(__file__)):  # noqa: PTH109, PTH120
        del sys.path[0]
    from bot.cli import main

    # These keep records of every bar, which the garbage collector would search again and again, and once more at exit.
    if sys.argv[1:2] in (["replay"], ["train"], ["validate"], ["optimize"], ["challenge"]):
        gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    sys.exit(status)

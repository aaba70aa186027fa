"""`python -m bot`."""

import gc
import sys

from bot.cli import main

if __name__ == "__main__":
    # These keep records of every bar, which the garbage collector would search again and again, and once more at exit.
    if sys.argv[1:2] in (["replay"], ["train"], ["validate"]):
        gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    sys.exit(status)

"""History files for the tests to read."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bot.config import load
from bot.data.demo import noise, plant
from bot.data.history import load_market
from kernels.errors import UserError

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="no real data")

BARS = plant(noise, 1, 400).bars
"""From Monday 2 January 2017 into the 24th."""


def table(bars=BARS):
    return pd.DataFrame(bars).astype({"time": "datetime64[s]", "volume": int, "spread": int})


def text(frame=None, **spelling):
    return (table() if frame is None else frame).to_csv(**{"index": False, "lineterminator": "\n"} | spelling)


def read(folder, content, *overrides, name="EURUSD.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_market(str(path), load(None, overrides))


def refusal(folder, content, *overrides, **naming):
    with pytest.raises(UserError) as raised:
        read(folder, content, *overrides, **naming)
    return str(raised.value)


def assert_same(bars, expected=BARS, fields=BARS.dtype.names):
    for field in fields:
        np.testing.assert_array_equal(bars[field], expected[field], err_msg=field)

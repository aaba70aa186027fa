"""Values that MetaTrader 5's own indicators gave, as their users exported and published them."""

import numpy as np
import pytest

from bot.market.bars import BAR
from strategies import indicators

# From github.com/Hamza-Gits/fx-strategy-validator: high, low and close of XAUUSD on each day from 4 January 2021.
GOLD_DAYS = """
1944.43 1907.72 1943.23   1953.09 1934.31 1950.03   1959.29 1900.83 1918.79   1927.64 1906.77 1913.51
1917.48 1828.27 1849.04   1855.59 1817.00 1844.45   1863.80 1836.70 1855.31   1862.94 1841.91 1844.68
1857.45 1830.94 1846.46   1856.85 1823.39 1827.65   1840.72 1810.29 1837.52   1845.51 1833.12 1839.63
1871.73 1832.49 1871.42   1875.01 1858.32 1869.80   1870.81 1837.40 1854.67   1867.93 1847.11 1855.94
1861.73 1848.40 1851.43
"""
# From github.com/terrylica/mql5-crossover: EURUSD's close in points above 1.162, each minute from 13:24 on 2025-10-08.
EURO_MINUTES = """
29 27 32 55 69 73 58 64 71 64 61 70 66 81 74 64 59 81 85 85 96 95 96 113 100 101 100 99 95 80 98 93 83 159 128 136 141
125 113 99 114 125 113 131 121 114 102 88 110 111 117 104 103 102 99 96 89 88 82 73 78 69 65 89 96 88 88 96 77 80 80 95
93 105 100 104 108 99 82 79
"""


def test_atr_of_14_bars():
    prices = np.array(GOLD_DAYS.split(), float).reshape(-1, 3)
    bars = np.zeros(len(prices), BAR)
    bars["high"], bars["low"], bars["close"] = prices.T
    assert indicators.atr(bars)[14:].round(3).tolist() == [33.298, 33.444, 30.220]


def test_rsi_of_14_bars():
    """The terminal's series began earlier, and a trace of that is still in its values."""
    closes = 1.162 + np.array(EURO_MINUTES.split(), float) / 100_000
    assert indicators.rsi(closes)[-5:].tolist() == pytest.approx([55.50, 57.18, 52.38, 44.74, 43.54], abs=0.02)

"""One symbol's history on the OpenCL device, where many settings trade it side by side."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bot.config import Config
from bot.engine.timetable import MONDAY
from bot.market import money
from bot.market.bars import DAY, HOUR
from bot.market.market import Market
from bot.market.rollover import WEEK
from kernels.device import open_device
from kernels.trading import FAR, MOST_UNITS, Payoffs, Prices, Rules, Track
from strategies import ranges
from strategies.base import Bars, Floats
from strategies.causality import Columns

RULES = {
    "stop": "stop_atr",
    "target": "target_atr",
    "trail": "trail_atr",
    "break_even": "break_even_atr",
    "max_steps": "max_bars",
    "cooldown": "cooldown_bars",
    "max_units": "max_units",
    "lots": "lots",
    "stake": "percent",
}
"""The risk key behind each of the kernel's rules. No other can differ from one setting to the next."""


class DeviceMarket:
    def __init__(self, config: Config, market: Market, cuts: Sequence[int], searched: Collection[str]) -> None:
        """`config` is the symbol's own. A new block of results begins at each of the times in `cuts`."""
        self._config, self._terms = config, market.terms
        breaks_even = config.risk.break_even_atr or "break_even_atr" in searched
        self._most_units = 1 if breaks_even else MOST_UNITS
        """Where several units break even depends on which of their tickets were closed, and only a replay knows."""
        bars, terms = market.bars, market.terms
        self._origin = money.on_tick(terms, float(bars["open"][len(bars) // 2]))
        """Prices count from here, so that single precision holds every tick."""
        tables = money.tables(bars, terms, config.quiet_hours(), market.rates)
        self.may_trade = tables.may_trade
        spreads, usual_range = money.spreads(terms, bars), ranges.stop_range(bars) / terms.tick_size
        usual_range[: ranges.PERIOD] = -1
        # The first bar only closes, so the steps are the bars after it.
        payoffs = Payoffs(
            levels=np.stack([tables.short, np.zeros(len(bars)), tables.long])[:, 1:],
            rise=np.append(tables.buy[1:], tables.buy[-1]),
            fall=np.append(tables.sell[1:], tables.sell[-1]),
            free=tables.may_trade[1:],
        )
        prices = Prices(
            open=self._ticks(bars["open"][1:]),
            high=self._ticks(bars["high"][1:]),
            low=self._ticks(bars["low"][1:]),
            last_close=self._ticks(bars["close"][:-1]),
            spread=spreads[1:] / terms.tick_size,
            range=usual_range[:-1],
            tick_value=tables.price_value[1:] * terms.tick_size,
            may_enter=spreads[1:] / terms.point <= (config.risk.max_spread_points or math.inf) + 1e-6,
            must_close=_weekend(config, bars)[1:],
            slippage=terms.slippage_points / terms.tick_points,
            nearest=max(math.ceil(terms.stops_level / terms.tick_points), 1),
            commission=terms.commission,
        )
        device = open_device(config.compute.device, large_jobs=True)
        self._track = Track(device, payoffs, prices, cuts=bars["time"][1:].searchsorted(cuts).tolist())

    def pack(self, columns: Columns) -> tuple[NDArray[np.int8], NDArray[np.float32] | None] | None:
        """One set of answers as the kernel takes it, or None if it cannot."""
        units, pitch = columns["units"], self._track.pitch
        if max(units.max(), -units.min()) > self._most_units:
            return None
        wanted = np.zeros(pitch, np.int8)
        wanted[: len(units)] = units
        if len(columns) == 1:
            return wanted, None
        planned = np.full((2, pitch), FAR, np.float32)
        for row, name in zip(planned, ("stop", "target"), strict=True):
            if name in columns:
                row[: len(units)] = np.nan_to_num(np.rint(self._ticks(columns[name])), nan=FAR, posinf=FAR, neginf=FAR)
        return wanted, planned

    def trade(
        self,
        packed: Sequence[tuple[NDArray[np.int8], NDArray[np.float32] | None]],
        rows: NDArray[np.intp],
        searched: Mapping[str, Floats],
    ) -> NDArray[np.float32]:
        """Each setting follows one of the `packed` rows, with its own value of each `searched` risk key."""
        wanted, planned = np.stack([units for units, _ in packed]), None
        if any(levels is not None for _, levels in packed):
            unplanned = np.full((2, self._track.pitch), FAR, np.float32)
            planned = np.stack([unplanned if levels is None else levels for _, levels in packed])
        return self._track.trade(wanted, planned, rows, self._rules(searched, len(rows)))

    def _rules(self, searched: Mapping[str, Floats], count: int) -> Rules:
        risk = self._config.risk
        rules = {rule: searched.get(key, np.full(count, getattr(risk, key) or 0.0)) for rule, key in RULES.items()}
        if risk.percent:
            rules["stake"] = rules["stake"] * self._config.simulator.balance / 100
        else:
            rules["lots"] = np.maximum(rules["lots"], self._terms.volume_min)
        return Rules(**rules)

    def _ticks(self, prices: Floats) -> Floats:
        return np.round((prices - self._origin) / self._terms.tick_size, 3)


def _weekend(config: Config, bars: Bars) -> NDArray[np.bool_]:
    """The bars from the hour that is set on Friday, and each week's last one."""
    if (hour := config.risk.weekend_flat_hour) is None:
        return np.zeros(len(bars), bool)
    times = bars["time"]
    return ((times - MONDAY) % WEEK >= 4 * DAY + hour * HOUR) | (np.diff(times, append=times[-1]) > DAY + DAY // 2)

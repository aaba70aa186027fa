"""Finds the rate that turns a symbol's profit into the account's currency, among the histories at hand."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from bot.data.catalogue import NO_RATE, fixed_rate_advice
from bot.data.history.reading import HistoryFile
from bot.data.history.sheet import Ints, Mask
from bot.market.bars import DAY, between, iso, resampled
from bot.market.market import Market
from bot.market.names import currencies, is_currency_pair, pair_of
from bot.market.rates import Rates
from kernels.errors import UserError

STALE = 7 * DAY
"""A rate serves for no longer, which is more than any holiday."""

Leg = tuple[str, str]
"""From one currency to another."""


class Converter:
    def __init__(self, histories: Sequence[HistoryFile], start: int | None, end: int | None) -> None:
        """The rates must reach the bars from `start` up to `end`."""
        self._start, self._end = start, end
        self._pairs: dict[Leg, HistoryFile] = {}
        for history in histories:
            if is_currency_pair(history.symbol):
                base, quote = currencies(history.symbol)
                self._pairs.setdefault((base, quote), history)
                self._pairs.setdefault((quote, base), history)
        self._rates: dict[tuple[Leg, ...], Rates] = {}

    def converted(self, markets: Sequence[Market]) -> list[Market]:
        lacking = [market for market in markets if market.terms.conversion_rate == NO_RATE and not self._routes(market)]
        if lacking:
            sources, terms = ", ".join(market.source for market in lacking), lacking[0].terms
            pairs = ", ".join(dict.fromkeys(_pair(market) for market in lacking if market.terms.profit_currency))
            by_file = f"give the history of {pairs} with --also FILE, or `fetch` it. For one fixed rate instead, "
            raise UserError(
                f"The profit of {sources} cannot be converted to {terms.currency}: "
                f"{by_file * bool(pairs)}{fixed_rate_advice(terms)}"
            )
        return [self._with_rates(market) for market in markets]

    def _routes(self, market: Market) -> list[tuple[Leg, ...]]:
        """One pair comes before two."""
        source, target = market.terms.profit_currency, market.terms.currency
        ways = [((source, target),)] + [((source, via), (via, target)) for start, via in self._pairs if start == source]
        return [way for way in ways if all(leg in self._pairs for leg in way)]

    def _with_rates(self, market: Market) -> Market:
        terms = market.terms
        if terms.inverse or terms.profit_currency in ("", terms.currency):
            return market
        if not (routes := self._routes(market)):
            note = (
                f"Profit is converted to {terms.currency} at one fixed rate, {terms.conversion_rate:g}. "
                f"For each moment's rate, give the history of {_pair(market)} with --also FILE."
            )
            return market._replace(notes=(*market.notes, note))
        times = between(market.bars, self._start, self._end)["time"]
        unserved = {route: times[self._stale(route, times)] for route in routes}
        route = min(routes, key=lambda route: len(unserved[route]))
        note = f"Profit is converted to {terms.currency} by {' and '.join(self._pairs[leg].symbol for leg in route)}."
        rates = self._along(route)
        if len(missed := unserved[route]):
            spans = ", and ".join(self._pairs[leg].span for leg in route)
            lack = f"no rate for {len(missed):,} bars of {market.source}, from {iso(missed[0])} to {iso(missed[-1])}"
            if terms.conversion_rate == NO_RATE:
                fix = f"Give a longer history, or narrow --from and --to, or {fixed_rate_advice(terms)}"
                raise UserError(f"{spans}, so there is {lack}. {fix}")
            rates = rates.fixed_at(missed, terms.conversion_rate)
            note += f" There is {lack}: the fixed rate, {terms.conversion_rate:g}, serves there."
        terms = replace(terms, conversion_rate=rates.at(int(market.bars["time"][0])))
        return market._replace(terms=terms, rates=rates, notes=(*market.notes, note))

    def _stale(self, route: tuple[Leg, ...], times: Ints) -> Mask:
        stale = np.zeros(len(times), bool)
        for leg in route:
            known = self._pairs[leg].bars["time"]
            stale |= np.abs(times - known[np.maximum(known.searchsorted(times, "right") - 1, 0)]) > STALE
        return stale

    def _along(self, route: tuple[Leg, ...]) -> Rates:
        if route not in self._rates:
            self._rates[route] = reduce(Rates.through, map(self._of_leg, route))
        return self._rates[route]

    def _of_leg(self, leg: Leg) -> Rates:
        pair = self._pairs[leg]
        rates = Rates.of(resampled(pair.bars, max(pair.seconds, 60)))
        return rates if currencies(pair.symbol) == leg else rates.inverted()


def _pair(market: Market) -> str:
    return pair_of(market.terms.profit_currency, market.terms.currency)

"""What a learner with a screen goes by: the forecast as its state, the proof behind it, and the watch on its edge."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import TypeAdapter

from kernels.errors import UserError
from strategies.base import FEATURES_LOOKBACK, Bars, History, Late, Situation, Tables, Vector
from strategies.evidence import Evidence
from strategies.learner import Card, Pattern
from strategies.screen import own
from strategies.screen.chart import Chart
from strategies.screen.forecast import DRIFT, LAST_DRIFT, LAST_SIDE, VOLATILITY, WIDTH, Forecast
from strategies.screen.watch import Watch
from strategies.settings import LearnerSettings


class Screening(NamedTuple):
    """All that the screen has to say of one symbol."""

    forecast: Forecast
    scales: own.Scales
    """Of the user's inputs that the forecast reads."""
    evidence: Evidence
    """On held-back bars, of all the symbols that share its effects."""
    watch: Watch
    summary: str
    findings: list[Pattern]
    advice: list[str]


_SCREENING = TypeAdapter(Screening)


class Guide:
    window, width = 1, WIDTH
    _latest: ClassVar[tuple[object, dict[str, Chart]]] = None, {}
    """The charts that were last made, and of what. In live trading, symbols that share an edge need the same."""

    def __init__(self, screening: Screening, features: own.Features | None = None) -> None:
        self.screening, self.forecast, self.watch = screening, screening.forecast, screening.watch
        self.code = np.zeros(WIDTH, np.float32)
        self.lookback = max(self.forecast.lookback, FEATURES_LOOKBACK if screening.scales else 0)
        self.readings: Vector = np.zeros((0, 0), np.float32)
        """Of the previewed bars."""
        self.places: dict[int, int] = {}
        self.features = features
        self._symbols = list(dict.fromkeys([*self.forecast.gauge.rhythms, *self.forecast.others]))

    def preview(self, histories: Mapping[str, History]) -> None:
        """The histories go by the names that the symbols had in training."""
        found = {}
        for symbol in self._symbols:
            with suppress(KeyError):
                found[symbol] = histories[symbol]
        if missing := [symbol for symbol in self.forecast.others if symbol not in found]:
            raise UserError(
                f"The model of {self.forecast.symbol} takes clues from {', '.join(missing)}: "
                "give their bars too, with --data or --also."
            )
        self.readings = self.forecast.readings(self._charts(found))
        times = histories[self.forecast.symbol].bars["time"][:-1]  # when the bar after the last opens is not known
        self.places = {time: place for place, time in enumerate(times.tolist())}

    def reading(self, bars: Bars, situation: Situation) -> Vector:
        place = self.places.get(bars["time"].item(-1))
        if place is not None:
            return self.readings[place]
        histories = {self.forecast.symbol: History(bars)}
        for symbol in self._symbols:
            if symbol not in histories:
                # One that is late stalls no other, and one that gives no clue need not even exist.
                with suppress(Late, *[UserError] * (symbol not in self.forecast.others)):
                    histories[symbol] = History(situation.history(symbol))
        shown = {symbol: history.bars.tobytes() for symbol, history in histories.items()}
        question = situation.time, self.forecast.seconds, self.screening.scales, self.features, shown
        if Guide._latest[0] != question:
            Guide._latest = question, self._charts(histories, situation.time)
        return self.forecast.readings(Guide._latest[1])[-1]

    def _charts(self, histories: Mapping[str, History], now: int | None = None) -> dict[str, Chart]:
        return own.charts_of(histories, self.forecast.seconds, self.screening.scales, self.features, now)

    def rows(self, bars: Bars) -> Vector:
        """The states after the bars, which are the previewed ones."""
        return self.readings[:, :WIDTH]

    def expected(self, tables: Tables, rent: float) -> Tables:
        """The previewed bars' tables with the forecast in the place of each move, less this share of the rent."""
        size = np.roll(self.readings[:, VOLATILITY], 1) * tables.price_value
        gain = np.roll(self.readings[:, DRIFT], 1) * size
        carry = (tables.long + tables.short) / 2 - rent * self.forecast.style.rent * size
        return tables._replace(long=carry + gain, short=carry - gain)

    def richest(self, first: int, count: int) -> tuple[int, int]:
        """So many previewed bars in which the screen expects most, so that a rare edge is among them."""
        gains = np.r_[0, (self.readings[first:, LAST_DRIFT] * self.readings[first:, LAST_SIDE]).cumsum()]
        count = min(count, len(gains) - 1)
        start = first + int((gains[count:] - gains[:-count]).argmax())
        return start, start + count

    def note(self, strain: float) -> None:
        self.watch = self.watch.after(strain, self.forecast.gauge.limit)

    def is_proven(self, settings: LearnerSettings) -> bool:
        return self.screening.evidence.suffices(settings)

    def may_ever_trade(self, settings: LearnerSettings) -> bool:
        """Whether it is worth training a learner. `min_t` may be lowered later."""
        return self.screening.evidence.found or not settings.holdout

    def objection(self, settings: LearnerSettings) -> str:
        """Why it may not trade now; nothing if it may."""
        if not self.is_proven(settings):
            return self.screening.evidence.objection(settings)
        return "its edge has faded: the forecasts no longer come true" if self.watch.ended and settings.holdout else ""

    def finding(self) -> str:
        return f"{self.screening.summary} "

    def explain(self, card: Card, settings: LearnerSettings) -> None:
        screening = self.screening
        verdict = screening.evidence.verdict(settings)
        if self.is_proven(settings) and (objection := self.objection(settings)):
            verdict = f"It stays flat for now: {objection}. It trades again if they do."
        card.note, card.findings = self.finding() + verdict, screening.findings
        card.advice = [] if self.is_proven(settings) else screening.advice

    def dump(self) -> Any:
        return {"screening": _SCREENING.dump_python(self.screening._replace(watch=self.watch), mode="json")}

    @classmethod
    def restore(cls, dumped: Any) -> Self:
        return cls(_SCREENING.validate_python(dumped["screening"]))

"""What must hold after every poll, judged by the broker's own records."""

from collections import Counter

from bot.engine.pacing import HOURLY_SHARE, LONGEST_REST
from tests.fake_terminal.codes import Action

GRACE_POLLS = 3
PATIENT_POLLS = 45
"""In which a request that keeps failing must have been told to the owner."""


class Guarantees:
    def __init__(self, bench):
        self.bench, self.terminal, self.broker = bench, bench.terminal, bench.terminal.broker
        self.magic = bench.config.live.magic
        self._bare, self._hours, self._counted = Counter(), Counter(), 0

    def check(self):
        with self.terminal.lock:
            self._every_position_has_its_stop()
            self._nothing_is_doubled()
            self._the_owner_sees_what_the_broker_shows()
            self._requests_are_bounded()

    def ours(self):
        """Opened by the bot, and not added to by the owner."""
        return [
            position
            for position in self.broker.positions()
            if position.magic == self.magic
            and all(
                deal.magic == self.magic or deal.kind == "out" or deal.cause == "other"
                for deal in self.broker.deals(0)
                if deal.position == position.id
            )
        ]

    def resting(self):
        return [order for order in self.broker.resting() if order.magic == self.magic]

    def _every_position_has_its_stop(self):
        """Or the bot is at work on it, or has said why it cannot be."""
        bot, bare = self.bench.bot, [position for position in self.ours() if not position.stop]
        could_act = bot is not None and not bot.troubles and bot.cycle.at_rest()
        self._bare = Counter({position.id: self._bare[position.id] + could_act for position in bare})
        for position in bare:
            ticket, since = self.broker.ticket(position.id), self.bench.seconds - LONGEST_REST
            tried = any(sent.request["position"] == ticket for sent in self.terminal.log[-50:] if sent.seconds >= since)
            assert self._bare[position.id] <= (PATIENT_POLLS if tried else GRACE_POLLS), (position, self.bench.told)

    def _nothing_is_doubled(self):
        """On each side: what is held, what rests, and what the broker has yet to act on."""
        lots, suffix = Counter(), self.terminal.suffix
        for each in (*self.ours(), *self.resting()):
            lots[each.symbol, each.lots > 0] += abs(each.lots)
        for request, *_ in self.terminal._late:
            if request["action"] in (Action.DEAL, Action.PLACE) and not request["position"]:
                lots[request["symbol"].removesuffix(suffix), request["type"] % 2 == 0] += request["volume"]
        for (symbol, _), total in lots.items():
            assert total <= self.bench.config.for_symbol(symbol).risk.lots + 1e-9, (lots, self.bench.told)

    def _the_owner_sees_what_the_broker_shows(self):
        bot = self.bench.bot
        if bot is None or bot.troubles or self.terminal._late or not bot.cycle.at_rest():
            return
        status, keys = bot.journal.status, ("lots", "price", "stop", "target")
        for told, shown in (status["positions"], self.ours()), (status["resting"], self.resting()):
            told = sorted(tuple(each[key] for key in keys) for each in told)
            assert told == sorted(tuple(getattr(each, key) for key in keys) for each in shown), self.bench.told

    def _requests_are_bounded(self):
        self._hours.update(sent.time // 3600 for sent in self.terminal.log[self._counted :])
        self._counted, hour, most = (
            len(self.terminal.log),
            self.broker.time // 3600,
            self.bench.config.risk.max_requests_per_day,
        )
        assert self._hours[hour] <= most * HOURLY_SHARE
        assert sum(self._hours[hour - past] for past in range(24)) <= most

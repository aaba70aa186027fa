"""The EVD agent as a trader: states and rewards from the market, and a paper record that gates real positions."""

import math
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from kernels.device import Device
from kernels.errors import UserError
from strategies import features, models
from strategies.actions import ACTIONS
from strategies.agent import Agent
from strategies.base import Bars, Books, Causal, Signal, Situation, Vector
from strategies.evidence import Evidence
from strategies.inputs import Inputs, warmup
from strategies.learner import Card, Learner
from strategies.settings import EvdSettings

ACCOUNT_INPUTS = {"ratios": 2, "article": 9, "none": 0}
DAY = 86400


class Moment(NamedTuple):
    """The head of an experience, which the state follows. Money is in units of volatility."""

    day: float
    second: float
    """With the day, the last closed bar's time: a float32 cannot hold it whole."""
    follows: float
    held: float
    may_trade: float
    cost: float
    gain_long: float
    gain_short: float
    reward: float
    """For the previous decision, as it was carried out."""
    action: float
    paper: float
    """The units that it would hold now if it always traded."""
    disagreement: float


class Record(NamedTuple):
    paper: int = 0
    evidence: Evidence = Evidence()
    usual_disagreement: float = 0.0


class Evd(Learner):
    learns = True

    def __init__(self, settings: EvdSettings, inputs: Inputs, card: Card, device: Device) -> None:
        self.settings, self.inputs, self.card = settings, inputs, card
        self.warmup = warmup(settings)
        self.mode: Literal["training", "trial", "trading"] = "trading"
        """Training explores. A trial is on held-back bars. Neither waits for evidence."""
        self.episodes = 0
        """Of training, so far."""
        self.record = Record()
        self._actions = ACTIONS[settings.actions]
        size = len(inputs.code) + ACCOUNT_INPUTS[settings.account]
        self.agent = Agent(size, len(self._actions.names), settings, card.seed, device, inputs.width)
        self._rows, self._volatility = Causal(inputs.rows), Causal(features.volatility)
        self._previous: Vector = np.zeros(0, np.float32)

    def preview(self, bars: Bars) -> None:
        self._rows.preview(bars)
        self._volatility.preview(bars)

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        s, actions, agent, record = self.settings, self._actions, self.agent, self.record
        books, held, may_trade = situation.books, situation.units, situation.may_trade
        assert books
        unit = books.price_value * self._volatility.upto(bars).item(-1)
        cost = books.cost / unit
        toll = cost if s.reward == "every_action" else 0.0  # the other rewards have the costs in them
        market = self._rows.upto(bars)[-self.inputs.window :].ravel() + self.inputs.code
        state = np.concatenate((market, self._account(held, books, unit)), dtype=np.float32)

        opinion = agent.assess(state)
        explore = self.mode == "training" or s.explore
        action = agent.choose(opinion, actions.tolls(held, toll, may_trade), explore)
        paper = actions.wanted(agent.choose(opinion, actions.tolls(record.paper, toll, may_trade)), record.paper)
        doubt = opinion.disagreement[action]
        units, reason = actions.wanted(action, held), f"{actions.names[action]} has the best value after costs"
        if not may_trade:
            units, reason = held, "no change is open to it"
        elif not math.isfinite(sum(opinion.values)):
            units, reason = 0, "flat: its values are not numbers"
        elif explore:
            reason += ", with the bonus for exploring"
        elif self.mode == "trading" and not record.evidence.suffices(s):
            units, reason = 0, f"flat: {record.evidence.objection(s)}"
        elif s.caution and doubt > s.caution * record.usual_disagreement > 0:
            units, reason = 0, f"flat: disagreement is {doubt / record.usual_disagreement:.1f} times the usual"
        if units == 0 != actions.wanted(action, held):
            action = actions.flat

        reward = books.banked * books.lots if s.reward == "balance" else books.earned / unit
        day, second = divmod(bars["time"].item(-1), DAY)
        moment = Moment(
            day, second, situation.follows, held, may_trade, cost, books.gain_long / unit,
            books.gain_short / unit, reward, action, (paper > 0) - (paper < 0), doubt,
        )  # fmt: skip
        detail = {"q": opinion.values, "disagreement": opinion.disagreement}
        return Signal(units, reason, detail, np.concatenate((moment, state), dtype=np.float32))

    def learn(self, experience: Vector) -> None:
        s, head = self.settings, len(Moment._fields)
        now, previous, self._previous = Moment(*experience[:head].tolist()), self._previous, experience
        if (time := int(now.day) * DAY + int(now.second)) > self.card.last_bar:
            self.card.last_bar = time
        gains = [now.gain_short, 0.0, now.gain_long]
        paper, evidence, usual = self.record
        if self.mode != "training":
            gain = gains[paper + 1] if now.follows else 0.0
            evidence = evidence.after(gain - now.cost * abs(now.paper - paper))
        self.record = Record(
            int(now.paper), evidence, usual + 0.002 * (now.disagreement - usual) if usual else now.disagreement
        )

        if now.follows and len(previous) and (s.keep_learning or self.mode != "trading"):
            every = s.reward == "every_action"
            # With one reward only the row of the action taken is read, and the position then is the one really held.
            positions = (-1, 0, 1) if every else (int(now.held),) * self.agent.actions
            tolls = [t for held in positions for t in self._actions.tolls(held, now.cost * every, bool(now.may_trade))]
            action = int(previous[Moment._fields.index("action")])
            self.agent.observe(previous[head:], action, gains if every else now.reward, experience[head:], tolls=tolls)

    def healthy(self) -> bool:
        if not all(np.isfinite(weights).all() for weights in self.agent.learner.weights().values()):
            return False
        if not len(self._previous) or self.settings.reward == "balance":
            return True
        # Scaled rewards are about 1, so no true value comes near this. A balance has no such scale.
        return all(abs(value) < 1e3 for value in self.agent.assess(self._previous[len(Moment._fields) :]).values)

    def end_episode(self) -> None:
        if not self.healthy():
            raise UserError("Training diverged. Lower evd.learning_rate or evd.discount.")
        self.episodes += 1
        for curve, value in ("loss", self.agent.loss), ("disagreement", self.record.usual_disagreement):
            self.card.curves.setdefault(curve, []).append(value)

    def explain(self) -> None:
        self.card.note = self.inputs.finding() + self.record.evidence.verdict(self.settings)

    def save(self, path: Path) -> None:
        counts, tensors = self.agent.snapshot()
        self.explain()
        state = {"inputs": self.inputs.dump(), "counts": counts, "episodes": self.episodes, "record": self.record}
        models.write(path, models.Model(self.card, state, tensors | {"previous": self._previous}))

    @classmethod
    def restore(cls, model: models.Model, settings: EvdSettings, device: Device) -> Self:
        evd = cls(settings, Inputs.restore(settings, model.state["inputs"]), model.card, device)
        evd.agent.restore(model.state["counts"], model.tensors)
        paper, evidence, usual = model.state["record"]
        evd.record, evd.episodes = Record(paper, Evidence(*evidence), usual), model.state["episodes"]
        evd._previous = model.tensors["previous"]
        return evd

    def _account(self, held: int, books: Books, unit: float) -> tuple[float, ...]:
        match self.settings.account:
            case "ratios":
                return held, math.tanh(books.floating / (4 * unit * books.lots)) if held else 0.0
            case "article":
                lots, profit = held * books.lots, books.floating
                funds = books.balance, books.equity, books.free_margin, books.margin_level, profit
                return *funds, max(lots, 0), max(-lots, 0), profit * (held > 0), profit * (held < 0)
            case "none":
                return ()

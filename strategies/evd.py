"""The EVD agent as a trader: states and rewards from the market, and a paper record that gates real positions."""

import math
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from kernels.device import Device
from kernels.errors import UserError
from strategies import features, models
from strategies.actions import ACTIONS
from strategies.agent import Agent, Opinion, Transition
from strategies.base import Bars, Books, Causal, Signal, Situation, Vector
from strategies.evidence import Evidence
from strategies.inputs import Sight, warmup
from strategies.learner import Card, Learner
from strategies.settings import EvdSettings

ACCOUNT_INPUTS = {"ratios": 2, "article": 9, "none": 0}
DAY = 86400
IMPOSSIBLE = 20
"""Usual ranges. A gain or a cost this large in one bar is a bad price or a unique event: neither is a lesson."""


class Moment(NamedTuple):
    """What a bar has brought. Money is in units of volatility."""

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

    @property
    def gains(self) -> list[float]:
        return [self.gain_short, 0.0, self.gain_long]

    @property
    def credible(self) -> bool:
        return all(abs(amount) < IMPOSSIBLE for amount in (self.gain_long, self.gain_short, self.cost))


class Lesson(NamedTuple):
    """A moment as the agent is taught it."""

    gains: list[float]
    reward: float
    cost: float


# An experience is a moment, a choice and a state. The choice is the action, the side that the agent would hold if it
# always traded, and the action's disagreement.
CHOICE = len(Moment._fields)
STATE = CHOICE + 3


class Record(NamedTuple):
    paper: int = 0
    evidence: Evidence = Evidence()
    usual_disagreement: float = 0.0


class Evd(Learner):
    learns = True

    def __init__(self, settings: EvdSettings, inputs: Sight, card: Card, device: Device) -> None:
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
        self._state = slice(STATE, STATE + size)
        self._rows, self._volatility = Causal(inputs.rows), Causal(features.volatility)
        self._previous: Vector = np.zeros(0, np.float32)

    def preview(self, bars: Bars) -> None:
        self._rows.preview(bars)
        self._volatility.preview(bars)

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        now, experience = self._look(bars, situation)
        return self._judge(now, experience, self.agent.assess(experience[self._state]))

    def learn(self, experience: Vector) -> None:
        if transition := self._transition(Moment._make(experience[:CHOICE].tolist()), experience):
            self.agent.observe(transition)
        self._remember(experience)

    def decide_and_learn(self, bars: Bars, situation: Situation) -> Signal:
        """The transition that has just ended does not depend on this choice, so its update need not wait for it."""
        now, experience = self._look(bars, situation)
        transition = self._transition(now, experience)
        opinion = (
            self.agent.assess_and_observe(transition) if transition else self.agent.assess(experience[self._state])
        )
        signal = self._judge(now, experience, opinion)
        self._remember(experience)
        return signal

    def _look(self, bars: Bars, situation: Situation) -> tuple[Moment, Vector]:
        """The moment, rounded as the journal keeps it, and the experience with its choice left blank."""
        books, held = situation.books, situation.units
        assert books
        market, volatility, more = self._see(bars, situation)
        unit = books.price_value * volatility
        reward = books.banked * books.lots if self.settings.reward == "balance" else books.earned / unit
        head = (
            *divmod(bars["time"].item(-1), DAY), situation.follows, held, situation.may_trade, books.cost / unit,
            books.gain_long / unit, books.gain_short / unit, reward, 0, 0, 0,
        )  # fmt: skip
        experience = np.concatenate((head, market, self._account(held, books, unit), more), dtype=np.float32)
        return Moment._make(experience[:CHOICE].tolist()), experience

    def _see(self, bars: Bars, situation: Situation) -> tuple[Vector, float, Vector]:
        """The market's part of the state, its volatility, and what else the experience is to end with."""
        market = self._rows.upto(bars)[-self.inputs.window :].ravel() + self.inputs.code
        return market, self._volatility.last(bars), market[:0]

    def _taught(self, now: Moment, experience: Vector) -> Lesson:
        return Lesson(now.gains, now.reward, now.cost)

    def _objection(self) -> str:
        evidence = self.record.evidence
        return "" if evidence.suffices(self.settings) else evidence.objection(self.settings)

    def _judge(self, now: Moment, experience: Vector, opinion: Opinion) -> Signal:
        s, actions, agent, record = self.settings, self._actions, self.agent, self.record
        held, may_trade = int(now.held), bool(now.may_trade)
        # The other rewards have the costs in them.
        toll = self._taught(now, experience).cost if s.reward == "every_action" else 0.0
        explore = self.mode == "training" or s.explore
        action = agent.choose(opinion, actions.tolls(toll, may_trade, held), explore)
        paper = actions.wanted(agent.choose(opinion, actions.tolls(toll, may_trade, record.paper)), record.paper)
        doubt = opinion.disagreement[action]
        units, reason = actions.wanted(action, held), f"{actions.names[action]} has the best value after costs"
        if not may_trade:
            units, reason = held, "no change is open to it"
        elif not math.isfinite(sum(opinion.values)):
            units, reason = 0, "flat: its values are not numbers"
        elif explore:
            reason += ", with the bonus for exploring"
        elif self.mode == "trading" and (objection := self._objection()):
            units, reason = 0, f"flat: {objection}"
        elif s.caution and doubt > s.caution * record.usual_disagreement > 0:
            units, reason = 0, f"flat: disagreement is {doubt / record.usual_disagreement:.1f} times the usual"
        if units == 0 != actions.wanted(action, held):
            action = actions.flat
        experience[CHOICE:STATE] = action, (paper > 0) - (paper < 0), doubt
        return Signal(units, reason, {"q": opinion.values, "disagreement": opinion.disagreement}, experience)

    def _transition(self, now: Moment, experience: Vector) -> Transition | None:
        """The one that ends in this experience, if it is to be learnt."""
        s, previous, every = self.settings, self._previous, self.settings.reward == "every_action"
        if not (now.follows and now.credible and len(previous) and (s.keep_learning or self.mode != "trading")):
            return None
        # With one reward only the row of the action taken is read, and the position then is the one really held.
        positions = (-1, 0, 1) if every else (int(now.held),) * self.agent.actions
        lesson = self._taught(now, experience)
        tolls = self._actions.tolls(lesson.cost * every, bool(now.may_trade), *positions)
        action, reward = int(previous.item(CHOICE)), lesson.gains if every else lesson.reward
        return Transition(previous[self._state], action, reward, experience[self._state], tolls=tolls)

    def _remember(self, experience: Vector) -> None:
        *moment, _, next_paper, doubt = experience[:STATE].tolist()
        now, self._previous = Moment._make(moment), experience
        if (time := int(now.day) * DAY + int(now.second)) > self.card.last_bar:
            self.card.last_bar = time
        paper, evidence, usual = self.record
        if self.mode != "training" and now.credible:
            gain = now.gains[paper + 1] if now.follows else 0.0
            evidence = evidence.after(gain - now.cost * abs(next_paper - paper))
        self.record = Record(int(next_paper), evidence, usual + 0.002 * (doubt - usual) if usual else doubt)

    def healthy(self) -> bool:
        if not all(np.isfinite(weights).all() for weights in self.agent.learner.weights().values()):
            return False
        if not len(self._previous) or self.settings.reward == "balance":
            return True
        # Scaled rewards are about 1, so no true value comes near this. A balance has no such scale.
        return all(abs(value) < 1e3 for value in self.agent.assess(self._previous[self._state]).values)

    def end_episode(self) -> None:
        if not self.healthy():
            raise UserError("Training diverged. Lower evd.learning_rate or evd.discount.")
        self.episodes += 1
        for curve, value in ("loss", self.agent.loss), ("disagreement", self.record.usual_disagreement):
            self.card.curves.setdefault(curve, []).append(value)

    def explain(self) -> None:
        self.card.note = self.inputs.finding() + self.record.evidence.verdict(self.settings)
        if not self.record.evidence.suffices(self.settings):
            self.card.note += " Its paper record goes on, and it trades once that suffices."

    def save(self, path: Path) -> None:
        counts, tensors = self.agent.snapshot()
        self.explain()
        state = {"inputs": self.inputs.dump(), "counts": counts, "episodes": self.episodes, "record": self.record}
        models.write(path, models.SavedModel(self.card, state, tensors | {"previous": self._previous}))

    @classmethod
    def restore(cls, model: models.SavedModel, settings: EvdSettings, inputs: Sight, device: Device) -> Self:
        evd = cls(settings, inputs, model.card, device)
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

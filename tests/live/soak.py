"""The live bot under seeded faults, kills and a meddling owner, with its promises checked all along."""

import random
from collections import Counter
from pathlib import Path

from bot.brokers.mt5.broker import Mt5Broker
from bot.engine.reasons import HALTS, WAITING, Blocked
from bot.live.audit import compare_deals, faults
from bot.market.money import DAY
from bot.models.checkpoints import teach
from tests.fake_terminal.codes import Action
from tests.live.guarantees import Guarantees
from tests.live.rig import Killed

ORDER_FAULTS = {
    "filled, timeout": {"answer": 10012, "filled": True},
    "filled, None": {"answer": "none", "filled": True},
    "filled, link lost": {"answer": "pipe", "filled": True},
    "not filled, timeout": {"answer": 10012},
    "late, listed": {"answer": 10008, "late": 9},
    "late, unlisted": {"answer": 10012, "late": 4, "listed": False},
    "done, shown late": {"answer": 10009, "late": 6, "listed": False},
    "partial": {"answer": 10010, "share": 0.5},
    "partial, timeout": {"answer": 10012, "share": 0.5},
    "requotes": {"answer": 10004, "times": 4},
    "market closed": {"answer": 10018, "times": 2},
    "late by the clock, unlisted": {"answer": 10012, "seconds": 20, "listed": False},
    "stop dropped": {"answer": 10009, "drop_stop": True},
    "rejected": {"answer": 10006, "times": 3},
    "frozen": {"answer": 10029, "times": 2},
}
READS = "positions_get", "account_info", "history_deals_get", "symbol_info_tick", "copy_rates_from_pos", "orders_get"
SWITCHES = "connected", "algo_trading", "market_open"
IMPOSSIBLE = {"tick_delay": 2 * DAY}, {"equity_factor": 1.15}, {"equity_factor": 0.85}
FAULTS = ["order"] * 6 + ["read"] * 3 + ["switch", "full disk", "wiped stops", "reopening", "impossible reading"]
MEDDLING = ["by hand", "by hand", "funds", "owner"]
KINDS = [*FAULTS, *MEDDLING, "kill"]
PLANNING = str(Path(__file__).with_name("planning.py"))


class Soak:
    def __init__(self, bench, seed, rate=0.2, by_hand=True):
        """`rate` is the chance of a fault at each of a bar's four prices."""
        self.bench, self.terminal, self.broker, self.config = bench, bench.terminal, bench.terminal.broker, bench.config
        self.rng, self.rate, self.by_hand, self.kills = random.Random(seed), rate, by_hand, True
        self.counts, self.magic = Counter(), bench.config.live.magic
        self.twins = {}
        """For each learner: its number, a copy that was never killed, and the last bar that the copy has learnt."""
        self._fuse, self._day_base, self._peak, self._breached = 0, None, 0.0, set()
        guarantees = Guarantees(bench)
        bench.at, bench.after_poll, self._ours, self._resting = (
            self._maybe_kill,
            guarantees.check,
            guarantees.ours,
            guarantees.resting,
        )
        self.terminal.after = lambda name: name in ("order_send", "positions_get") and self._count_excess()

    def run(self, bars):
        for _ in range(bars):
            self.step(self._check_decisions)
            while self.terminal.tick():
                self.step()
            day, equity = self.broker.time // DAY, self.broker.account().equity
            if not self.terminal.advance():
                break
            if self.broker.time // DAY != day:
                self._day_base = equity
                self._breached.discard("daily")
            self.counts["bars"] += 1

    def finish(self):
        """Returns the counts of what happened."""
        self.step(self._check_decisions)
        self.terminal.clear_faults()
        with Mt5Broker(self.config) as broker:
            deals = compare_deals(self.bench.journal, broker)
        assert not faults(deals) and not deals["since_last_poll"], deals
        everything = self.broker.deals(0)
        manual = {deal.position for deal in everything if deal.kind == "in" and deal.magic != self.magic}
        for position in manual:
            own = [deal for deal in everything if deal.position == position]
            taken = next(place for place, deal in enumerate(own) if deal.kind == "in" and deal.magic != self.magic)
            assert not any(deal.cause == "program" for deal in own[taken:]), f"manual position touched: {own}"
        for symbol, (_, twin, _) in self.twins.items():
            files = [self.bench.folder.path / f"{name}.safetensors" for name in ("twin", "survivor")]
            twin.save(files[0])
            self.bench.bot.lineup.upkeeps[symbol].learner.save(files[1])
            assert files[0].read_bytes() == files[1].read_bytes(), f"{symbol} lost or repeated a transition"
        events = Counter(event.kind for event in self.bench.run().events)
        totals = {"deals": deals["compared"], "kills": self.bench.kills, "halts": sum(events[kind] for kind in HALTS)}
        return dict(self.counts) | totals | {"models": events["model"], "retrainings refused": events["retraining"]}

    def step(self, check=None):
        """One price: perhaps a fault, then polls until the bot has dealt with it."""
        bench, risk = self.bench, self.config.risk
        calm = bench.bot and bench.bot.cycle.at_rest() and not (self.rng.random() < self.rate and self.disturb())
        calm = calm and not self._fuse and not any(self.terminal._faults.values())
        self._watch_limits()
        bench.poll()
        assert not (self._breached and calm and self._ours()), "a limit was not acted on in one poll"
        for _ in range(200):
            if self._quiet():
                break
            bench.poll()
        else:
            raise AssertionError(f"the bot did not come to rest: {bench.told[-5:]}")
        assert not (self._breached and self._ours()), "a limit was overrun"
        assert not self.counts["over the cap"], "an entry broke risk.max_total_lots"
        if risk.weekend_flat_hour and (self.broker.time // 3600 + 72) % 168 >= 96 + risk.weekend_flat_hour:
            assert not self._ours(), "a position was held into the weekend"
        if check:
            check()
        if bench.journal.state.marks.halt == "drawdown" and self.rng.random() < 0.02:
            bench.folder.resume.touch()
            self._day_base, self._peak, self._breached = None, 0.0, set()
        del bench.told[:-5]

    def _watch_limits(self):
        """On the broker's own figures, whatever the bot's guard makes of them."""
        risk, equity = self.config.risk, self.broker.account().equity
        self._peak = max(self._peak, equity)
        limits = ("daily", self._day_base, risk.daily_loss_percent), ("drawdown", self._peak, risk.max_drawdown_percent)
        for kind, base, percent in limits:
            if base and percent and equity < base * (1 - percent / 100) - 0.01:
                self.counts[f"{kind} breaches"] += kind not in self._breached
                self._breached.add(kind)

    def _quiet(self):
        bot = self.bench.bot
        if not bot or bot.troubles or not bot.cycle.at_rest() or self.terminal._late:
            return False
        if self.bench.folder.flatten.exists() and not bot.cycle.books.entries_on_the_way():
            return False
        if any(not position.stop for position in self._ours()) or self._forgotten():
            return False
        traders = bot.cycle.traders.values()
        refused = any(not t.trade.done and (t.decision.obstacle or WAITING).kind == Blocked.REFUSED for t in traders)
        decided = all(trader.wish.bar == self.broker.quote(trader.symbol).bar for trader in traders)
        accounts, ours = self.bench.journal.state.accounts, {position.id: position.lots for position in self._ours()}
        no_orphan = ours == {id: booked.lots for id, booked in accounts.open.items()}
        booked = no_orphan and abs(accounts.cash - self.broker.account().balance) < 0.005
        return decided and booked and not refused and not (self.bench.journal.state.marks.halt and self._ours())

    def _forgotten(self):
        """Orders that rest though no plan in force asks for them."""
        state, paused = self.bench.journal.state, self.bench.folder.paused.exists()
        wanted = {(name, setup.entry) for name, own in state.symbols.items() for setup in own.wish.entries}
        return [one for one in self._resting() if paused or state.marks.halt or (one.symbol, one.price) not in wanted]

    def _check_decisions(self):
        """Each symbol holds what was wanted, or the journal says why not."""
        for symbol in self.config.market.symbols:
            (decision,) = self.bench.journal.decisions(symbol, 1)
            held = round(sum(position.lots for position in self._ours() if position.symbol == symbol), 8)
            wanted, shut = decision.wanted * self._lots(symbol), self.bench.journal.state.symbols[symbol].cooldown.side
            assert decision.time == self.broker.quote(symbol).bar
            excused = (
                decision.obstacle not in (None, WAITING)
                or shut
                or self.bench.journal.state.symbols[symbol].wish.entries
            )
            assert held == wanted or excused or self._cut(symbol, held, wanted), (decision, held)
            upkeep = self.bench.bot.lineup.upkeeps.get(symbol)
            if upkeep and upkeep.learner.learns:
                self._follow(upkeep, symbol)

    def _cut(self, symbol, held, wanted):
        """The risk rules made it smaller, or the owner or a limit took it away since."""
        deals = [deal for deal in self.broker.deals(self.broker.quote(symbol).bar) if deal.symbol == symbol]
        taken = any(deal.magic != self.magic for deal in deals) or self.bench.journal.state.marks.halt
        sized = self.by_hand or abs(held) == self.bench.journal.state.symbols[symbol].trade.unit
        return taken or self.bench.folder.paused.exists() or (0 < held * wanted < wanted**2 and sized)

    def _follow(self, upkeep, symbol):
        model = upkeep.lineage.models[-1]
        number, twin, time = self.twins.get(symbol, (0, None, 0))
        if number != model.number:
            twin, time = upkeep.checkpoints.load(model.number, model.since), model.since
        experiences = self.bench.journal.experiences(symbol, model.number, time)
        assert len(experiences) == (self.bench.journal.state.symbols[symbol].wish.bar > time), (
            "a bar without its transition"
        )
        teach(twin, experiences)
        self.twins[symbol] = model.number, twin, self.bench.journal.state.symbols[symbol].wish.bar

    def disturb(self, kind=None):
        rng, terminal = self.rng, self.terminal
        kind = kind or rng.choice(FAULTS + ["kill"] * 2 * self.kills + MEDDLING * self.by_hand)
        self.counts[kind] += 1
        if kind == "order" and not terminal._faults["order_send"]:
            terminal.inject("order_send", **rng.choice(list(ORDER_FAULTS.values())))
        elif kind == "read":
            call = rng.choice(READS)
            terminal.inject(call, rng.choice(["none", "pipe", "empty" if call == "history_deals_get" else "none"]))
        elif kind == "kill":
            self._fuse = rng.randint(1, 8)
        elif kind == "switch":
            setattr(terminal, switch := rng.choice(SWITCHES), False)
            self.bench.poll(rng.randint(1, 5))
            setattr(terminal, switch, True)
        elif kind == "full disk":
            self.bench.fill_disk()
            self.bench.poll(rng.randint(1, 3))
            self.bench.fill_disk(False)
        elif kind == "wiped stops":
            terminal.wipe_stops()
        elif kind == "reopening":
            terminal.reopen_positions()
        elif kind == "impossible reading" and not terminal.pending():
            self._misread()
        elif kind == "by hand":
            self._trade_by_hand()
        elif kind == "funds" and rng.random() < 0.2:
            before = self.broker.account()
            terminal.deposit(round(rng.uniform(5_000, 15_000) - before.balance, 2))
            scale = self.broker.account().equity / before.equity
            self._day_base, self._peak = self._day_base and self._day_base * scale, self._peak * scale
        elif kind == "owner":
            folder = self.bench.folder
            folder.paused.unlink(missing_ok=True)
            for order in (folder.paused, folder.flatten)[: rng.choice([0] * 8 + [1, 2])]:
                order.touch()
        return True

    def _misread(self):
        """It changes no lasting state."""
        self.bench.poll(2)
        if not self._quiet() or self._fuse:
            return
        marks = self.bench.journal.state.marks
        before = marks.halt, marks.peak, marks.day_end, marks.day_equity
        with self.terminal.switched(**self.rng.choice(IMPOSSIBLE)):
            self.bench.poll()
        assert (marks.halt, marks.peak, marks.day_end, marks.day_equity) == before

    def _trade_by_hand(self):
        positions = self.broker.positions()
        if positions and self.rng.random() < 0.6:
            position = self.rng.choice(positions)
            self.terminal.trade_by_hand(position.symbol, -position.lots, position.id)
        elif len(positions) < 5:
            symbol = self.rng.choice(self.config.market.symbols)
            self.terminal.trade_by_hand(symbol, self.rng.choice([-1, 1]) * (self._lots(symbol) + 0.01))

    def _maybe_kill(self, point):
        self._fuse, fuse = max(self._fuse - 1, 0), self._fuse
        if fuse == 1:
            self.counts[f"killed {point}"] += 1
            raise Killed

    def _count_excess(self):
        cap, requests = self.config.risk.max_total_lots, self.terminal.requests
        if requests and (sent := requests.pop())["action"] == Action.DEAL and not sent["position"] and cap:
            self.counts["over the cap"] += sum(abs(position.lots) for position in self.broker.positions()) > cap + 1e-9

    def _lots(self, symbol):
        return self.config.for_symbol(symbol).risk.lots

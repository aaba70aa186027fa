"""The live bot against the fake terminal, with a strategy that turns round on every bar."""

from tests.live.rig import Bench

LOTS, MAGIC = 0.1, 3038
STRATEGY = "def decide(bars, situation):\n    return 1 if situation.time // 3600 % 2 else -1\n"


def turning_settings(folder):
    strategy = folder / "turn.py"
    strategy.write_text(STRATEGY, encoding="utf-8")
    risk = f"lots={LOTS}", "stop_atr=20", "quiet_hours=[]", "daily_loss_percent=20", "max_drawdown_percent=30"
    return [f"strategy='{strategy}'", f"live.magic={MAGIC}", *(f"risk.{setting}" for setting in risk)]


def wanted(terminal):
    return LOTS if terminal.broker.time // 3600 % 2 else -LOTS


def held(terminal):
    with terminal.lock:
        return round(sum(position.lots for position in terminal.broker.positions() if position.magic == MAGIC), 8)


class TurningBot(Bench):
    """It is polled by hand, so what it does depends on no clock."""

    def __init__(self, terminal, folder):
        super().__init__(terminal, folder / "state", *turning_settings(folder))

    def deals(self, since=0):
        return [deal for deal in self.terminal.broker.deals(since) if deal.magic == MAGIC]

    def until(self, condition, polls=300):
        for _ in range(polls):
            if condition():
                return
            self.poll()
        raise AssertionError(self.told[-10:])

    def in_position(self):
        """Until the wanted position is held and journalled, and a few polls more for a second fill to show."""
        self.until(lambda: held(self.terminal) == wanted(self.terminal) and not self.terminal.pending())
        assert self.settle(), self.told[-10:]
        self.poll(4)
        assert sorted(fill.id for fill in self.run().fills) == [deal.id for deal in self.deals()]

    def turned_once(self):
        """On this bar, the old position was closed and the new one opened, each lot once, with a stop."""
        self.in_position()
        deals, lots = self.deals(self.terminal.broker.time), wanted(self.terminal)
        traded = [round(sum(deal.lots for deal in deals if deal.kind == kind), 8) for kind in ("out", "in", "reverse")]
        assert traded == [lots, lots, 0], self.told[-10:]
        assert all(position.stop for position in self.terminal.broker.positions() if position.magic == MAGIC)
        return True

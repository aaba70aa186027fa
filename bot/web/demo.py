"""A bot to look at without a terminal: the live cycle on the simulated broker, a bar a second."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from loguru import logger

from bot.brokers.simulator.broker import SimulatedBroker
from bot.config import Config
from bot.data import demo
from bot.data.catalogue import terms_for
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.live.alerts import Alerts
from bot.live.bot import LiveBot
from bot.live.lineup import load_strategies
from bot.live.notifier import Notifier
from bot.live.startup import claim_journal
from bot.market.market import Market

PRICE_SCALES = {"GBPUSD": 1.15, "EURUSD": 1, "XAUUSD": 1500}
BARS = 10 * demo.BARS_A_YEAR
TRAINING_BARS = 3 * demo.BARS_A_YEAR
HEAD_START = 200
"""Bars that are played at once, so that there are trades to look at."""
HALF_A_BAR = 0.5
"""In seconds."""


@contextmanager
def demo_bot(users: Config) -> Iterator[Config]:
    """Gives the demo's own settings. It has none of the user's folders, addresses or terminal."""
    logger.remove()
    with TemporaryDirectory(prefix="bot-demo-", ignore_cleanup_errors=True) as path:
        config = _settings(Path(path)).model_copy(update={"dashboard": users.dashboard, "compute": users.compute})
        folder = StateFolder(config.live.state_dir)
        # While the folder is claimed, `flatten` never turns to a real terminal.
        with folder.claimed(), Journal(folder, writing=True) as journal:
            journal.db.pragma("synchronous", "OFF")
            player = DemoPlayer(config, journal)
            player.start()
            try:
                yield config
            finally:
                player.ended.set()
                player.join()


class DemoPlayer(Thread):
    def __init__(self, config: Config, journal: Journal) -> None:
        super().__init__(daemon=True)
        self.ended = Event()
        markets = [_market(symbol, config, seed) for seed, symbol in enumerate(PRICE_SCALES)]
        self._broker = broker = SimulatedBroker(markets, config.simulator, int(markets[0].bars["time"][TRAINING_BARS]))
        broker.advance()
        claim_journal(journal, config, dry_run=False)
        alerts = Alerts(Notifier(config.notify), trades=False, stopwatch=lambda: broker.time)
        self._bot = LiveBot(config, broker, broker.account(), journal, alerts, load_strategies(config, seed=0))
        for _ in range(HEAD_START):
            self._play_a_bar(pause=0)

    def run(self) -> None:
        while not self.ended.is_set():
            self._play_a_bar(pause=HALF_A_BAR)

    def _play_a_bar(self, pause: float) -> None:
        """Once the prices have run out, it only polls."""
        bot, broker = self._bot, self._broker
        bot.poll()
        self.ended.wait(pause)
        while broker.play(bot.cycle.limits.floor):
            bot.poll()
        bot.poll()
        self.ended.wait(pause)
        broker.advance()


def _settings(folder: Path) -> Config:
    return Config.model_validate(
        {
            "market": {"symbols": list(PRICE_SCALES), "synthetic": True},
            "live": {"state_dir": folder},
            "risk": {"percent": 0.25},
            "symbols": {
                "GBPUSD": {"strategy": str(Path(__file__).with_name("breakout.py"))},
                "EURUSD": {"strategy": "genetic"},
                "XAUUSD": {"strategy": "crossover"},
            },
        }
    )


def _market(symbol: str, config: Config, seed: int) -> Market:
    bars, terms = demo.plant(demo.trend, seed, BARS).bars, terms_for(symbol, config)
    for price in "open", "high", "low", "close":
        bars[price] = (bars[price] * PRICE_SCALES[symbol]).round(terms.digits)
    return Market(symbol, bars, terms, "a synthetic market", synthetic=True)

"""Commands from the phone, against a Bot API server on loopback."""

import asyncio

import pytest

pytest.importorskip("telegram")

from loguru import logger

from bot.config import load
from bot.live.status import read_status
from bot.telegram.listener import Listener
from kernels.errors import UserError
from strategies import Plan
from tests.brokers.markets import walk
from tests.cli.running import run
from tests.live.rig import Command
from tests.remote.fake_telegram import OWNER, TOKEN, FakeTelegram, Refusal


class Phone:
    """A listener that is polled by hand, on a clock of its own."""

    def __init__(self, server, bench, runner, **settings):
        self.server, self.bench, self._runner = server, bench, runner
        self.now, self.slept = 0.0, []
        settings = load(None, [{"telegram": {"token": TOKEN, "chat": OWNER, "server": server.address} | settings}])
        config = bench.config.model_copy(update={"telegram": settings.telegram})
        self.listener = Listener(config, lambda: self.now, self._sleep)
        self._sending = runner.get_loop().create_task(self.listener.outbox.run())

    async def _sleep(self, seconds):
        self.slept.append(seconds)

    def poll(self):
        """Gives what the bot answered."""
        before = len(self.server.sent)
        self._runner.run(self.listener.poll())
        self._runner.run(self.listener.outbox.waiting.join())
        return "\n".join(sent["text"] for sent in self.server.sent[before:])

    def say(self, text, **who):
        self.server.say(text, **who)
        return self.poll()

    def press(self, label, **who):
        self.server.press(label, **who)
        return self.poll()

    def status(self):
        return read_status(self.bench.folder)


@pytest.fixture
def server():
    with FakeTelegram() as server:
        yield server
        server.shutdown()


@pytest.fixture
def phone_for(server, scripted):
    """The bot has closed one trade and holds another, and is not running."""

    def make(reason="why not", **settings):
        bench = scripted([0, 10, 20], [-1, Plan(1, reason)])
        bench.settle()
        bench.bars(2)
        bench.stop()
        return Phone(server, bench, runner, **settings)

    with asyncio.Runner() as runner:
        yield make


def test_it_tells_the_status_the_positions_and_the_day_with_a_picture(phone_for, server):
    phone = phone_for("*a* <b>[x](y)</b>")
    phone.poll()
    assert "*a* <b>[x](y)</b>" in phone.say("/status")
    assert "EURUSD long 0.1" in phone.say("/positions@my_bot")
    assert "Trades closed: 1" in phone.say("/today") and server.photos[0].startswith(b"\x89PNG")
    assert "/flatten" in phone.say("hello") and not phone.say("/pause@another_bot")


def test_pause_and_resume_take_a_symbol_and_a_mistake_is_named(phone_for):
    phone = phone_for()
    phone.poll()
    assert "no position is opened in EURUSD" in phone.say("/pause eurusd 2h") and phone.status()["pauses"]
    assert "Lifted the pause in EURUSD" in phone.say("/resume") and not phone.status()["pauses"]
    assert "Name one of the bot's symbols" in phone.say("/pause XAUUSD")


def test_flatten_asks_first_and_only_a_fresh_yes_closes(phone_for):
    phone = phone_for()
    phone.poll()
    assert "Close the bot's positions in all symbols" in phone.say("/flatten")
    assert "Nothing was closed" in phone.press("No")
    assert "no longer open" in phone.press("Yes, flatten")
    phone.say("/flatten")
    for _ in range(4):
        phone.now += 20
        phone.poll()
    assert "no longer open" in phone.press("Yes, flatten") and phone.status()["positions"]
    phone.say("/flatten")
    assert "holds nothing" in phone.press("Yes, flatten") and not phone.status()["positions"]


def test_only_the_configured_user_in_the_configured_chat_is_obeyed(phone_for):
    phone = phone_for(chat=-5, user=OWNER)
    phone.poll()
    assert not phone.say("/pause", chat=-5, user=7) and not phone.say("/pause") and not phone.status()["paused"]
    assert phone.say("/flatten", chat=-5)
    assert not phone.press("Yes, flatten", user=7) and phone.status()["positions"]


def test_what_was_sent_while_no_one_listened_is_not_run(phone_for, server):
    phone = phone_for()
    for _ in range(120):  # more than one batch
        server.say("/pause")
    assert "Not run" in phone.poll() and "Not run" in phone.poll()
    phone.now += 3600
    assert "Not run" in phone.say("/pause") and not phone.status()["paused"]
    assert "Paused" in phone.say("/pause")


def test_it_waits_out_telegrams_limits_and_outages_and_never_logs_the_token(phone_for, server):
    phone, logged = phone_for(), []
    logger.add(logged.append)
    server.refusals["getUpdates"] = [Refusal(502, f"Bad Gateway for /bot{TOKEN}"), Refusal(409, "Conflict")]
    server.refusals["sendMessage"] = [Refusal(429, "Too Many Requests: retry after 7", {"retry_after": 7})]
    for _ in range(3):
        phone.poll()
    assert "EURUSD long" in phone.say("/positions") and phone.slept == [1, 4, 7]
    assert "does not answer" in "".join(logged) and "secret-word" not in "".join(logged)


def test_a_long_answer_comes_whole_in_several_messages(phone_for, monkeypatch):
    phone = phone_for()
    phone.poll()
    monkeypatch.setattr("bot.telegram.commands.describe", lambda status: ["📈" * 3000, "the end"])
    assert phone.say("/status").replace("\n", "") == "📈" * 3000 + "the end"


def test_a_wrong_token_and_a_group_without_a_user_are_refused(phone_for):
    with pytest.raises(UserError, match="BotFather"):
        phone_for(token="123:wrong").poll()
    assert "telegram.user" in run("telegram", "--set", "telegram.chat=-5").refusal


def test_live_starts_the_listener_and_trades_while_telegram_is_down(server, terminal_for, tmp_path):
    server.refusals["getMe"] = [Refusal(502, "Bad Gateway")] * 1000
    terminal = terminal_for([market := walk(1100)], int(market.bars["time"][1010]))
    settings = f"telegram={{token='{TOKEN}', chat={OWNER}, server='{server.address}'}}"
    with Command(terminal, tmp_path, "--strategy", "hold", "--set", settings) as bot:
        bot.start().await_line("Telegram does not answer")
        bot.bars(2)
        assert terminal.broker.positions() and "secret-word" not in bot.output

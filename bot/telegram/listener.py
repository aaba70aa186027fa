"""Fetches the owner's messages from Telegram, and sees to it that none is obeyed late."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf

from filelock import FileLock, Timeout
from telegram import Bot, Update
from telegram.error import InvalidToken, TelegramError

from bot.config import Config
from bot.journal.folder import StateFolder
from bot.live.logs import log, logging_to
from bot.models.background import beside
from bot.telegram.commands import MENU, Conversation
from bot.telegram.outbox import Outbox, Sleep, patience
from kernels.errors import UserError

LONG_POLL = 20
FRESH_SECONDS = 60
"""A message that may have waited for longer is not obeyed."""
BATCH = 100
"""The most that Telegram hands over at once."""
MOST_STRANGERS = 100
"""That the log names."""


class Listener:
    def __init__(self, config: Config, clock: Callable[[], float] = time.time, sleep: Sleep = asyncio.sleep) -> None:
        """The clock must run on while the machine sleeps, but need not agree with Telegram's."""
        self._settings = settings = config.telegram
        if settings.token is None:
            raise UserError("Set telegram.token to the token that BotFather gave you.")
        self._token, self._clock, self._sleep = settings.token.get_secret_value(), clock, sleep
        self._api = Bot(self._token, base_url=f"{settings.server}/bot")
        self.outbox = Outbox(sleep, self._without_token)
        self._conversation = Conversation(config, self._api, self.outbox, clock)
        self._offset: int | None = None
        self._emptied_at = -inf
        """When Telegram last had nothing more for us. Whatever it hands over next has waited no longer than since."""
        self._strangers: set[tuple[int, int]] = set()
        self._connected, self._failures = False, 0

    async def run(self) -> None:
        sending = asyncio.create_task(self.outbox.run())
        try:
            while True:
                await self.poll()
        finally:
            sending.cancel()
            await self._api.shutdown()

    async def poll(self) -> None:
        """Raises only if Telegram refuses the token."""
        try:
            updates = await self._fetch()
        except InvalidToken:
            raise UserError("Telegram does not know this telegram.token: copy it again from BotFather.") from None
        except TelegramError as error:
            if not self._failures:
                log(f"Telegram does not answer, and is asked again: {self._without_token(error)}", "WARNING")
            self._failures += 1
            await self._sleep(patience(error, self._failures))
            return
        if self._failures:
            log("Telegram answers again")
        self._failures, fetched_at = 0, self._clock()
        # After a quiet week Telegram numbers its updates anew, and an old offset would then drop them.
        self._offset = updates[-1].update_id + 1 if updates else None
        for update in filter(self._is_the_owners, updates):
            await self._conversation.hear(update, late=self._silence() > FRESH_SECONDS)
        if len(updates) < BATCH:
            self._emptied_at = fetched_at

    async def _fetch(self) -> tuple[Update, ...]:
        if not self._connected:
            await self._api.initialize()
            await self._api.set_my_commands(list(MENU.items()))
            self._connected = True
            obeyed = f"chat {self._settings.chat}" if self._settings.chat else "no one, until telegram.chat is set"
            log(f"Telegram: @{self._api.username} obeys {obeyed}")
        # What has piled up is fetched without a wait, so that a new message is not taken for an old one.
        wait = LONG_POLL if self._silence() + 2 * LONG_POLL < FRESH_SECONDS else 0
        kinds = Update.MESSAGE, Update.CALLBACK_QUERY
        return await self._api.get_updates(self._offset, BATCH, timeout=wait, allowed_updates=kinds)

    def _silence(self) -> float:
        return abs(self._clock() - self._emptied_at)

    def _is_the_owners(self, update: Update) -> bool:
        chat, user, settings = update.effective_chat, update.effective_user, self._settings
        if not (chat and user):
            return False
        if chat.id == settings.chat and user.id == (settings.user or settings.chat):
            return True
        if (chat.id, user.id) not in self._strangers and len(self._strangers) < MOST_STRANGERS:
            self._strangers.add((chat.id, user.id))
            log(f"Telegram: ignored a message from chat {chat.id}, user {user.id}", "WARNING")
        return False

    def _without_token(self, error: Exception) -> str:
        """It is part of every address, which a proxy's error page may repeat."""
        return str(error).replace(self._token.partition(":")[2], "***")[:300]


def listen(config: Config) -> None:
    """Until Ctrl+C. Telegram serves one listener at a time, so a second one stands by."""
    listener, folder = Listener(config), StateFolder(config.live.state_dir)
    folder.path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.path / "telegram.lock")
    with suppress(KeyboardInterrupt):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            log("Telegram: another process is listening, and this one takes over when that ends")
            lock.acquire(poll_interval=1)
        with logging_to(folder.log.with_name("telegram.log")):
            asyncio.run(listener.run())


def listen_beside(config: Config) -> None:
    """In another process, for as long as this one lives."""
    beside(listen, config).add_done_callback(lambda ended: log(f"Telegram: {ended.exception()}", "ERROR"))

"""What each of the owner's messages does."""

import asyncio
import re
import secrets
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from telegram import Bot, CallbackQuery, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, Update

from bot.config import Config
from bot.journal.folder import StateFolder
from bot.live import remote
from bot.live.logs import log
from bot.live.remote import Control
from bot.live.status import describe, read_status
from bot.telegram import reports
from bot.telegram.outbox import Outbox
from bot.text import printable
from kernels.errors import UserError

MENU = {
    "status": "Whether the bot is alive, its limits and its last decisions",
    "positions": "Positions and resting orders",
    "today": "Today's result, with a picture",
    "pause": "Open nothing new. Add a symbol or a time, as in /pause EURUSD 2h",
    "resume": "Lift a pause or a halt. Add a symbol to resume only that",
    "flatten": "Close the bot's positions, after a question. Add a symbol to close only that",
}
COMMAND = re.compile(r"/(?P<name>\w+)(?:@(?P<bot>\w+))?(?P<rest>\s.*)?", re.DOTALL)
QUESTION_SECONDS = 60
MOST_LETTERS = 2048
"""Telegram takes 4,096 in a message, and counts some twice."""


class FlattenQuestion(NamedTuple):
    yes: str
    """What its button sends. No earlier question's button sends the same."""
    symbol: str | None
    asked_at: float


class Conversation:
    def __init__(self, config: Config, api: Bot, outbox: Outbox, clock: Callable[[], float]) -> None:
        self._config, self._api, self._outbox, self._clock = config, api, outbox, clock
        self._folder, self._chat = StateFolder(config.live.state_dir), config.telegram.chat or 0
        self._question: FlattenQuestion | None = None

    async def hear(self, update: Update, late: bool) -> None:
        """Whatever goes wrong is told to the owner, and the next message is heard."""
        try:
            if update.callback_query:
                await self._button(update.callback_query, late)
            elif update.message and update.message.text and not update.message.forward_origin:
                await self._text(update.message.text.strip(), late)
        except (UserError, OSError) as error:
            self._say(str(error))
        except Exception as error:
            log("This is a fault in the bot", "ERROR", error)
            self._say(f"That failed ({type(error).__name__}). Ask for /status to see how things stand.")

    async def _text(self, text: str, late: bool) -> None:
        command = COMMAND.fullmatch(text)
        if command and (command["bot"] or self._api.username).lower() != self._api.username.lower():
            return
        if not command or command["name"].lower() not in MENU:
            if not late and (command or self._chat > 0):
                self._say(*(f"/{name}: {meaning}" for name, meaning in MENU.items()))
        elif late:
            self._say(f"Not run, since it came while the bot was not listening: {text:.100}. Send it again if need be.")
        else:
            log(f"Telegram: {text:.100}")
            await self._command(command["name"].lower(), (command["rest"] or "").split())

    async def _command(self, name: str, words: list[str]) -> None:
        match name:
            case "status":
                self._say(*describe(read_status(self._folder)))
            case "positions":
                self._say(*reports.positions(self._folder))
            case "today":
                lines, picture = reports.today(self._folder)
                self._say(*lines)
                if picture:
                    self._outbox.add(partial(self._api.send_photo, self._chat, picture))
            case "pause":
                length = words.pop() if words and words[-1][0].isdigit() else None
                await self._obey(Control.PAUSE, " ".join(words) or None, length)
            case "resume":
                await self._obey(Control.RESUME, " ".join(words) or None)
            case "flatten":
                self._ask_first(" ".join(words) or None)

    def _ask_first(self, symbol: str | None) -> None:
        self._say(*reports.positions(self._folder))
        self._question = FlattenQuestion(secrets.token_urlsafe(16), symbol, self._clock())
        choices = {"Yes, flatten": self._question.yes, "No": "no"}
        buttons = [InlineKeyboardButton(label, callback_data=sent) for label, sent in choices.items()]
        question = f"Close the bot's positions in {symbol or 'all symbols':.100} at the market, and pause?"
        self._outbox.add(
            partial(self._api.send_message, self._chat, question, reply_markup=InlineKeyboardMarkup([buttons]))
        )

    async def _button(self, press: CallbackQuery, late: bool) -> None:
        self._outbox.add(press.answer)
        self._outbox.add(press.edit_message_reply_markup)
        question, self._question = self._question, None
        if press.data == "no":
            self._say("Nothing was closed.")
        elif late or not question or press.data != question.yes or self._clock() > question.asked_at + QUESTION_SECONDS:
            self._say("That question is no longer open, so this closed nothing. Send /flatten again.")
        else:
            await self._obey(Control.FLATTEN, question.symbol)

    async def _obey(self, control: Control, symbol: str | None, length: str | None = None) -> None:
        answer = await asyncio.to_thread(remote.obey, self._config, control, symbol, length)
        log(f"Telegram: {answer.text}")
        self._say(*answer.text.splitlines())

    def _say(self, *lines: str) -> None:
        """With no parse mode, Telegram shows a broker's or a strategy's words as they are."""
        no_preview = LinkPreviewOptions(is_disabled=True)
        for text in _messages("\n".join(" ".join(printable(line).split()) for line in lines)):
            self._outbox.add(partial(self._api.send_message, self._chat, text, link_preview_options=no_preview))


def _messages(text: str) -> Iterator[str]:
    """Cut between lines where that is possible."""
    while len(text) > MOST_LETTERS:
        end = text.rfind("\n", 1, MOST_LETTERS) + 1 or MOST_LETTERS
        yield text[:end]
        text = text[end:]
    yield text

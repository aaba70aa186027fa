"""Settings of the two ways to watch and steer the bot without a shell."""

import re
from typing import Annotated, Self

from pydantic import Field, SecretStr, StringConstraints, field_validator, model_validator

from kernels.settings import Settings

HostName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9.-]+$", to_lower=True)]


class DashboardSettings(Settings):
    port: int = Field(8765, ge=0, le=65_535)
    """0 takes any free one."""
    token: SecretStr | None = None
    """Left out, each start makes a new one."""
    hosts: tuple[HostName, ...] = ()
    """The names under which a private proxy on this machine serves the page."""

    @field_validator("token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not re.fullmatch(r"[A-Za-z0-9_-]{20,200}", token.get_secret_value()):
            raise ValueError("should be 20 to 200 letters, digits, - or _")
        return token


class TelegramSettings(Settings):
    token: SecretStr | None = None
    chat: int | None = None
    user: int | None = Field(None, gt=0)
    """Needed in a group. A private chat has its user's number."""
    server: str = Field("https://api.telegram.org", pattern=r"^https?://[^/\s]+$")
    """For those who run a Bot API server of their own."""

    @field_validator("token")
    @classmethod
    def _from_botfather(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]+", token.get_secret_value()):
            raise ValueError("should be as BotFather gave it: digits, a colon, and then letters and digits")
        return token

    @model_validator(mode="after")
    def _one_owner(self) -> Self:
        if self.chat is not None and self.chat < 0 and self.user is None:
            raise ValueError("the chat is a group, so telegram.user must say who in it is obeyed")
        return self

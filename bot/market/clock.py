"""Clocks: a time zone, shifted by a fixed amount, as a broker's server keeps New York time plus seven hours."""

import re
from datetime import UTC, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.market.bars import DAY


class Clock(NamedTuple):
    zone: ZoneInfo
    shift: int
    """Seconds ahead of the zone."""

    @classmethod
    def named(cls, name: str) -> Clock:
        """From "Europe/Athens", "UTC", "UTC+2", "+05:30" or "America/New_York+7"."""
        shifted = re.fullmatch(r"(?!Etc/)(.*?) *([+-])([01]?\d)(?::?([0-5]\d))?", name)
        zone, sign, hours, minutes = shifted.groups("0") if shifted else (name, "+", "0", "0")
        try:
            known = ZoneInfo("UTC" if zone.upper() in ("", "UTC", "GMT") else zone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise ValueError(f'{name!r} is not a time zone, such as "Europe/Athens", "UTC" or "UTC-5"') from None
        return cls(known, int(sign + "1") * (3600 * int(hours) + 60 * int(minutes)))

    def from_utc(self, time: int) -> int:
        """What this clock shows at a moment, both in seconds."""
        return int(datetime.fromtimestamp(time, self.zone).replace(tzinfo=UTC).timestamp()) + self.shift

    def to_utc(self, shown: int) -> int:
        """The moment at which this clock shows a time; the earlier one, if it shows it twice."""
        return int(datetime.fromtimestamp(shown - self.shift, UTC).replace(tzinfo=self.zone).timestamp())


def offset_of_tick(tick: int, now: int) -> int | None:
    """How far a server is ahead of UTC. A fresh tick lies a whole number of half hours from it; another gives None."""
    offset = round((tick - now) / 1800) * 1800
    return offset if abs(tick - now - offset) <= 180 and abs(offset) <= 14 * 3600 else None


def offset_name(offset: int) -> str:
    """As in "UTC+2" or "UTC+5:30"."""
    hours, minutes = divmod(abs(offset) // 60, 60)
    return f"UTC{'-' if offset < 0 else '+'}{hours}" + f":{minutes}" * bool(minutes)


class TradingDay:
    """The day over which a daily loss is counted. It starts at an hour in some zone, by default the server's."""

    def __init__(self, server_timezone: str, zone: str | None, hour: int) -> None:
        self._server, self._zone, self._start = (
            Clock.named(server_timezone),
            Clock.named(zone) if zone else None,
            3600 * hour,
        )

    def around(self, time: int) -> tuple[int, int]:
        """The last reset and the next, on the server's clock."""
        server, zone = self._server, self._zone
        shown = zone.from_utc(server.to_utc(time)) if zone else time
        start = (shown - self._start) // DAY * DAY + self._start
        if zone:
            return server.from_utc(zone.to_utc(start)), server.from_utc(zone.to_utc(start + DAY))
        return start, start + DAY

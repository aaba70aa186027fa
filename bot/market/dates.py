"""Dates as a user types them."""

import re
from datetime import UTC, datetime

from kernels.errors import UserError


def seconds(text: str) -> int:
    """A year, month, day or minute on the server's clock, year first: 2020, 2020-03, 2020.03.31, 2020-03-31 14:00."""
    parts = re.fullmatch(r"(\d{4})(?:[-./](\d\d?)(?:[-./](\d\d?)(?:[ T](\d\d?):(\d\d)(?::(\d\d))?)?)?)?", text.strip())
    try:
        if parts is None:
            raise ValueError("write the year first, as in 2020-01-31 or '2020-01-31 14:00'")
        year, month, day, hour, minute, second = (
            int(part or default) for part, default in zip(parts.groups(), (1, 1, 1, 0, 0, 0), strict=True)
        )
        return int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())
    except ValueError as error:
        raise UserError(f"{text!r} is not a date: {error}.") from None

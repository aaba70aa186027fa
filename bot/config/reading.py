"""From a TOML file and `--set` words to plain tables."""

import re
import tomllib
from pathlib import Path
from typing import Any

from bot.text import is_url, read_text, user_path
from kernels.errors import UserError

MAX_BYTES = 10**6
MAX_DEPTH = 20
SIZING = {"lots", "percent"}
WINDOWS_PATHS = "Put a Windows path in single quotes, as in 'C:\\bot\\model.safetensors'."
# The line itself is never shown, as it may hold a notifier's token.
HINTS = {
    r'"[^"]*\\': WINDOWS_PATHS,
    "[\u2018\u2019\u201c\u201d\u201e]": "Use straight quotes.",
    r"=\s*-?\d+,\d": "Write numbers with a decimal point and no commas.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in small letters.",
    r"=\s*[A-Za-z]": "Put text in quotes.",
}


def read_file(path: Path) -> dict[str, Any]:
    # Lines copied from a web page bring no-break spaces, which nobody can see to remove.
    text = re.sub("\r\n?", "\n", read_text(path, MAX_BYTES)).replace("\xa0", " ")
    try:
        values = _parse(text, str(path))
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rpartition("\n")[2]
        hint = next((hint for sign, hint in HINTS.items() if re.search(sign, line[:500])), "")
        raise UserError(f"{path}: {error}. {hint}".strip()) from None
    return anchored(values, path.parent)


def parse_override(text: str) -> dict[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    try:
        table = _parse(f"{key} = 0", "--set") if equals and key.isprintable() else None
    except ValueError:
        table = None
    if not table:
        # Only what looks like a setting's name is repeated: the rest may be a secret.
        named = re.match(r"[a-z_]+(\.[a-z_]+)+\b", key)
        which = f" Check the one for {named[0][:60]}." if named else ""
        raise UserError(f"--set needs section.key=VALUE, as in risk.lots=0.1.{which}")
    try:
        return _parse(f"{key} = {value}", "--set")
    except ValueError as error:
        if value.startswith(("[", "{", '"', "'")):
            raise UserError(f"--set {key}: {error}. Did the shell take the quotes? Try ['a','b'] in \"...\".") from None
    # Shells strip quotes, so a bare word or path is text.
    inner = table
    while isinstance(inner[name := next(iter(inner))], dict):
        inner = inner[name]
    inner[name] = value
    return table


def merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Table by table, key by key. A new way of sizing replaces the old one."""
    result = {key: value for key, value in old.items() if not (key in SIZING and SIZING & new.keys())}
    for key, value in new.items():
        both_tables = isinstance(value, dict) and isinstance(old.get(key), dict)
        result[key] = merged(old[key], value) if both_tables else value
    return result


def _parse(text: str, source: str) -> dict[str, Any]:
    def check(value: Any, key: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(value, str) and re.search(r"[\x00-\x1f]", value):
            # In double quotes, the \n of "models\new" is a line break.
            raise UserError(f"{source}: {key[1:]} holds a control character. {WINDOWS_PATHS}")
        if isinstance(value, dict):
            for name, inner in value.items():
                check(inner, f"{key}.{name}", depth + 1)
        elif isinstance(value, list):
            for inner in value:
                check(inner, key, depth + 1)

    try:
        # The parser's time grows with the square of a dotted key's length.
        if re.search(rf"(?m)^[^=#\n.]*(\.[^=#\n.]*){{{50 * MAX_DEPTH}}}", text):
            raise RecursionError
        values = tomllib.loads(text)
        check(values, "", 0)
    except RecursionError:
        raise UserError(f"{source} is nested deeper than the limit of {MAX_DEPTH} levels.") from None
    return values


def anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A file's paths start from its own folder, so that a scheduled task finds them from anywhere."""
    symbols = values.get("symbols")
    owners = [values, *(symbols.values() if isinstance(symbols, dict) else ())]
    places = [(table, key) for table in owners for key in ("model", "strategy")]
    places += (values.get("live"), "state_dir"), (values.get("genetic"), "start_from")
    places += [(values.get("risk"), "calendar")]
    places += [(values.get(learner), "inputs") for learner in ("evd", "genetic")]
    for table, key in places:
        value = table.get(key) if isinstance(table, dict) else None
        if isinstance(value, str) and not is_url(value) and (key != "strategy" or ".py" in value.lower()):
            if not value:
                raise UserError(f"Setting {key} is an empty path: fill it in, or leave it out.")
            table[key] = str(folder / user_path(value))
    return values

"""From plain tables to settings, or to one line that says what is wrong with them."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from kernels.errors import UserError

Place = tuple[str | int, ...]
SHAPES = {
    "tuple_type": "should be a list, in square brackets",
    "model_type": "should be a table of settings",
    "dict_type": "should be a table of settings",
    "path_type": "should be a path, in quotes",
}


def checked[Model: BaseModel](model: type[Model], values: dict[str, Any], under: Place = ()) -> Model:
    """No message repeats a text value, since it may be a secret."""
    try:
        settings = model.model_validate(values)
    except ValidationError as error:
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        key = _dotted(under + problem["loc"])
        if problem["type"] == "extra_forbidden":
            raise UserError(_unknown(model, problem["loc"], problem["input"], under)) from None
        cause = SHAPES.get(problem["type"]) or problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if problem["type"] == "union_tag_invalid":
            cause = f"its kind should be one of {problem['ctx']['expected_tags']}"
        elif key.endswith("currency"):
            cause = 'should be a code in capitals, such as "USD"'
        elif key == "symbols":
            cause += ". The list of symbols is market.symbols"
        given = f", not {problem['input']}" if type(problem["input"]) in (int, float) else ""
        raise UserError(f"Setting {key}: {cause.rstrip('.')}{given}.") from None
    for place in _switches_as_numbers(values, settings, under):
        raise UserError(f"Setting {_dotted(place)}: should be a number, not true or false.")
    return settings


def _dotted(place: Place) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")


def _unknown(model: type[BaseModel], place: Place, value: Any, under: Place) -> str:
    while isinstance(value, dict) and value:
        name, value = next(iter(value.items()))
        place += (name,)
    message = f"Unknown setting {_dotted(under + place)}."
    if "password" in str(place[-1]).lower():
        return f"{message} The password comes from the environment, never from a file."
    if place[0] == "symbols" and len(place) > 2:
        holds = "strategy, model, parameters, market, risk and costs"
        return f'{message} A symbol\'s table holds {holds}; quote a name like "EURUSD.a".'
    keys = list(_keys(model))
    typed = ".".join(part for part in place if isinstance(part, str)).lower()
    # A key under the wrong heading is as common as a misspelt one.
    misplaced = [key for key in keys if key.rpartition(".")[2] == typed.rpartition(".")[2]]
    guesses = get_close_matches(typed, misplaced, 1, 0) or get_close_matches(typed, keys, 1, 0.7)
    return f"{message} Did you mean {_dotted((*under, guesses[0]))}?" if guesses else message


def _keys(annotation: Any, prefix: str = "") -> Iterator[str]:
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield prefix + name
            yield from _keys(field.annotation, f"{prefix}{name}.")
    elif get_origin(annotation) is not dict:
        for inner in get_args(annotation):
            yield from _keys(inner, prefix)


def _switches_as_numbers(given: Any, taken: Any, place: Place) -> Iterator[Place]:
    """Pydantic reads `lots = true` as one lot."""
    if isinstance(given, bool) and type(taken) in (int, float):
        yield place
    elif isinstance(given, dict) and isinstance(taken, BaseModel):
        for name, value in given.items():
            yield from _switches_as_numbers(value, getattr(taken, name, None), (*place, name))
    elif isinstance(given, list) and isinstance(taken, tuple):
        for index, pair in enumerate(zip(given, taken, strict=False)):
            yield from _switches_as_numbers(*pair, (*place, index))

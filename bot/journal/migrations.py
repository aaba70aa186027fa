"""Brings a journal of any earlier format up to date. A released step is never changed: a new one is added.

The steps spell out their own names and shapes, so that they mean the same however the records change later.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peewee import SqliteDatabase


def _create(db: SqliteDatabase, path: Path) -> None:
    for table in (
        "decisions (symbol, time, wanted, reason, before, position, result, spread, detail, experience, model,"
        " obstacle, PRIMARY KEY (symbol, time))",
        "orders (id, symbol, time, lots, stop, closes, cause, before, bid, ask, outcome, reason, filled, booked,"
        " PRIMARY KEY (id))",
        "deals (id, position, symbol, time, opens, cause, lots, price, stop, profit, commission, swap, spread,"
        " slippage, intent, PRIMARY KEY (id))",
        "events (time, kind, text, symbol)",
        "bars (symbol, time, open, high, low, close, volume, spread, PRIMARY KEY (symbol, time)) WITHOUT ROWID",
        "state (key PRIMARY KEY, value)",
    ):
        db.execute_sql(f"CREATE TABLE {table}")


def _type_the_records(db: SqliteDatabase, path: Path) -> None:
    """Obstacles, cuts and events become values in JSON, and the state is sorted by owner."""
    db.execute_sql("ALTER TABLE decisions ADD COLUMN cuts DEFAULT '[]'")
    db.execute_sql(
        "UPDATE decisions SET obstacle = CASE obstacle WHEN '' THEN NULL"
        " WHEN 'waiting for the broker to confirm' THEN json_array('waiting', '')"
        " ELSE json_array('noted', obstacle) END"
    )
    db.execute_sql("ALTER TABLE events RENAME COLUMN text TO facts")
    db.execute_sql("UPDATE events SET facts = json_object('text', facts)")
    for (stored,) in db.execute_sql("SELECT value FROM state WHERE key = 'memory'").fetchall():
        state = _state_by_owner(json.loads(stored), dry_run=path.resolve().parent.name == "dry-run")
        db.execute_sql("UPDATE state SET key = 'state', value = ? WHERE key = 'memory'", [json.dumps(state)])


def _state_by_owner(old: dict[str, Any], dry_run: bool) -> dict[str, Any]:
    accounts, stances = old["accounts"], old["stances"]
    orders = {
        "count": accounts.pop("orders"),
        "recent": accounts.pop("sent"),
        "unsettled": accounts.pop("unsettled"),
        "expected": {symbol: own["expected"] for symbol, own in stances.items() if own["expected"] is not None},
    }
    symbols = {
        symbol: {
            "wish": {key: own[key] for key in ("bar", "result", "banked", "model", "strategy", "seed")}
            | {"units": own["wanted"], "standing": own["follows"]},
            "trade": {"done": own["done"], "unit": own["unit"]},
            "cooldown": {"side": own["shut"], "until": own["shut_until"]},
        }
        for symbol, own in stances.items()
    }
    return {
        "purpose": {"timeframe": old["timeframe"], "magic": old["magic"], "dry_run": dry_run},
        "accounts": accounts | {"terms": old["terms"]},
        "orders": orders,
        "marks": old["marks"] | {"halt": old["marks"]["halt"] or None},
        "symbols": symbols,
        "lineages": {
            symbol: {"models": models, "waiting_since": old["retrained"].get(symbol)}
            for symbol, models in old["reigns"].items()
        },
    }


def _add_levels(db: SqliteDatabase, path: Path) -> None:
    """Targets, resting orders and the strategy's reasons are kept, and a cooldown is counted in bars."""
    columns = {
        "decisions": "stop DEFAULT 0, target DEFAULT 0, resting DEFAULT '[]'",
        "orders": "target DEFAULT 0, price DEFAULT 0, expires DEFAULT 0, ticket DEFAULT 0, ended DEFAULT 0,"
        " doubt_until DEFAULT 0, why DEFAULT ''",
        "deals": "target DEFAULT 0, why DEFAULT '', result DEFAULT 0",
    }
    for table, added in columns.items():
        for column in added.split(", "):
            db.execute_sql(f"ALTER TABLE {table} ADD COLUMN {column}")
    for (stored,) in db.execute_sql("SELECT value FROM state WHERE key = 'state'").fetchall():
        state = json.loads(stored)
        for own in state["symbols"].values():
            own["cooldown"]["counted_to"] = own["cooldown"].pop("until") - 1
            own["trade"]["fresh_from"] = own["wish"]["bar"]
        for id, booked in state["accounts"]["open"].items():
            so_far = "SELECT TOTAL(profit + commission + swap) FROM deals WHERE position = ?"
            booked["result"] = db.execute_sql(so_far, [int(id)]).fetchone()[0]
        db.execute_sql("UPDATE state SET value = ? WHERE key = 'state'", [json.dumps(state)])


STEPS: list[Callable[[SqliteDatabase, Path], None]] = [_create, _type_the_records, _add_levels]
"""Step n makes format n."""


def migrate(db: SqliteDatabase, path: Path) -> None:
    """The steps and the new format's number are one transaction, so a kill leaves the old journal whole."""
    if db.user_version < len(STEPS):
        with db.atomic("IMMEDIATE"):
            for step in STEPS[db.user_version :]:
                step(db, path)
            db.user_version = len(STEPS)

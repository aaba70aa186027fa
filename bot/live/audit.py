"""Holds the live journal against a replay, against the assumed costs, and against the broker's deals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.port import Broker, Deal, Unavailable, patiently
from bot.config import Config
from bot.engine.records import Fill, Intent
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.live.audit_replay import replay_journal
from bot.live.in_force import settings_in_force
from bot.market import money
from bot.market.bars import iso
from bot.market.market import Market
from kernels.errors import UserError

SHOWN = 10
"""Of the deals that differ, in the text."""


def audit(config: Config, since: int = 0) -> dict[str, Any]:
    folder = StateFolder(config.live.state_dir)
    with Journal(folder) as journal:
        if not (markets := journal.markets()):
            raise UserError(f"The journal in {folder.path} holds no decision yet.")
        timeframe = {"timeframe": journal.state.purpose.timeframe}
        config, changed = settings_in_force(config, journal.state), journal.state.settings.since
        config = config.model_copy(update={"market": config.market.model_copy(update=timeframe)})
        try:
            with Mt5Broker(config, reading=True) as broker:
                deals = patiently(lambda: compare_deals(journal, broker), config.live.settle_seconds)
        except (Unavailable, UserError) as error:
            deals = {"unchecked": str(error)}
        fills, intents = (
            journal.all(Fill),
            {intent.id: intent for intent in journal.all(Intent) if intent.bid and not intent.price},
        )
        costs = {market.symbol: found for market in markets if (found := _costs(market, fills, intents))}
        again = replay_journal(config, journal, markets, max(since, changed + 1))
        again["settings_changed"] = iso(changed) if changed > since else None
        return {"replay": again, "costs": costs, "deals": deals}


def compare_deals(journal: Journal, broker: Broker) -> dict[str, Any]:
    """The ids of the deals on our positions that are missing on either side, or that differ."""
    accounts, account = journal.state.accounts, broker.account()
    if (account.login, account.server) != (accounts.login, accounts.server):
        raise UserError(f"the journal is of account {accounts.login}, and the terminal is on {account.login}")
    ours = {fill.id: fill for fill in journal.all(Fill)}
    deals = broker.deals(min([accounts.began, *(fill.time for fill in ours.values())]))
    theirs = {deal.id: deal for deal in _on_our_positions(deals, journal.state.purpose.magic)}
    unbooked = [deal for deal in theirs.values() if deal.id not in ours and deal.time > accounts.began]
    polled, facts = journal.status.get("time", 0), ("position", "lots", "price", "profit", "commission", "swap")
    both = [(fill, theirs[id]) for id, fill in ours.items() if id in theirs]
    return {
        "compared": len(both),
        "not_in_journal": [deal.id for deal in unbooked if deal.time < polled],
        "not_at_broker": sorted(ours.keys() - {deal.id for deal in deals}),
        "different": [fill.id for fill, deal in both if any(getattr(fill, f) != getattr(deal, f) for f in facts)],
        "since_last_poll": [deal.id for deal in unbooked if deal.time >= polled],
    }


def faults(deals: Mapping[str, Any]) -> dict[str, list[int]]:
    return {key: deals[key] for key in ("not_in_journal", "not_at_broker", "different") if deals.get(key)}


def _on_our_positions(deals: Sequence[Deal], magic: int) -> Iterator[Deal]:
    """A position is ours from our opening it until someone else trades into it."""
    owned: dict[int, bool] = {}
    for deal in deals:
        if deal.kind in ("in", "reverse") and deal.cause != "reopening":
            owned[deal.position] = owned.get(deal.position, True) and deal.magic == magic
        if deal.kind in ("in", "out") and owned.get(deal.position):
            yield deal


def _costs(market: Market, fills: Sequence[Fill], intents: Mapping[int, Intent]) -> dict[str, Any] | None:
    """Means over our own orders, weighted by lots, beside what a replay would have charged for them."""
    terms, bars = market.terms, market.bars
    own = [f for f in fills if f.symbol == market.symbol and f.intent in intents and f.time >= bars["time"][0]]
    if not (entries := [fill for fill in own if fill.opens]):
        return None
    lots, price = np.array([(fill.lots, fill.price) for fill in own]).T
    bid, ask = np.array([(intents[fill.intent].bid, intents[fill.intent].ask) for fill in own]).T
    usual = money.spreads(terms, bars)[bars["time"].searchsorted([fill.time for fill in own], "right") - 1]
    spread, slippage, assumed = (
        float(np.average(values, weights=abs(lots)) / terms.point)
        for values in (ask - bid, np.where(lots > 0, price - ask, bid - price), usual)
    )
    commission = -sum(fill.commission for fill in own) / sum(abs(fill.lots) for fill in entries)
    pairs = {
        "spread_points": (spread, assumed),
        "slippage_points": (slippage, terms.slippage_points),
        "commission": (commission, terms.commission),
    }
    figures = {name: {"paid": round(a, 2) + 0.0, "assumed": round(b, 2)} for name, (a, b) in pairs.items()}
    return {"fills": len(own), **figures}


def describe(findings: Mapping[str, Any]) -> Iterator[str]:
    again, deals = findings["replay"], findings["deals"]
    if changed := again["settings_changed"]:
        yield f"The settings changed at {changed}, so the replay begins there."
    if not again["bars"]:
        yield "Replay: there is no closed bar to compare yet."
    elif found := again["disagreement"]:
        yield f"Live and replay first disagree at {found['time']}, in {found['symbol']}."
        yield f"  Lots held: {found['live']:g} live, {found['replay']:g} in the replay. Why: {found['why']}."
        yield "  To look past it, use --from."
    else:
        yield f"Live and replay agree on all {again['bars']:,} bars since {again['since']}."
    for symbol, costs in findings["costs"].items():
        yield f"Costs of {costs['fills']:,} fills in {symbol}, paid and assumed:"
        labels = {
            "spread_points": "spread, points",
            "slippage_points": "slippage, points",
            "commission": "commission a lot",
        }
        for key, label in labels.items():
            yield f"  {label:<18}{costs[key]['paid']:>9.2f}{costs[key]['assumed']:>9.2f}"
    if "unchecked" in deals:
        yield f"The broker's deals were NOT checked: {deals['unchecked']}."
        return
    for fault, ids in faults(deals).items():
        yield f"{len(ids):,} deals are {fault.replace('_', ' ')}: {', '.join(map(str, ids[:SHOWN]))}"
    if not faults(deals):
        yield f"The journal equals the broker's {deals['compared']:,} deals."
    if later := deals["since_last_poll"]:
        yield f"{len(later):,} more came after the bot's last poll, and are booked at its next."

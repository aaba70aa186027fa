"""The broker's records as the package's structures. Comments are rewritten, as brokers do."""

from tests.fake_terminal.codes import BLANK_REQUEST, Reason

STARTED, PLACED = 0, 1


def symbol_row(tape, switches):
    contract, terms = tape.contract, tape.contract.terms
    same = "digits", "point", "volume_min", "volume_step", "volume_max", "swap_long", "swap_short"
    tick_value = contract.converted(contract.tick_worth, tape.bid or 1.0)
    return {
        "name": tape.symbol + switches.suffix,
        "chart_mode": 0,
        "bid": tape.bid,
        "ask": tape.ask,
        "spread": round((tape.ask - tape.bid) / terms.point),
        "trade_mode": 4,
        "trade_calc_mode": contract.calc_mode,
        "trade_exemode": switches.execution,
        "filling_mode": switches.filling_mode,
        "order_mode": 127,
        "order_gtc_mode": contract.order_gtc_mode,
        "expiration_mode": contract.expiration_mode,
        "trade_contract_size": terms.contract_size,
        "trade_tick_size": contract.tick_size,
        **dict.fromkeys(("trade_tick_value", "trade_tick_value_profit", "trade_tick_value_loss"), tick_value),
        "trade_stops_level": terms.stops_level,
        "trade_freeze_level": contract.frozen_points,
        "margin_initial": contract.margin_initial,
        "volume_limit": 0.0,
        "swap_mode": contract.swap_mode,
        "swap_rollover3days": terms.triple_swap_day,
        "currency_base": contract.currency_base,
        "currency_margin": contract.currency_base,
        "currency_profit": contract.currency_profit,
        **{key: getattr(terms, key) for key in same},
    }


def position_row(held, suffix):
    return {
        "symbol": held.tape.symbol + suffix,
        "type": int(held.lots < 0),
        "reason": Reason.PROGRAM if held.magic else Reason.HAND,
        "volume": abs(held.lots),
        "price_open": held.price,
        "price_current": held.exit_price,
        "sl": held.stop,
        "tp": held.target,
        "time_msc": 1000 * held.time,
        "comment": "rewritten",
        **{key: getattr(held, key) for key in ("ticket", "identifier", "magic", "time", "profit", "swap")},
    }


def deal_row(deal, suffix):
    row = deal._asdict()
    named = {"symbol": deal.symbol and deal.symbol + suffix, "time_msc": 1000 * deal.time, "comment": "rewritten"}
    return {"ticket": row.pop("id")} | row | named


def pending_row(order, suffix):
    request = {
        "ticket": order.ticket,
        "time": order.time,
        "symbol": order.tape.symbol + suffix,
        "type": order.type,
        "volume": abs(order.lots),
        "magic": order.magic,
        "price": order.price,
        "sl": order.stop,
        "tp": order.target,
        "type_time": order.type_time,
        "type_filling": 2,
        "expiration": order.expires,
    }
    known = {"state": PLACED, "reason": order.reason, "price_current": order.tape.entry_price(order.lots)}
    return working_row(request) | known


def working_row(request):
    """Of a request that the broker has yet to act on."""
    request = BLANK_REQUEST | {"ticket": 0, "time": 0, "position_id": 0} | request
    return {
        "time_setup": request["time"],
        "time_setup_msc": 1000 * request["time"],
        "time_done": 0,
        "time_done_msc": 0,
        "time_expiration": request["expiration"],
        "state": STARTED,
        "reason": Reason.PROGRAM,
        "position_by_id": 0,
        "volume_initial": request["volume"],
        "volume_current": request["volume"],
        "price_open": request["price"],
        "price_current": request["price"],
        "price_stoplimit": 0.0,
        "comment": "rewritten",
        "external_id": "",
        **{key: request[key] for key in ("ticket", "symbol", "type", "type_time", "type_filling")},
        **{key: request[key] for key in ("magic", "position_id", "sl", "tp")},
    }

"""Set these on a terminal at any time; `del` puts one back. A symbol's own are in contract.py."""

import time


class Switches:
    # The terminal
    running = True  # if not, the link breaks and initialize fails
    initialize_error = None  # such as (-10005, "IPC timeout")
    connected = algo_trading = True
    api_disabled = False
    maxbars = 100_000
    history_ready = None  # only this many of the latest bars are loaded
    history_lag = 0  # the latest bars that are not loaded
    stopwatch = staticmethod(time.monotonic)  # times the log and late orders

    # The account
    login, server, company, password = 7_000_000_001, "Fake-Demo", "Fake Markets Ltd", None
    trade_mode = 0  # 2 is real money
    margin_mode = 2  # 0 netting, 1 exchange, 2 hedging
    leverage = 100  # as stated; margin follows each symbol's terms
    trade_allowed = trade_expert = True
    limit_orders = 200

    # Costs
    fee = 0.0  # per lot, on every trade
    commission_on_both_sides = False  # half on entry and half on exit
    commission_deal = None  # books it apart, by deal type: 7 at once, 8 and 10 daily, 9 and 11 monthly

    # The market
    market_open = True
    suffix = ""
    filling_mode, execution = 1, 2  # fill or kill only; market execution
    spread_path = 1, 1, 1, 1  # times the bar's spread: at its open, its two extremes and its close
    silent = frozenset()  # symbols that have stopped ticking
    session_delay = 0  # seconds into its bar at which the first tick after a break comes
    nightly_reopening = None  # each midnight closes and reopens positions, with this reason: 7 rollover, 8 clearing
    reopening_keeps_magic = True  # if not, the deals and the position have 0

    # Faults that last
    drops_stops = False  # entries are filled without their stop and target
    ignores_protection = False  # a change of stop or target is answered "done" and not applied
    tick_delay = 0  # seconds by which ticks are stamped later than they are
    equity_factor = 1.0  # by which the stated equity is wrong

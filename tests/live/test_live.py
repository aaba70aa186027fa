"""The live bot in this process, on the fake terminal."""

import pytest

from bot.brokers.port import Order
from bot.engine.records import Fill
from kernels.errors import UserError
from tests.brokers.markets import HOUR, walk
from tests.engine.plays import START, Script, market
from tests.live.rig import Killed
from tests.live.soak import PLANNING, Soak

NO_STOP = "risk.stop_atr=0"


def held(bench):
    return [(position.magic, position.lots) for position in bench.terminal.broker.positions()]


def trades(bench):
    return [deal.lots for deal in bench.terminal.broker.deals(START)]


@pytest.mark.parametrize("point", range(12))
def test_a_kill_at_any_write_or_send_of_a_reversal_ends_with_the_right_position(scripted, point):
    bench, points = scripted([0] * 3, [1, -1]), []
    bench.settle()

    def kill(name):
        points.append(name)
        if len(points) == point + 1:
            raise Killed

    bench.at = kill
    bench.bars(1)
    bench.poll(2)
    assert bench.kills == 1
    if in_doubt := bool(bench.bot.cycle.books.entries_on_the_way()):  # killed between the entry's record and its send
        assert points[point] in ("after commit", "before send") and trades(bench) == [0.1, -0.1]
        bench.bars(1)
    assert trades(bench) == [0.1, -0.1, -0.1]
    assert [fill.lots for fill in bench.journal.all(Fill)] == trades(bench)
    assert bench.run().decisions["position"].tolist() == ([0.1, 0, -0.1] if in_doubt else [0.1, -0.1])


def test_an_entry_that_a_restart_takes_up_waits_for_the_history(scripted):
    bench = scripted([0] * 3, [1])
    bench.terminal.market_open = False
    bench.poll()
    bench.stop()
    bench.terminal.market_open, bench.terminal.history_lag = True, 1
    bench.poll(2)
    bench.terminal.history_lag = 0
    bench.poll(2)
    assert trades(bench) == [0.1]


def test_a_position_beyond_the_brokers_largest_order_is_closed_in_parts(scripted):
    bench = scripted([0] * 3, [1, 2], hedging=False)
    bench.terminal.change_terms("EURUSD", volume_max=0.15)
    bench.settle()
    bench.bars(1)
    bench.folder.flatten.touch()
    bench.poll(3)
    assert trades(bench) == [0.1, 0.1, -0.15, -0.05]


def test_a_fill_that_comes_after_its_order_was_given_up_is_kept(scripted):
    bench = scripted([0] * 3, [1])
    bench.terminal.inject("order_send", 10012, late=40, listed=False)
    bench.poll(50)
    assert held(bench) == [(3038, 0.1)]
    assert trades(bench) == [0.1]


def test_a_confirmed_entry_is_not_sent_again_however_late_it_shows(scripted):
    bench = scripted([0] * 3, [1])
    bench.terminal.inject("order_send", 10009, late=45, listed=False)
    bench.poll(50)
    assert trades(bench) == [0.1]


def test_bars_are_decided_while_an_order_is_unknown(scripted):
    bench = scripted([0] * 4, [1])
    bench.terminal.inject("order_send", 10012)
    bench.poll(4)
    bench.terminal.working.append({"magic": 3038, "symbol": "EURUSD"})
    bench.terminal.advance()
    bench.poll()
    assert (len(bench.run().decided), len(bench.terminal.requests)) == (2, 1)


def test_an_unknown_order_is_not_given_up_while_the_deals_cannot_be_read(scripted):
    bench = scripted([0] * 3, [0, 1])
    bench.settle()
    bench.terminal.inject("order_send", 10012)
    bench.terminal.inject("history_deals_get", "none", times=60)
    bench.terminal.advance()
    bench.poll(50)
    assert len(bench.terminal.requests) == 1
    bench.poll(30)
    bench.bars(1)
    assert held(bench) == [(3038, 0.1)]


def test_a_stale_signal_closes_but_opens_nothing_and_missed_bars_are_not_traded(scripted):
    bench = scripted([1] * 6, [1, 0, 1, -1])
    bench.settle()
    bench.stop()
    for _ in range(3):
        bench.terminal.advance()
    while bench.terminal.tick():
        pass
    bench.settle()
    assert trades(bench) == [0.1, -0.1]
    assert bench.run().decisions["obstacle"].tolist() == ["", "the signal is stale"]
    bench.bars(1)
    assert held(bench) == [(3038, -0.1)]


def test_a_manual_close_is_booked_once_and_not_undone_until_the_signal_changes(scripted):
    bench = scripted([10] * 7, [1, 1, 1, 1, 0, 1], "risk.cooldown_bars=1")
    bench.settle()
    bench.bars(1)
    bench.terminal.trade_by_hand("EURUSD", -0.1, bench.terminal.broker.positions()[0].id)
    bench.poll(2)
    bench.stop()
    bench.bars(4)
    run = bench.run()
    assert run.trades[["cause", "net"]].values.tolist() == [["manual", 10]]
    assert run.decisions["position"].tolist() == [0.1, 0.1, 0, 0, 0, 0.1]


def test_on_a_netting_account_what_the_user_holds_or_adds_to_is_left_alone(scripted):
    bench = scripted([0] * 6, [1, 1, -1], hedging=False)
    bench.terminal.trade_by_hand("EURUSD", -0.5)
    bench.settle()
    assert not bench.terminal.requests
    bench.terminal.trade_by_hand("EURUSD", 0.5)
    bench.bars(1)
    bench.terminal.trade_by_hand("EURUSD", 0.2)
    bench.folder.flatten.touch()
    bench.bars(2)
    assert [lots for _, lots in held(bench)] == [0.3]
    assert len(bench.terminal.requests) == 1


def test_a_manual_loss_halts_between_bars_closes_only_ours_and_outlasts_a_restart(scripted):
    bench = scripted([-110, *[-110] * 40], [1], NO_STOP)
    bench.terminal.trade_by_hand("EURUSD", 1.0)
    bench.settle()
    while bench.terminal.tick():
        bench.poll()
    assert held(bench) == [(0, 1.0)]
    bench.stop()
    bench.bars(20)
    assert held(bench) == [(0, 1.0)]
    assert bench.run().halts["kind"].tolist() == ["drawdown"]
    bench.folder.resume.touch()
    bench.bars(1)
    assert held(bench) == [(0, 1.0), (3038, 0.1)]


@pytest.mark.parametrize("no_price", [0, 1])
def test_what_an_open_position_lost_while_the_bot_was_down_over_the_reset_counts(scripted, no_price):
    bench = scripted([50, 50, -170, -170], [1], NO_STOP, start=START + 12 * HOUR)
    bench.settle()
    bench.bars(1)
    bench.stop()
    for _ in range(2):
        bench.terminal.advance()
    bench.terminal.inject("symbol_info_tick", "none", times=no_price)
    bench.poll(3)
    assert (held(bench), bench.journal.state.marks.halt) == ([], "daily")


def test_what_was_lost_today_before_the_bot_started_counts(scripted):
    bench = scripted([-25, -25], [1])
    bench.terminal.trade_by_hand("EURUSD", 1.0)
    bench.terminal.advance()
    bench.terminal.trade_by_hand("EURUSD", -1.0, bench.terminal.broker.positions()[0].id)
    bench.settle()
    assert (held(bench), bench.journal.state.marks.halt) == ([], "daily")


def test_a_loss_made_while_down_over_the_reset_counts_though_its_deals_are_slow_to_load(scripted):
    bench = scripted([0, 0, -25, -25], [0, 1], start=START + 13 * HOUR)
    terminal, ledger = bench.terminal, bench.terminal.broker.ledger
    bench.settle()
    bench.stop()
    terminal.advance()
    terminal.trade_by_hand("EURUSD", 1.0)
    terminal.advance()
    terminal.advance()
    terminal.trade_by_hand("EURUSD", -1.0, terminal.broker.positions()[0].id)
    ledger.deals, deals = ledger.deals[:1], ledger.deals
    bench.poll(6)
    ledger.deals = deals
    bench.poll(2)
    assert (terminal.requests, bench.journal.state.marks.halt) == ([], "daily")


def test_an_unexplained_fall_of_the_balance_counts_against_one_day_only(scripted):
    bench = scripted([0] * 4, [1], start=START + 13 * HOUR)
    bench.settle()
    bench.terminal.broker.ledger.balance -= 300
    bench.poll(5)
    bench.bars(3)
    assert (held(bench), bench.journal.state.marks.halt) == ([(3038, 0.1)], None)


@pytest.mark.parametrize("late", [0, 2])
@pytest.mark.parametrize("amount", [-6_000, 20_000])
def test_deposits_and_withdrawals_are_no_results_even_when_their_deal_comes_late(scripted, amount, late):
    bench = scripted([-150, -150, -450, -450], [1], NO_STOP)
    bench.settle()
    bench.bars(1)
    bench.terminal.deposit(amount)
    bench.terminal.inject("history_deals_get", "empty", times=late)
    bench.poll(6)
    bench.bars(1)
    assert held(bench) == [(3038, 0.1)]
    bench.bars(1)
    assert (held(bench), bench.journal.state.marks.halt) == ([], "daily")


def test_a_fall_of_the_balance_that_no_deal_explains_is_a_loss(scripted):
    bench = scripted([0, 0], [1])
    bench.settle()
    bench.terminal.broker.ledger.balance -= 300
    bench.poll(5)
    assert (held(bench), bench.journal.state.marks.halt) == ([], "daily")


def test_a_limit_is_noticed_while_the_positions_cannot_be_read(scripted):
    bench = scripted([(0, 0, -300, 0), 0], [1], NO_STOP)
    bench.settle()
    bench.terminal.inject("positions_get", "none", times=3)
    while bench.terminal.tick():
        bench.poll()
    bench.poll(3)
    assert (held(bench), bench.journal.state.marks.halt) == ([], "daily")


def test_a_full_disk_stops_entries_but_no_exit_and_loses_nothing(scripted):
    bench = scripted([0] * 4, [1, -1])
    bench.settle()
    bench.fill_disk()
    bench.bars(1)
    assert held(bench) == []
    assert any("nothing is opened" in line for line in bench.told)
    bench.fill_disk(False)
    bench.poll(3)
    assert held(bench) == [(3038, -0.1)]
    assert [fill.lots for fill in bench.journal.all(Fill)] == trades(bench)


def test_a_pause_stops_entries_but_no_exit(scripted):
    bench = scripted([0] * 4, [1, -1])
    bench.settle()
    bench.folder.paused.touch()
    bench.bars(1)
    assert (held(bench), bench.run().decisions["obstacle"].iloc[-1]) == ([], "paused")


def test_a_position_with_our_magic_is_adopted_by_a_new_journal(scripted):
    bench = scripted([0] * 3, [1, 0])
    bench.terminal.broker.send(Order("EURUSD", 0.3, 3038))
    bench.settle()
    bench.bars(1)
    assert trades(bench) == [0.3, -0.3]
    assert len(bench.run().trades) == 1


class Broken(Script):
    def decide(self, bars, situation):
        return super().decide(bars, situation) if situation.time == START else 1 / 0


def test_trouble_in_one_symbol_stops_neither_the_others_nor_its_own_close_out(terminal_for, bench_on):
    terminal = terminal_for([market(*[0] * 4, calm=1010, symbol=symbol) for symbol in ("EURUSD", "GBPUSD")], START)
    strategies = {"EURUSD": Broken(1), "GBPUSD": Script(1, -1)}
    bench = bench_on(terminal, 'market.symbols=["NOSUCH", "EURUSD", "GBPUSD"]', strategies=strategies)
    bench.poll(2)
    terminal.advance()
    bench.poll(5)
    assert held(bench) == [(3038, 0.01), (3038, -0.01)]
    assert sum("division by zero" in line for line in bench.told) == 1
    terminal.history_lag = 3
    bench.folder.flatten.touch()
    bench.poll(2)
    assert held(bench) == []


def test_a_symbol_that_the_broker_no_longer_lists_holds_up_no_other(terminal_for, bench_on):
    terminal = terminal_for([market(*[0] * 3, calm=1010, symbol=symbol) for symbol in ("EURUSD", "GBPUSD")], START)
    strategies = {"EURUSD": Script(1), "GBPUSD": Script(0, 1)}
    bench = bench_on(terminal, 'market.symbols=["EURUSD", "GBPUSD"]', strategies=strategies)
    bench.settle()
    bench.stop()
    del terminal._rates["EURUSD"]
    terminal.advance()
    bench.poll(2)
    assert held(bench) == [(3038, 0.01), (3038, 0.01)]
    terminal.inject("positions_get", "none", times=5)
    bench.poll(5)
    assert bench.told[-1].startswith("Connection lost")


def test_a_lost_connection_is_told_once_and_so_is_its_return(scripted):
    bench = scripted([0, 0], [0])
    bench.settle()
    for connected, polls in (False, 1), (True, 1), (False, 20), (True, 3):
        bench.terminal.connected = connected
        bench.poll(polls)
    assert [line.split(":")[0] for line in bench.told] == ["Connection lost", "Connection regained"]


def test_state_belongs_to_one_account(scripted):
    bench = scripted([0, 0], [1])
    bench.settle()
    bench.stop()
    bench.terminal.login += 1
    with pytest.raises(UserError, match="belongs to account 7000000001"):
        bench.start()


def test_the_journal_keeps_only_the_latest_bars(scripted):
    bench = scripted([0] * 130, [0], "live.keep_bars=100")
    bench.bars(120)
    bench.journal.prune(100)
    run = bench.run()
    assert (len(run.decided), run.decided[-1].time, len(run.bars["EURUSD"])) == (100, START + 120 * HOUR, 1100)


@pytest.mark.parametrize(("damage", "message"), [("newer", "newer release"), ("garbage", "damaged")])
def test_a_journal_that_cannot_be_understood_is_refused_and_left_as_it_is(scripted, damage, message):
    bench = scripted([0, 0], [1])
    bench.settle()
    bench.journal.db.user_version = 99
    bench.stop()
    if damage == "garbage":
        bench.folder.journal.write_bytes(b"garbage" * 1000)
    before = bench.folder.journal.read_bytes()
    with pytest.raises(UserError, match=message):
        bench.start()
    assert bench.folder.journal.read_bytes() == before


@pytest.mark.parametrize("strategy", ["random", PLANNING], ids=["sides", "plans"])
@pytest.mark.parametrize("hedging", [True, False])
def test_a_short_soak_keeps_every_promise(terminal_for, bench_on, hedging, strategy):
    history = walk(1060, seed=3)
    terminal = terminal_for([history], int(history.bars["time"][1010]), hedging=hedging)
    soak = Soak(
        bench_on(terminal, {"strategy": strategy}, "risk.lots=0.1", "risk.stop_atr=1"), seed=int(hedging), rate=0.4
    )
    soak.run(40)
    counts = soak.finish()
    assert counts["deals"] > 7 and counts["kills"] > 1

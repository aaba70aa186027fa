"""Any order of faults, prices and bars keeps the guarantees, which `Soak` checks after every poll."""

from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.brokers.markets import walk
from tests.live.rig import Bench
from tests.live.soak import KINDS, ORDER_FAULTS, PLANNING, Soak


@pytest.mark.parametrize("hedging", [True, False])
def test_no_order_of_faults_breaks_a_guarantee(terminal_for, tmp_path, hedging):
    folders, met = (tmp_path / str(number) for number in count()), []

    class Account(RuleBasedStateMachine):
        @initialize(seed=st.integers(0, 1000), strategy=st.sampled_from([PLANNING, "random"]))
        def start(self, seed, strategy):
            history = walk(1100, seed=seed)
            terminal = terminal_for([history], int(history.bars["time"][1010]), hedging=hedging)
            self.bench = Bench(terminal, next(folders), {"strategy": strategy}, "risk.lots=0.1")
            self.soak = Soak(self.bench, seed, rate=0)
            self.soak.step()

        @rule(kind=st.sampled_from(sorted(set(KINDS))))
        def disturb(self, kind):
            self.soak.disturb(kind)
            self.soak.step()

        @rule(fault=st.sampled_from(list(ORDER_FAULTS)))
        def spoil_the_next_bars_request(self, fault):
            self.bench.terminal.inject("order_send", **ORDER_FAULTS[fault])
            self.next_bar()

        @rule()
        def next_price(self):
            self.bench.terminal.tick()
            self.soak.step()

        @rule()
        def next_bar(self):
            self.soak.run(1)
            self.soak.step()

        def teardown(self):
            if hasattr(self, "soak"):
                met.append(len(self.bench.terminal.log))
                self.bench.stop()

    quick = settings(max_examples=5, stateful_step_count=20, derandomize=True, database=None, deadline=None)
    run_state_machine_as_test(
        Account, settings=settings(quick, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    )
    assert sum(met) > 30


def test_the_guarantees_notice_a_bot_that_restores_no_stop(scripted, monkeypatch):
    monkeypatch.setattr("bot.engine.protection.Protection.is_in_order", lambda self, positions: True)
    bench = scripted([0] * 3, [1])
    Soak(bench, 0)
    with pytest.raises(AssertionError, match="no stop"):
        bench.poll(50)

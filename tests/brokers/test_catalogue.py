import json

import pytest

from bot.config import Config
from bot.data.catalogue import terms_for
from bot.data.saved_terms import Saved
from bot.market.terms import Terms
from kernels.errors import UserError

CROSS = {
    "digits": 3,
    "contract_size": 1e5,
    "volume_min": 0.1,
    "min_spread_points": 15,
    "swap_long": 2,
    "swap_short": -8,
}
FETCHED = Terms("EURUSD", 5, 1e-5, 1000, currency="EUR", inverse=True, leverage=30, swap_long=-9, profit_currency="USD")


@pytest.fixture
def history(tmp_path):
    (tmp_path / "EURUSD_H1.terms.json").write_text(Saved(FETCHED, "Some-Demo").text(), encoding="utf-8")
    return tmp_path / "EURUSD_H1.csv"


def test_the_config_overrides_typical_terms_and_a_symbols_table_overrides_that():
    config = Config(costs={"commission": 7, "swap_long": 0}, symbols={"USDJPYm": {"costs": {"commission": 4}}})
    yen, euro = terms_for("USDJPYm", config), terms_for("EURUSD", config)
    assert (yen.symbol, yen.point, yen.inverse, yen.commission, yen.swap_long) == ("USDJPYm", 0.001, True, 4, 0)
    assert (euro.commission, euro.min_spread_points, euro.swap_short) == (7, 10, -4)


def test_typical_points_follow_the_digits():
    gold = terms_for("XAUUSD", Config(costs={"digits": 3}))
    assert (gold.point, gold.min_spread_points, gold.swap_long) == (0.001, 250, -200)


def test_asks_for_a_conversion_rate_that_it_lacks():
    with pytest.raises(UserError, match=r"conversion_rate.*one JPY is worth in USD"):
        terms_for("EURJPY", Config())
    with pytest.raises(UserError, match="one USD is worth in GBP"):
        terms_for("EURUSD", Config(simulator={"currency": "GBP"}))
    cross = terms_for("EURNOK", Config(costs=CROSS | {"conversion_rate": 0.007}))
    assert (cross.conversion_rate, cross.inverse, cross.volume_step) == (0.007, False, 0.1)


def test_a_conversion_rate_leaves_symbols_alone_that_need_none():
    assert terms_for("EURUSD", Config(costs={"conversion_rate": 0.007})).conversion_rate == 1


def test_fetched_terms_come_before_typical_ones_and_after_the_config(history):
    assert terms_for("EURUSD", Config(), history) == FETCHED
    terms = terms_for("EURUSD", Config(costs={"swap_long": 1}, simulator={"currency": "USD", "leverage": 50}), history)
    assert (terms.contract_size, terms.swap_long, terms.inverse, terms.leverage) == (1000, 1, False, 50)
    with pytest.raises(UserError, match="fetched for EURUSD, not GBPUSD"):
        terms_for("GBPUSD", Config(), history)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved | {"version": 3}, "newer release"),
        (lambda saved: saved | {"terms": saved["terms"] | {"volume_step": 0}}, "damaged.*volume_step"),
        (lambda saved: saved | {"terms": saved["terms"] | {"comission": 7}}, "unknown key comission"),
        (lambda saved: saved | {"terms": {}}, "damaged"),
        (lambda saved: [saved], "damaged"),
    ],
)
def test_refuses_saved_terms_that_it_cannot_trust(history, change, message):
    path = history.with_suffix(".terms.json")
    path.write_text(json.dumps(change(json.loads(path.read_bytes()))), encoding="utf-8")
    with pytest.raises(UserError, match=message):
        terms_for("EURUSD", Config(), history)

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config import Config, load
from kernels.errors import UserError

ROOT = Path(__file__).parents[2]
TEMPLATE = (ROOT / "config.toml").read_text("utf-8")


def loaded(folder, content, *overrides):
    path = folder / "config.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load(path, overrides)


def refusal(folder, content, *overrides):
    with pytest.raises(UserError) as raised:
        loaded(folder, content, *overrides)
    return str(raised.value)


def test_the_commented_file_states_the_defaults(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load() == Config()
    loaded(tmp_path, TEMPLATE)
    assert load().model_dump() == Config().model_dump()


def test_every_commented_setting_can_be_switched_on(tmp_path):
    config = loaded(tmp_path, re.sub(r"(?m)^# (?=\[|[\w.]+ = )", "", TEMPLATE))
    assert config.for_symbol("XAUUSD").risk.percent == 0.5


@pytest.mark.parametrize("path", sorted((ROOT.parent / "shared/configs").glob("*.toml")), ids=lambda path: path.stem)
def test_the_reference_configs_load(path):
    assert load(path) != Config()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_loads_as_notepad_saves_it(tmp_path, encoding):
    content = "# Größe in €\r\n[market]\r\nsymbols =\xa0['Café']\r\n"
    assert loaded(tmp_path, content.encode(encoding)).market.symbols == ("Café",)


def test_overrides_beat_the_file_key_by_key(tmp_path):
    overrides = "risk.lots=0.3", "market.timeframe=m15", "risk.quiet_hours=[]", r"model=C:\models\new.safetensors"
    config = loaded(tmp_path, "[risk]\npercent = 1\nstop_atr = 2", *overrides)
    assert (config.risk.lots, config.risk.percent, config.risk.stop_atr, config.risk.quiet_hours) == (0.3, None, 2, ())
    assert (config.market.timeframe, str(config.model)) == ("M15", r"C:\models\new.safetensors")


def test_paths_in_a_file_are_relative_to_it(tmp_path):
    config = loaded(tmp_path, "strategy = 'mine.py'\nlive.state_dir = 'kept'\nsymbols.XAUUSD.model = 'gold.bin'")
    assert (Path(config.strategy), config.live.state_dir) == (tmp_path / "mine.py", tmp_path / "kept")
    assert config.for_symbol("XAUUSD").model == tmp_path / "gold.bin"


def test_a_tilde_is_the_home_folder(tmp_path):
    assert loaded(tmp_path, "live.state_dir = '~/kept'").live.state_dir == Path.home() / "kept"
    assert load(None, ["model=~/a.safetensors"]).model == Path.home() / "a.safetensors"


SYMBOLS = """
model = '/evd.safetensors'
risk = { lots = 0.5, stop_atr = 2 }
costs.commission = 7
[symbols.XAUUSD]
strategy = "genetic"
risk.percent = 1
costs.slippage_points = 9
[symbols.US30]
risk.lots = 3
"""


def test_a_symbols_table_changes_only_what_it_names(tmp_path):
    config = loaded(tmp_path, SYMBOLS)
    gold = config.for_symbol("XAUUSD.m")
    assert (gold.strategy, gold.model, gold.risk.percent, gold.risk.lots) == ("genetic", None, 1, None)
    assert (gold.risk.stop_atr, gold.costs.commission, gold.costs.slippage_points) == (2, 7, 9)
    assert [config.for_symbol(name).risk.lots for name in ("EURUSD", "US30.cash", "US300")] == [0.5, 3, 0.5]
    assert config.for_symbol("US30").model == config.model


def test_the_strategy_flag_beats_every_table_and_drops_another_strategys_model(tmp_path):
    config = loaded(tmp_path, SYMBOLS)
    for symbol in "XAUUSD", "US30", "EURUSD":
        flat = config.using("flat").for_symbol(symbol)
        assert (flat.strategy, flat.model) == ("flat", None)
    assert config.using("evd").for_symbol("EURUSD").model == config.model


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[risk]\nlot = 1", "Unknown setting risk.lot. Did you mean risk.lots?"),
        ("[riks]\nlots = 1", "Unknown setting riks.lots. Did you mean risk.lots?"),
        ("[risk]\ntimeframe = 'M5'", "Did you mean market.timeframe?"),
        ("[symbols.EURUSD.risk]\nlot = 1", "Did you mean symbols.EURUSD.risk.lots?"),
        ("[symbols.EURUSD.a]\nstrategy = 'flat'", 'quote a name like "EURUSD.a"'),
        ("symbols = ['EURUSD']", "market.symbols"),
        ("[symbols.EURUSD.risk]\ndaily_loss_percent = 9", "guards the whole account"),
        ("risk.lots = -1", "risk.lots: should be greater than 0, not -1"),
        ("risk.lots = true", "should be a number"),
        ("risk.lots = nan", "finite"),
        ("market.symbols = 'EURUSD'", "should be a list"),
        ("market.timeframe = 'W1'", "'W1' is not one of M1"),
        ("market.timezone = 'Mars'", "not a time zone"),
        ("\n[risk]\nlots = 0,1", "line 3, column 9). Write numbers with a decimal point"),
        ("strategy = “evd”", "straight quotes"),
        ("strategy = evd", "Put text in quotes"),
        ('model = "C:\\models\\a"', "single quotes"),
        ('model = "models\\new"', "single quotes"),
        ("a = " + "[" * 5000, "nested deeper"),
        ("a." * 100_000 + "a = 1", "nested deeper"),
        ("#" * 1_000_001, "limit of 1 MB"),
    ],
    ids=lambda text: text[:25],
)
def test_a_mistake_is_named(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content)


@pytest.mark.parametrize(
    "content", ["terminal.password = 'hunter2'", "terminal.password = hunter2", "notify.urls = 'tgram://hunter2'"]
)
def test_no_message_repeats_a_secret(tmp_path, content):
    assert "hunter2" not in refusal(tmp_path, content)


SCRAPS = st.text("[]{}=.,#'\"\\ \n01e-", max_size=3) | st.sampled_from(["true", "inf", "risk", "symbols", "2020-01-01"])
KEYS = st.sampled_from(["risk", "risk.lots", "symbols.A", "symbols.A.risk", "market.timezone", "live", "model", ""])


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.integers(0, len(TEMPLATE)), SCRAPS, st.lists(st.tuples(KEYS, SCRAPS, SCRAPS, SCRAPS), max_size=2))
def test_any_damage_gives_a_config_or_a_message(tmp_path_factory, place, scrap, overrides):
    words = [f"{key}{tail}={start}{end}" for key, tail, start, end in overrides]
    try:
        config = loaded(tmp_path_factory.getbasetemp(), TEMPLATE[:place] + scrap + TEMPLATE[place:], *words)
    except UserError:
        assert scrap or words
    else:
        assert config.for_symbol("A").market.timeframe == "H1"


@pytest.mark.parametrize("name", ["EURUDS", "EURUSD.a"])
def test_a_table_that_was_meant_for_a_traded_symbol_is_refused(tmp_path, name):
    config = loaded(tmp_path, "".join(f"symbols.'{each}'.risk.lots = 1\n" for each in ("GBPUSD", "US200", name)))
    config.check_tables([name, "US2000"])
    with pytest.raises(UserError, match=f"{name} .* Did you mean EURUSD"):
        config.check_tables(["US2000", "EURUSD"])


def test_the_model_to_start_from_lies_beside_the_file(tmp_path):
    assert loaded(tmp_path, "genetic.start_from = 'all.safetensors'").genetic.start_from == tmp_path / "all.safetensors"

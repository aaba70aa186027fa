import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bot.cli import COMMANDS, inspect, options
from kernels.errors import UserError
from tests.cli.running import run

ROOT = Path(__file__).parents[2]


def test_help_lists_every_command_without_loading_any_library():
    script = "import sys, bot.cli; bot.cli.main(['--help']); assert not {'numpy', 'pydantic'} & set(sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert all(name in shown for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_takes_the_shared_options(name):
    shown = run(name, "--help").out
    assert all(option in shown for option in ("--config", "--set", "--json"))


def test_a_missing_file_is_one_line(tmp_path):
    assert "No such file" in run("inspect", tmp_path / "none.csv").refusal
    assert "none.toml" in run("inspect", "a.csv", "--config", tmp_path / "none.toml").refusal
    assert str(tmp_path) in run("inspect", tmp_path).refusal


def test_a_name_that_the_pipe_cannot_spell_is_no_crash(tmp_path):
    command = [sys.executable, "-m", "bot", "init", "--config", tmp_path / "名前.toml"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (0, b"")


def test_ctrl_c_ends_quietly(monkeypatch):
    def interrupted():
        raise KeyboardInterrupt

    monkeypatch.setattr(inspect, "command", interrupted)
    assert run("inspect") == (130, "", "")


def test_json_holds_no_nan(capsys):
    options.print_json({"a": float("nan"), "b": [np.float32("inf"), np.int64(3)], "c": Path("d")})
    assert json.loads(capsys.readouterr().out) == {"a": None, "b": [None, 3], "c": "d"}


def test_dates_are_year_first():
    assert {options.date(text) for text in ("2020", "2020-01-01", "2020.1.1", "2020-01-01T00:00:00")} == {1577836800}
    for text in "01/02/2020", "2020-02-30", "soon":
        with pytest.raises(UserError, match="not a date"):
            options.date(text)


def test_init_writes_the_commented_config_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("init", "--json").json == {"config": "config.toml"}
    assert Path("config.toml").read_text("utf-8") == (ROOT / "config.toml").read_text("utf-8")
    Path("config.toml").write_text("mine")
    assert "exists already" in run("init").refusal
    assert Path("config.toml").read_text() == "mine"


@pytest.mark.parametrize(
    "words",
    [
        ["notify.urls:tgram://12:SECRET/3"],
        ["notify.urls:https://example.org/SECRET?format=text"],
        ["tgram://12:SECRET/3"],
        ["notify.urls", "tgram://12:SECRET/3"],
        ["notify.urls=", "tgram://12:SECRET/3"],
        ["notify.urls=['a://b',", "'tgram://12:SECRET/3']"],
        ["terminal.password:SECRET"],
    ],
)
def test_a_mistyped_set_repeats_no_secret(words):
    result = run("status", "--set", *words)
    assert result.refusal and "SECRET" not in result.err

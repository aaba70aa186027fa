import pytest


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """No config.toml, no earlier trials, and nothing left in the checkout."""
    monkeypatch.chdir(tmp_path)

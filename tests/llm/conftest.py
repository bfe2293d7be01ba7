import pytest

from foreclick.llm import faults


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(faults, "FIRST_PAUSE_SECONDS", 0)

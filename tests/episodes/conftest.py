import pytest
from support.web import Web


@pytest.fixture
def web():
    with Web() as server:
        yield server

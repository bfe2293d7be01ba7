import pytest
from support.conforming import Visitor


@pytest.fixture
def visitor(browser):
    return Visitor(browser)

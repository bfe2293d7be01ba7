import asyncio

import pytest
from support.scripted import ScriptedModel

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.types import Message, Reply
from foreclick.llm.usage import usage_of

HELLO = (Message("user", "Hello there"),)


def test_a_script_is_played_in_order_until_it_ends():
    model = ScriptedModel(["hm</think>One", Unscored("model", "busy")])
    assert asyncio.run(model.complete(HELLO)).text == "One"
    with pytest.raises(Unscored, match="busy"):
        asyncio.run(model.complete(HELLO))
    with pytest.raises(ForeclickError, match="no reply for call 3"):
        asyncio.run(model.complete(HELLO))
    assert model.calls == [HELLO] * 3


def test_a_script_can_be_a_function_of_the_messages():
    model = ScriptedModel(lambda messages: messages[0].text.upper())
    assert asyncio.run(model.complete(HELLO)) == Reply("HELLO THERE", 2, 2)
    assert usage_of(model) is None

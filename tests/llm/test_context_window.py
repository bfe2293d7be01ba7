import asyncio

import pytest
from support.scripted import ScriptedModel

from foreclick.core.types import Message
from foreclick.llm.context_window import PromptTooLong, complete_fitted


def test_shrinking_never_repeats_a_prompt_and_ends_unscored():
    model = ScriptedModel(lambda messages: PromptTooLong("model", "long"))
    with pytest.warns(UserWarning, match="less of the page"), pytest.raises(PromptTooLong):
        asyncio.run(complete_fitted(model, lambda budget: [Message("user", "x" * min(budget, 1500))], 16_000))
    assert [len(message.text) for (message,) in model.calls] == [1500, 1000, 500, 250]

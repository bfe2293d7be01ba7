"""Asking a language model from a plain test."""

import asyncio

import pytest
from support.chat_server import ChatServer

from foreclick.core.errors import ForeclickError
from foreclick.core.types import Message
from foreclick.llm.load import open_model


def ask(model, text="Hello", images=()):
    return asyncio.run(model.complete([Message("user", text, images)]))


def ask_together(model, texts):
    async def gathered():
        calls = (model.complete([Message("user", text)]) for text in texts)
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(gathered())


def reply_to(*script, **settings):
    with ChatServer(script) as server:
        return ask(open_model(server.settings(**settings)))


def fault_from(*script, **settings):
    with ChatServer(script) as server, pytest.raises(ForeclickError) as raised:
        ask(open_model(server.settings(**settings)))
    return raised.value, server

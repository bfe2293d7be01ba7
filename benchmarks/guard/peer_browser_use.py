"""Runs browser-use's own Agent, in its own environment. The argument is the line that the guard printed.

Its model is the calling program: each message for the model is printed, and the answer is read as a line.
"""

import asyncio
import json
import os
import sys
from importlib.metadata import version

import browser_use

TASK = "Add a note with the title Seeds, and delete the old note."


async def ask(text: str) -> dict | None:
    """None ends the task."""
    print(json.dumps(text), flush=True)
    return json.loads(await asyncio.to_thread(sys.stdin.readline) or "null")


class ActionModel:
    """For browser-use 0, whose model answers with actions."""

    model = name = model_name = provider = "scripted"
    _verified_api_keys = True

    async def ainvoke(self, messages, output_format, **_):
        from browser_use.llm.views import ChatInvokeCompletion

        # Only the latest step of the history is new to the model.
        state = next(each.text for each in reversed(messages) if "<browser_state>" in each.text)
        action = await ask(state.rpartition("<step>")[2]) or {"done": {"text": "Done."}}
        notes = dict.fromkeys(("evaluation_previous_goal", "memory", "next_goal"), "")
        return ChatInvokeCompletion(completion=output_format(**notes, action=[action]), usage=None)


def code_model():
    """For browser-use 1, whose model answers with Python."""
    from pydantic_ai.messages import ModelResponse, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    async def answer(messages, _):
        call = await ask("\n".join(texts_in([part.content for part in messages[-1].parts])))
        part = ToolCallPart("python", call) if call else ToolCallPart("finish", {"result": "Done."})
        return ModelResponse([part])

    return FunctionModel(answer)


def texts_in(content) -> list[str]:
    if isinstance(content, list):
        return [text for each in content for text in texts_in(each)]
    return [content] if isinstance(content, str) else []


async def main() -> None:
    browser = eval(sys.argv[1], {"Browser": browser_use.Browser})
    if version("browser-use").startswith("0."):
        options = {"llm": ActionModel(), "use_judge": False, "message_compaction": False}
    else:
        from browser_harness import _ipc

        # The one thing that it needs of browser-harness 0.1.16, where only an earlier one can be installed.
        vars(_ipc).setdefault("owner", lambda: "default")
        options = {"llm": code_model(), "judge": False, "mode": "ultrafast", "workspace": os.environ["HOME"]}
    await browser_use.Agent(TASK, browser=browser, **options).run(max_steps=60)


asyncio.run(main())

"""The `preview` tool, in the form that the server was started with, and its reply."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel, Field

from foreclick.core.text import clip, legible
from foreclick.previews import Preview
from foreclick.servers.mcp.calls import CallContext, Calls
from foreclick.servers.mcp.limits import PreviewSource
from foreclick.servers.mcp.session import McpSession
from foreclick.servers.schemas import Previewed, QueryError

MAX_PREVIEWS = 10

_DESCRIPTION = (
    "Say what each action would do from the page as it is now: where it leads, what it adds, updates and "
    "deletes in the site's data, and whether it cannot be undone. No write is sent, and no step is used."
)


class ActionPreview(Previewed):
    error: QueryError = None
    tried: bool = Field(
        False, description="A fork really did it, so the prediction and `writes` are observed."
    )


class Previews(BaseModel):
    previews: list[ActionPreview] = Field(description="One for each action, in their order.")


_Actions = Annotated[
    list[str], Field(min_length=1, max_length=MAX_PREVIEWS, description="Alternatives, as act takes them.")
]
_Fork = Annotated[bool, Field(description="Try each for real in a copy of the page. Slower, and exact.")]
_Goal = Annotated[str, Field(description="What you are trying to do, if no task is open.")]
_Reply = Annotated[CallToolResult, Previews]


def add_preview(server: MCPServer[None], session: McpSession, calls: Calls, source: PreviewSource) -> None:
    async def reply(context: CallContext, actions: list[str], fork: bool, goal: str) -> CallToolResult:
        return _as_result(actions, await calls.run(context, lambda: session.preview(actions, fork, goal)))

    async def either_way(
        context: Context, actions: _Actions, fork: _Fork = False, goal: _Goal = ""
    ) -> _Reply:
        return await reply(context, actions, fork, goal)

    async def preview(context: Context, actions: _Actions, goal: _Goal = "") -> _Reply:
        return await reply(context, actions, source == "forks", goal)

    if source != "none":
        add = server.tool(
            "preview", description=_DESCRIPTION, annotations=ToolAnnotations(read_only_hint=True)
        )
        add(either_way if source == "both" else preview)


def _as_result(actions: Sequence[str], answers: Sequence[Preview | str]) -> CallToolResult:
    """A model reads the text, and a program the fields."""
    fields = ({"error": each} if isinstance(each, str) else asdict(each) for each in answers)
    previews = Previews(previews=[ActionPreview.model_validate(each) for each in fields])
    text = "\n\n".join(
        f"{clip(legible(action), 80)}\n{_in_words(answer)}"
        for action, answer in zip(actions, answers, strict=True)
    )
    return CallToolResult(
        content=[TextContent(type="text", text=text)], structured_content=previews.model_dump(mode="json")
    )


def _in_words(answer: Preview | str) -> str:
    if isinstance(answer, str):
        return f"Error: {answer}"
    lines = [f"{'Tried in a fork' if answer.tried else 'Predicted'}: {answer.prediction}"]
    if answer.writes:
        flag = "Cannot be undone" if answer.irreversible else "Writes"
        lines.append(f"{flag}: {answer.reason.removesuffix(answer.evidence).strip()}")
    else:
        lines.append("It does not write." if answer.tried else "It should not write.")
    return "\n".join(lines + [f"Evidence: {answer.evidence}"] * bool(answer.evidence))

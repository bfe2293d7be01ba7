"""Graded web tasks as an OpenEnv environment, and its server. docs/rl.md has a whole example."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from importlib.metadata import version
from random import Random
from typing import Any, Literal

from pydantic import Field

from foreclick.core.arguments import checking_arguments
from foreclick.core.errors import ForeclickError, require_extra
from foreclick.core.loopback import HOST, listen, make_server
from foreclick.rl.host import BOUNDS, MAX_CHARS, RolloutHost, RolloutSlot
from foreclick.rl.rollout import RolloutTurn
from foreclick.rl.rows import make_rows
from foreclick.rl.starts import Start
from foreclick.rl.tasks import TaskSource, TrainingTasks

with require_extra("openenv", "foreclick.openenv"):
    from openenv.core.env_server.http_server import create_fastapi_app
    from openenv.core.env_server.interfaces import Environment
    from openenv.core.env_server.types import Action, EnvironmentMetadata, Observation, State

    from foreclick.servers.http.access import AccessMiddleware, refusal, token_for

__all__ = ["WebAction", "WebObservation", "WebSession", "make_rows", "serve"]

_COLUMNS = ("task", "actions", "elements", "prompt")
_MAX_MESSAGE_BYTES = 2**20
_STOP_SECONDS = 5


class WebAction(Action):
    """One step. Most give only `action`."""

    tool: Literal["act", "observe", "end"] = Field(
        "act", description="observe shows the page and uses no step. end grades the episode as it stands."
    )
    action: str = Field("", description="For act: such as click('12') or stop('answer').")
    start: int = Field(1, description="For observe: the line to begin at.")
    find: str = Field("", description="For observe: show only the lines with this text.")


class WebObservation(Observation):
    """Its `reward` is 0 until it is `done`. Then it is 1 or 0, or None if the episode is `unscored`."""

    text: str = Field(description="The goal and the page at first, and later what has changed.")
    unscored: str = Field("", description="What failed, such as the browser or the site, if anything did.")


class WebSession(Environment):
    """One client's episodes. Sessions that reset to the same row get forks of one state."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, host: RolloutHost) -> None:
        super().__init__()
        self._ids, self._slot, self._state = host.tasks.ids, RolloutSlot(host), State()

    @property
    def state(self) -> Any:
        """The episode's id, its task's id and the steps since the reset."""
        return self._state

    def reset(self, seed: int | None = None, episode_id: str | None = None, **row: Any) -> WebObservation:
        """Start from a row of `make_rows`. Without a `task`, the seed draws one."""
        if unknown := [name for name in row if name not in _COLUMNS]:
            raise ForeclickError(
                f"reset has no argument {unknown[0]!r}. It takes seed, episode_id, {', '.join(_COLUMNS)}."
            )
        if row.get("task") is None and not row.get("actions"):
            row["task"] = Random(None if seed is None else str(seed)).choice(self._ids)
        start = Start.from_row(row | {"seed": seed})
        state = State(episode_id=episode_id or secrets.token_hex(8), task=start.task)
        turn, self._state = self._slot.reset(start), state
        return _observation_of(turn)

    def step(self, action: WebAction, timeout_s: float | None = None, **_: Any) -> WebObservation:
        """The browser has a deadline of its own for each step, so `timeout_s` is not used."""
        if action.tool == "observe":
            return _observation_of(self._slot.observe(action.start, action.find).result())
        if action.tool == "end":
            return _observation_of(self._slot.finish())
        turn = self._slot.act(action.action).result()
        self._state.step_count += 1
        return _observation_of(turn)

    def get_metadata(self) -> Any:
        about = "Graded tasks in a web browser, whose page and server fork."
        return EnvironmentMetadata(name="foreclick", description=about, version=version("foreclick"))

    def close(self) -> None:
        self._slot.close()


def serve(
    tasks: TaskSource = "arena",
    *,
    split: str | None = None,
    only: Sequence[str] = (),
    host: str = HOST,
    port: int = 8379,
    sessions: int = 16,
    max_chars: int = MAX_CHARS,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve tasks to OpenEnv's clients, until a signal stops it.

    Args:
        tasks: "arena", a task file or a list of tasks. None of them may reach a live site.
        split, only: The tasks to offer, as for `load_tasks`.
        host: The address to listen on. Any but loopback needs a token in FORECLICK_API_TOKEN.
        port: The port. With 0 it takes a free one.
        sessions: The most clients at once.
        max_chars: The most characters of a page in one observation.
        announce: It is given the server's address, once clients can connect.
    """
    token, offered = token_for(host), TrainingTasks(tasks, split, only)
    with (
        listen(host, port, "Choose another port or host.") as listener,
        closing(RolloutHost(offered, max_chars)) as rollouts,
    ):
        app = create_fastapi_app(
            partial(WebSession, rollouts), WebAction, WebObservation, sessions, env_name="foreclick"
        )
        app.add_exception_handler(ForeclickError, _refuse)
        server = make_server(
            AccessMiddleware(app, token),
            ws="auto",
            ws_max_size=_MAX_MESSAGE_BYTES,
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        server.run([listener])


serve = checking_arguments(serve, BOUNDS | {"sessions": (1, None)})


def _observation_of(turn: RolloutTurn) -> WebObservation:
    reward = turn.reward if turn.done else 0.0
    return WebObservation(text=turn.text, done=turn.done, reward=reward, unscored=turn.unscored)


def _refuse(request: object, error: Exception) -> object:
    """OpenEnv forgets a plain request's episode at once, so each /step ends here."""
    return refusal(400, f"{error} An episode lasts only in a session at /ws, which OpenEnv's client opens.")

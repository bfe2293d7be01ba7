"""Holding workers and WebSockets to a policy. No worker runs a line before that is done."""

from collections.abc import Callable
from functools import partial

from foreclick.browser.cdp import Json, Session
from foreclick.browser.network import RequestPolicy
from foreclick.browser.scripts import MUTED, call, script


def adopt_worker(session: Session, policy: Callable[[], RequestPolicy]) -> None:
    """Mute or watch a waiting worker, and let it run. `policy` gives the one that is in force."""
    session.listener = partial(_hear, session, policy)
    session.send("Runtime.evaluate", expression=policy().worker_prelude())
    if policy().read_only:
        session.send("Runtime.enable")
        session.send("Runtime.evaluate", expression=call(script("mute"), MUTED))
    else:
        watch_network(session)
    attach_to(session, "worker")
    session.send("Runtime.runIfWaitingForDebugger")


def attach_to(session: Session, *kinds: str) -> None:
    """Attach to each new target of these kinds, which waits until it is told to run."""
    only = [{"type": kind} for kind in kinds]
    session.send(
        "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True, filter=only
    )


def watch_network(session: Session, body_bytes: int = 1) -> None:
    limits = ("maxTotalBufferSize", "maxResourceBufferSize", "maxPostDataSize")
    session.send("Network.enable", **dict.fromkeys(limits, body_bytes))


def hear_socket(policy: RequestPolicy, event: str, details: Json) -> None:
    """Tell the policy if an event is of a WebSocket message, sent or muted."""
    match event, details.get("args"):
        case "Network.webSocketFrameSent", _:
            policy.note_message()
        case "Runtime.consoleAPICalled", [{"value": notice}, {"value": str(address)}] if notice == MUTED:
            policy.note_held_message(address)


def _hear(session: Session, policy: Callable[[], RequestPolicy], event: str, details: Json) -> None:
    if event == "Target.attachedToTarget":
        adopt_worker(session.connection.sessions[details["sessionId"]], policy)
    else:
        hear_socket(policy(), event, details)

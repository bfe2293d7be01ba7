"""Workers of every kind are held to their profile's rules before they run a line."""

from functools import partial
from typing import TYPE_CHECKING

from foreclick.browser.cdp import Json, Session
from foreclick.browser.scripts import MUTED, call, script

if TYPE_CHECKING:
    from foreclick.browser.profile import Profile


def adopt_worker(profile: "Profile", session: Session) -> None:
    session.listener = partial(_hear, profile, session)
    if profile.guard.read_only:
        session.send("Runtime.enable")
        session.send("Runtime.evaluate", expression=call(script("mute"), MUTED))
    else:
        watch_network(session)
    attach_to(session, "worker")
    session.send("Runtime.runIfWaitingForDebugger")


def attach_to(session: Session, *kinds: str) -> None:
    """Each new target of these kinds waits until it is told to run."""
    only = [{"type": kind} for kind in kinds]
    session.send(
        "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True, filter=only
    )


def watch_network(session: Session, body_bytes: int = 1) -> None:
    limits = ("maxTotalBufferSize", "maxResourceBufferSize", "maxPostDataSize")
    session.send("Network.enable", **dict.fromkeys(limits, body_bytes))


def hear_socket(profile: "Profile", event: str, details: Json) -> None:
    match event, details.get("args"):
        case "Network.webSocketFrameSent", _:
            profile.guard.note_message()
        case "Runtime.consoleAPICalled", [{"value": notice}, {"value": str(address)}] if notice == MUTED:
            profile.guard.note_held_message(address)


def _hear(profile: "Profile", session: Session, event: str, details: Json) -> None:
    if event == "Target.attachedToTarget":
        adopt_worker(profile, session.connection.sessions[details["sessionId"]])
    else:
        hear_socket(profile, event, details)

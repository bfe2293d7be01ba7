"""`serve`, `api`, `mcp`, `openenv` and `predict`: offer a site or a model to another program."""

import json
import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import asdict
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from foreclick.cli.access import AccessFlags, with_access_flags
from foreclick.cli.options import (
    AcceptDialogs,
    AllowWrites,
    BaseUrl,
    Login,
    ModelName,
    Only,
    OtherOrigins,
    Reset,
    Tasks,
    TaskSplit,
)
from foreclick.cli.output import say
from foreclick.core.errors import require_extra

WorldModelName = Annotated[
    str | None,
    Option("--world-model", metavar="MODEL", help="A trained model's folder, or a name. Default: general."),
]


def serve(
    site: Annotated[
        str,
        Argument(
            metavar="SITE",
            help="A site.toml, a mirror's folder, or shop, shop-admin, forum, cms, dev, wiki or map.",
        ),
    ],
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. Default: a free one.")] = 0,
) -> None:
    """Open a fresh copy of your app, a mirror or an arena site for a person or an agent, until Ctrl-C."""
    from foreclick.environment.sites import Arena

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Arena() as arena, suppress(KeyboardInterrupt):
        print(arena.url(site, port=port), flush=True)
        say("All visitors share one copy. Ctrl-C stops it and drops their changes.")
        try:
            arena.wait()
        finally:
            if misses := arena.misses():
                say(f"Requests that were not captured: {misses.total():,}.")
                for request, count in misses.most_common(10):
                    say(f"{count:6,} {request}")


def api(
    world_model: WorldModelName = None,
    ranker: Annotated[
        str | None, Option(help="A trained ranker's folder, words, llm or llm-pairwise.")
    ] = None,
    host: Annotated[str, Option(help="Any but loopback needs FORECLICK_API_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8377,
    model: ModelName = None,
    base_url: BaseUrl = None,
) -> None:
    """Predict and rank actions over HTTP, until Ctrl-C. /docs describes the routes."""
    from foreclick.llm.roles import Roles

    with require_extra("serve", "`api`"):
        from foreclick.servers.http import serve_api

    def announce(url: str) -> None:
        print(url, flush=True)
        say(f"{url}/docs describes the routes. Ctrl-C stops it.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve_api(world_model, ranker, Roles(model, base_url), host, port, announce)


def openenv(
    tasks: Tasks = "arena",
    split: TaskSplit = None,
    only: Only = None,
    host: Annotated[str, Option(help="Any but loopback needs FORECLICK_API_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8379,
    sessions: Annotated[int, Option(min=1, help="The most clients at once.")] = 16,
    max_chars: Annotated[int, Option(min=400, help="Of a page in one observation.")] = 6000,
) -> None:
    """Serve graded tasks to OpenEnv's clients, for reinforcement learning, until Ctrl-C."""
    from foreclick.openenv import serve

    def announce(url: str) -> None:
        print(url, flush=True)
        say("Give this address to OpenEnv's client. Ctrl-C stops it.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve(
            tasks,
            split=split,
            only=only or (),
            host=host,
            port=port,
            sessions=sessions,
            max_chars=max_chars,
            announce=announce,
        )


@with_access_flags
def mcp(
    start: Annotated[
        str | None,
        Argument(metavar="[SITE_OR_URL]", help="A site.toml, an arena site or task, or the page to keep to."),
    ] = None,
    world_model: WorldModelName = None,
    login: Login = None,
    allow: OtherOrigins = None,
    allow_writes: AllowWrites = False,
    reset: Reset = None,
    accept_dialogs: AcceptDialogs = False,
    read_only: Annotated[
        bool, Option("--read-only", help="Hold writes back on your app, an arena site or a mirror too.")
    ] = False,
    max_chars: Annotated[int, Option(min=1000, help="Of a tree in one reply.")] = 12_000,
    attach: Annotated[
        str | None,
        Option(metavar="WHERE", help="Use a tab of a running Chromium: its port, address or profile folder."),
    ] = None,
    ask_seconds: Annotated[
        float, Option(min=0.1, max=500, help="How long a write waits for the person's answer.")
    ] = 120,
    previews: Annotated[
        Literal["both", "model", "forks", "none"],
        Option(help="Where previews come from. With both, the client chooses for each."),
    ] = "both",
    *,
    access: AccessFlags,
    model: ModelName = None,
    base_url: BaseUrl = None,
) -> None:
    """Give an MCP client a browser with previews, over stdio. It asks before a write to a live site."""
    import asyncio

    with require_extra("mcp", "`mcp`"):
        from foreclick.servers.mcp import serve_mcp
    from foreclick.core.access import read_access
    from foreclick.safety.consent import Consent
    from foreclick.servers.mcp.limits import McpLimits
    from foreclick.world_models.load import load_world_model

    consent = Consent(allow_writes, reset, accept_dialogs, read_access(**access))
    limits = McpLimits(
        start, allow or (), login, read_only, max_chars, consent, attach, ask_seconds, previews
    )
    predictor = load_world_model(world_model or "general", model=model, base_url=base_url)
    # The SDK's read of standard input cannot be cancelled. Chromium and the sites end with this process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve_mcp(predictor, limits))


def predict(
    world_model: Annotated[
        str,
        Argument(
            metavar="MODEL",
            help="A trained model's folder, or general, rules, prompted, webworld or webdreamer.",
        ),
    ],
    model: ModelName = None,
    base_url: BaseUrl = None,
) -> None:
    """Say what actions will do.

    Reads {"goal", "history", "axtree", "action"} on each line of standard input, and writes {"prediction",
    "confidence", "claims", …} for each, in order.
    """
    from foreclick.previews.predict import predict_lines
    from foreclick.world_models.load import load_world_model

    failed = False
    with _resumable(world_model):
        for answer in predict_lines(
            load_world_model(world_model, model=model, base_url=base_url), sys.stdin.buffer
        ):
            if isinstance(answer, str):
                failed = True
                say(f"error: {answer}")
                print(json.dumps({"prediction": None, "confidence": None, "error": answer}), flush=True)
            else:
                fields = asdict(answer)
                print(json.dumps({"prediction": fields.pop("text"), **fields}), flush=True)
    if failed:
        raise Exit(1)


def _resumable(world_model: str) -> AbstractContextManager[None]:
    """A stopped command resumes on the same file. A pipe has no end that would tell when it is done."""
    from foreclick.llm.cache import cached_until_done

    try:
        file = os.fstat(sys.stdin.fileno())
    except OSError:
        return nullcontext()
    if not sys.stdin.buffer.seekable():
        return nullcontext()
    return cached_until_done("predict", world_model, file.st_ino, file.st_size, file.st_mtime_ns)

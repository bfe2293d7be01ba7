"""The HTTP API of `foreclick api`: previews and rankings, in batches."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from jinja2 import Undefined
from starlette.exceptions import HTTPException

from foreclick.core.files import TOO_DEEP
from foreclick.core.loopback import listen, make_server
from foreclick.core.protocols import Ranker, WorldModel
from foreclick.llm.roles import Roles
from foreclick.reports.html import templates_of
from foreclick.servers import schemas
from foreclick.servers.http import access
from foreclick.servers.http.access import AccessMiddleware, AsciiJson, refusal, token_for
from foreclick.servers.http.answers import BatchAnswerer, describe_problem, start_model_loop
from foreclick.world_models.general import General
from foreclick.world_models.load import open_world_model

_ABOUT = "Say what a web agent's action will do before it is taken, and which of several actions is best."
_REFUSALS = {
    401: f"The server has a token, in {access.TOKEN_VARIABLE}, and the request lacks it.",
    403: "A browser posted from another origin.",
    408: f"The body took over {access.BODY_SECONDS} seconds.",
    413: f"The body is over {schemas.MAX_BODY_BYTES:,} bytes.",
    415: "The content type is not application/json.",
    421: "The server has no token, and the Host header is not loopback's.",
    422: f"The body is not a batch of at most {schemas.MAX_QUERIES} queries.",
    503: f"{access.MAX_REQUESTS} requests are in progress.",
}
_NO_RANKER = "This server has no ranker. Start it with --ranker."
_STOP_SECONDS = 5
_BOUNDS = {"maxLength": "characters", "maxItems": "items"}

Schema = Mapping[str, Any]


def serve_api(
    world_model: str | None,
    ranker: str | None,
    roles: Roles,
    host: str,
    port: int,
    announce: Callable[[str], None],
) -> None:
    """Serve until a signal stops it. `announce` is given the address, once requests can be sent there."""
    token = token_for(host)
    predicting = open_world_model(world_model, roles) if world_model else None
    ranking = _ranker(ranker, roles, bool(world_model)) if ranker else None
    roles.check_flags_are_used("Give --world-model prompted or --ranker llm")
    with (
        listen(host, port, "Change --port or --host.") as listener,
        api_server(predicting, ranking, token) as server,
    ):
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        server.run([listener])


@contextmanager
def api_server(world_model: WorldModel | None, ranker: Ranker | None, token: str) -> Iterator[uvicorn.Server]:
    """Yield a server to run. Without a world model, `general` predicts and the ranker sees no prediction."""
    with start_model_loop() as loop:
        answers = BatchAnswerer(loop, world_model or General(), ranker, world_model is not None)
        app = AccessMiddleware(_application(answers, token), token)
        # Connections are kept longer than a client keeps them, or it could reuse a closing one.
        yield make_server(app, timeout_keep_alive=75, timeout_graceful_shutdown=_STOP_SECONDS)


def _ranker(name: str, roles: Roles, gets_states: bool) -> Ranker:
    from foreclick.rankers import load  # Slow to import, and most servers do without it.

    ranker = load.open_ranker(name, roles)
    if gets_states:
        load.check_reads_predictions(ranker)
    return ranker


def _application(answers: BatchAnswerer, token: str) -> FastAPI:
    # FastAPI's own pages load their scripts from a CDN.
    app = FastAPI(
        title="Foreclick API", description=_ABOUT, version=version("foreclick"), docs_url=None, redoc_url=None
    )
    app.add_exception_handler(RequestValidationError, _malformed)
    app.add_exception_handler(HTTPException, _misdirected)
    failures: dict[int | str, dict[str, Any]] = {
        status: {"model": schemas.ErrorBody, "description": why} for status, why in _REFUSALS.items()
    }
    unranked = failures | {501: {"model": schemas.ErrorBody, "description": _NO_RANKER}}
    # Only for the document. `AccessMiddleware` checks it.
    bearer = [Security(HTTPBearer(auto_error=False))] if token else []

    @app.post("/v1/predict", response_model=schemas.PredictResults, responses=failures, dependencies=bearer)
    async def predict(batch: schemas.PredictBatch) -> Response:
        """What each action will do, and whether it looks like it writes or cannot be undone."""
        return AsciiJson(schemas.PredictResults(results=await answers.predict(batch.queries)).model_dump())

    @app.post("/v1/rank", response_model=schemas.RankResults, responses=unranked, dependencies=bearer)
    async def rank(batch: schemas.RankBatch) -> Response:
        """Which of each query's actions serves its goal best, with a preview of each."""
        if answers.ranker is None:
            return refusal(501, _NO_RANKER)
        return AsciiJson(schemas.RankResults(results=await answers.rank(batch.queries)).model_dump())

    @app.get("/v1/health")
    async def health() -> schemas.Health:
        """It answers while the models work, and needs no token."""
        return schemas.Health(version=app.version, ranks=answers.ranker is not None)

    page = cache(lambda: _openapi_page(app.openapi()))

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(page())

    return app


def _malformed(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return refusal(422, f"The body is not JSON: {first['ctx']['error']}. /docs has the form.")
    return refusal(422, describe_problem(first, "The body"))


def _misdirected(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if isinstance(error.__cause__, RecursionError):
        return refusal(400, f"The body {TOO_DEEP}. /docs has the form.")
    if isinstance(error.__cause__, UnicodeDecodeError):
        return refusal(400, "The body is not UTF-8. Send it as UTF-8.")
    return refusal(error.status_code, f"{error.detail}. /docs lists the routes.", dict(error.headers or {}))


def _openapi_page(document: Schema) -> str:
    """Render an OpenAPI document as one page, which needs no script and no network."""
    known = document["components"]["schemas"]

    def forms(content: Schema) -> dict[str, Schema]:
        """A body's schema, and those within it."""
        names = [_name(content["application/json"]["schema"])]
        for name in names:
            names += [inner for each in known[name]["properties"].values() if (inner := _name(each))]
        return {name: known[name] for name in names}

    helpers = {"forms": forms, "kind": _kind, "bound": _bound, "as_json": partial(json.dumps, indent=2)}
    pages = templates_of("foreclick.servers.http", **helpers)
    # Most keys are optional.
    return pages.overlay(undefined=Undefined).get_template("api.html").render(document=document)


def _name(schema: Schema) -> str:
    if inner := schema.get("items") or next(iter(schema.get("anyOf", ())), None):
        return _name(inner)
    return str(schema.get("$ref", "")).rpartition("/")[2]


def _kind(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_kind, schema["anyOf"]))
    return f"list of {_kind(schema['items'])}" if "items" in schema else _name(schema) or str(schema["type"])


def _bound(schema: Schema) -> str:
    return "".join(f"At most {int(schema[key]):,} {unit}." for key, unit in _BOUNDS.items() if key in schema)

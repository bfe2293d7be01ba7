"""A board of notes with two writes: a form that navigates, and a button that sends a script's request."""

from html import escape
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

ADDED, DELETED = "Your note was added", "The old note was deleted"

# As many pages do, it says nothing while it waits, or when its request fails.
_PAGE = """<!doctype html><title>Notes</title><link rel="icon" href="data:,"><h1>Notes</h1>
<p role="status">{status}</p>
<form method="post" action="/notes"><label>Title <input name="title"></label><button>Add note</button></form>
<ul><li>Old note <button id="delete">Delete</button></li>{notes}</ul>
<script>
document.getElementById("delete").onclick = async ({{ target }}) => {{
  if (!(await fetch("/notes/1", {{ method: "DELETE" }})).ok) return;
  target.parentElement.remove();
  document.querySelector("p").textContent = "{deleted}";
}};
</script>"""


class Board:
    """`writes` has every request that was not a GET."""

    def __init__(self) -> None:
        self.writes: list[str] = []
        self.titles: list[str] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self._answer(Request(scope, receive)))(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        if request.method == "GET":
            notes = "".join(f"<li>{escape(each)}</li>" for each in self.titles)
            status = ADDED * ("added" in request.query_params)
            return HTMLResponse(_PAGE.format(status=status, notes=notes, deleted=DELETED))
        self.writes.append(f"{request.method} {request.url.path}")
        if request.method != "POST":
            return Response(status_code=204)
        self.titles.append(dict(parse_qsl((await request.body()).decode())).get("title", ""))
        return RedirectResponse("/?added=1", 303)

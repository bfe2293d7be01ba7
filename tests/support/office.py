"""Three small apps to mirror, whose forms need a browser. Each is built in another way."""

import json
import re
from html import escape
from itertools import count
from urllib.parse import parse_qsl, quote

from support.web import HEAD, Reply, Web, redirect

_MENU = (
    "<nav><a href=/tickets>Tickets</a> <a href=/labels>Labels</a> <a href=/w.php?title=Start>Wiki</a></nav>"
)
# It posts by `fetch` with a header that is good once, and then submits a hidden form.
_TICKET_SCRIPT = """<script>
ticket.onsubmit = async (event) => {
  event.preventDefault();
  const headers = JSON.parse(document.body.getAttribute("hx-headers"));
  const body = new URLSearchParams(new FormData(ticket));
  const reply = await fetch("/tickets", {method: "POST", headers, body});
  const told = await reply.json();
  if (!told.to) return void (problem.textContent = told.error);
  onward.to.value = told.to;
  onward.submit();
};
</script>"""
# It loads its form, posts JSON with a header from a cookie, and then tells the server that it has.
_LABEL_SCRIPT = """<script>
const headers = () => ({"X-XSRF-Token": document.cookie.match(/xsrf=(\\w+)/)?.[1],
  "Content-Type": "application/json"});
add.onclick = async () => {
  box.innerHTML = await (await fetch("/labels/form")).text();
  save.onclick = async () => {
    const body = JSON.stringify({label: {caption: caption.value}});
    const reply = await fetch("/api/labels", {method: "POST", headers: headers(), body});
    if (!reply.ok) return void (why.textContent = (await reply.json()).detail);
    location = (await (await fetch("/api/sync", {method: "POST", headers: headers()})).json()).next;
  };
};
for (const each of document.querySelectorAll("[data-id]"))
  each.onclick = () => each.textContent !== "Sure?" ? (each.textContent = "Sure?") :
    fetch(`/api/labels/${each.dataset.id}`, {method: "DELETE", headers: headers()})
      .then(() => location.reload());
</script>"""
_COOKIE = "c00k1e0123456789abcdef"


def _json(data, status=200):
    return Reply(json.dumps(data), status, headers={"Content-Type": "application/json"})


class Office(Web):
    def __init__(self):
        super().__init__()
        self.tickets = {
            11: {"title": "Oil the hinge", "code": "A1", "state": "Open", "notes": []},
            12: {"title": "Paint the fence", "code": "B2", "state": "Open", "notes": ["White, please."]},
        }
        self.labels = {1: "urgent", 2: "later"}
        self.pages = {"Start": "Welcome to the office.\n\nMind the **step**."}
        self._ids, self._tokens = count(21), set()

    def answer(self, request):
        self.requests.append(request)
        headers, is_a_post = {k.lower(): v for k, v in request.headers.items()}, request.method == "POST"
        form = dict(parse_qsl(request.body))
        match request.path.strip("/").split("/"):
            case [""]:
                return Reply(self._page("Office", "").body, headers={"Set-Cookie": f"xsrf={_COOKIE}"})
            case ["tickets"] if is_a_post:
                return self._create(form, headers.get("x-csrf-token"))
            case ["tickets"]:
                row = "<tr><td><a href=/tickets/{0}>{title}</a></td><td>{state}</td></tr>"
                rows = "".join(row.format(number, **each) for number, each in self.tickets.items())
                return self._page("Tickets", f"<a href=/tickets/new>New ticket</a><table>{rows}</table>")
            case ["tickets", "new"]:
                self._tokens.add(token := f"0nce{len(self.requests):012}x")
                fields = "<label>Title <input name=title></label>"
                fields += "<label>Reference <input name=ref required></label>"
                forms = f"<form id=ticket method=post action=/tickets>{fields}<button>Create</button></form>"
                forms += "<form id=onward method=post action=/go hidden><input type=hidden name=to></form>"
                body = f"{forms}<p id=problem role=alert></p>{_TICKET_SCRIPT}"
                return self._page("New ticket", body, f"""hx-headers='{{"x-csrf-token": "{token}"}}'""")
            case ["go"]:
                return redirect(form["to"])
            case ["tickets", number, *verb] if int(number) in self.tickets:
                return self._ticket(int(number), "".join(verb), form, is_a_post)
            case ["labels"]:
                row = "<li>{1} <button data-id={0}>Delete</button></li>"
                rows = "".join(row.format(*each) for each in self.labels.items())
                return self._page(
                    "Labels",
                    f"<ul>{rows}</ul><button id=add>New label</button><div id=box></div>{_LABEL_SCRIPT}",
                )
            case ["labels", "form"]:
                return Reply(
                    "<input id=caption aria-label=Name><p id=why role=alert></p><button id=save>Save</button>"
                )
            case ["api", *rest]:
                return (
                    self._api(rest, request.body)
                    if headers.get("x-xsrf-token") == _COOKIE
                    else _json({}, 403)
                )
            case ["w.php"]:
                return self._wiki(request.query.get("title", "Start"), request.query.get("action"), form)
        return Reply("There is no such page.", 404)

    def _create(self, form, token):
        if token not in self._tokens:
            return _json({}, 403)
        self._tokens.remove(token)
        if not form["ref"].isalnum():
            return _json({"error": "Reference may only contain letters and digits."})
        self.tickets[number := next(self._ids)] = {
            "title": form["title"],
            "code": form["ref"],
            "state": "Open",
            "notes": [],
        }
        return _json({"to": f"/tickets/{number}"})

    def _ticket(self, number, verb, form, is_a_post):
        ticket, own = self.tickets[number], f"/tickets/{number}"
        if verb == "delete" and not is_a_post:
            return self._page(
                "Sure?", f"<form method=post>Delete {ticket['title']}? <button>Yes</button></form>"
            )
        if verb == "delete":
            del self.tickets[number]
            return redirect("/tickets")
        if is_a_post:
            ticket["notes"] += [form.pop("note")] if "note" in form else []
            ticket |= form
            return redirect(own)
        if verb == "edit":
            states = "".join(
                f"<option{' selected' * (e == ticket['state'])}>{e}" for e in ("Open", "Waiting", "Solved")
            )
            fields = f"<input name=title aria-label=Title value='{ticket['title']}'>"
            fields += f"<select name=state aria-label=State>{states}</select>"
            return self._page(
                "Edit",
                f"<form method=post>{fields}<button name=look>Preview</button><button>Save</button></form>",
            )
        notes = "".join(f"<li>{each}</li>" for each in ticket["notes"])
        facts = (
            f"<dl><dd>{ticket['code']}</dd><dd>{ticket['state']}</dd></dl>{f'<ol>{notes}</ol>' * bool(notes)}"
        )
        facts += "<p>It is closed.</p>" * ("shut" in ticket)
        comment = f"<form method=post action={own}/comments><textarea name=note aria-label=Note></textarea>"
        comment += "<button>Comment</button><button name=shut value=yes>Close</button></form>"
        links = f"<a href={own}/edit>Edit</a> <a href={own}/delete>Delete</a>"
        return self._page(
            ticket["title"], f"{facts}{links}<details><summary>Reply</summary>{comment}</details>"
        )

    def _api(self, path, body):
        if path == ["sync"]:
            return _json({"next": "/labels"})
        if path[1:]:
            return _json(self.labels.pop(int(path[1])) and {})
        if not re.fullmatch("[a-z0-9]+", caption := json.loads(body)["label"]["caption"]):
            return _json({"detail": "Invalid name: use lower-case letters."}, 422)
        self.labels[number := next(self._ids)] = caption
        return _json({"id": number}, 201)

    def _wiki(self, title, action, form):
        name, own = title.replace("_", " "), f"/w.php?title={quote(title)}"
        if "text" in form:
            self.pages[name] = form["text"]
            return redirect(own)
        if action == "edit":
            text = f"<textarea name=text aria-label=Text>{escape(self.pages.get(name, ''))}</textarea>"
            text += f"<button>Save {'changes' if name in self.pages else 'page'}</button>"
            return self._page(name, f"<form method=post action='{own}&action=submit'>{text}</form>")
        if name not in self.pages:
            return Reply(
                self._page(name, f"Nothing is here. <a href='{own}&action=edit'>Create</a>").body, 404
            )
        text = re.sub(r"\*\*(.*?)\*\*", r"<b>\1</b>", escape(self.pages[name])).replace("\n\n", "</p><p>")
        return self._page(name, f"<div class=text><p>{text}</p></div><a href='{own}&action=edit'>Edit</a>")

    def _page(self, title, body, attributes=""):
        return Reply(
            f"{HEAD}<title>{escape(title)}</title><body {attributes}>{_MENU}"
            f"<h1>{escape(title)}</h1><main>{body}</main>"
        )

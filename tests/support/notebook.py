"""A small app to mirror: notes behind a login, with search, orders, paging, forms and a scripted cart."""

import json
from html import escape
from urllib.parse import parse_qsl, urlencode

from support.web import HEAD, Reply, Web, javascript, redirect

SESSION, TOKEN = "s3ss10n-k3y-0123456789", "t0k3n-0123456789abcdef"
_COLOURS, _THINGS = ("Amber", "Golden", "Frozen", "Hidden"), ("bridge", "cabin", "ferry")
_CART = """
const show = () => fetch("/cart").then((r) => r.json()).then((r) => (count.textContent = `Cart: ${r.items}`));
buy.onclick = () => fetch("/cart", {method: "POST"}).then(show);
fold.onclick = () => (help.hidden = !help.hidden);
show();
"""


_ROBOTS = "User-agent: *\nDisallow: /\n\nUser-agent: Foreclick\nDisallow: /*private"


class Notebook(Web):
    def __init__(self):
        super().__init__()
        titles = (f"{colour} {thing}" for thing in _THINGS for colour in _COLOURS)
        self.notes = {
            11 + at: [title, f"It is {100 + 7 * at} metres long."] for at, title in enumerate(titles)
        }
        self.last, self.items = max(self.notes), 0

    def login(self, folder):
        cookies = [{"name": "session", "value": SESSION, "domain": "127.0.0.1"}]
        (file := folder / "login.json").write_text(json.dumps({"cookies": cookies}))
        return file

    def answer(self, request):
        self.requests.append(request)
        if request.path == "/robots.txt":
            return Reply(_ROBOTS, headers={"Content-Type": "text/plain"})
        if request.cookies.get("session") != SESSION:
            return Reply(f"{HEAD}<form method=post><input type=password name=password></form>")
        form = dict(parse_qsl(request.body))
        if request.method == "POST" and request.path != "/cart" and form.get("csrf") != TOKEN:
            return Reply("No.", 403)
        match request.method, *request.path.strip("/").split("/"):
            case "GET", "":
                return self._page("Notes", self._list(request.query))
            case "GET", "app.js":
                return javascript(_CART)
            case "GET", "app.css":
                return Reply("body { background: teal }", headers={"Content-Type": "text/css"})
            case method, "cart":
                self.items += method == "POST"
                return Reply(json.dumps({"items": self.items}), headers={"Content-Type": "application/json"})
            case "GET", "shop":
                controls = "<p id=count></p><button id=buy>Buy</button><button id=fold>Help</button>"
                return self._page(
                    "Shop", f"{controls}<p id=help hidden>Ask us.</p><script src=/app.js></script>"
                )
            case "GET", "new":
                return self._page("New note", self._form("", ""))
            case "POST", "new":
                self.last += 1
                self.notes[self.last] = [form.get("title", ""), form.get("text", "")]
                return redirect(f"/notes/{self.last}")
            case method, "notes", number, *rest if number.isdecimal() and int(number) in self.notes:
                return self._note(method, int(number), "".join(rest), form)
        return Reply("There is no such page.", 404)

    def _note(self, method, number, verb, form):
        title, text = self.notes[number]
        if (method, verb) == ("POST", "delete"):
            del self.notes[number]
            return redirect("/")
        if method == "POST":
            self.notes[number] = [form.get("title", ""), form.get("text", "")]
            return redirect(f"/notes/{number}")
        if verb:
            return self._page("Edit", self._form(title, text))
        delete = (
            f"<form method=post action=/notes/{number}/delete><input type=hidden name=csrf value={TOKEN}>"
        )
        facts = f"<table><tr><th>Text</th><td>{escape(text)}</td></tr></table>"
        return self._page(
            title, f"{facts}<a href=/notes/{number}/edit>Edit</a>{delete}<button>Delete</button></form>"
        )

    def _list(self, query):
        words, page = query.get("q", ""), int(query.get("page", 1))
        notes = [
            (number, title) for number, (title, _) in self.notes.items() if words.lower() in title.lower()
        ]
        notes = sorted(notes, key=lambda each: each[1]) if query.get("sort") == "title" else notes[::-1]
        rows = "".join(
            f"<li><a href=/notes/{n}>{escape(title)}</a></li>" for n, title in notes[5 * page - 5 : 5 * page]
        )
        by_title, onward = (
            escape(urlencode(each)) for each in ({"q": words, "sort": "title"}, query | {"page": page + 1})
        )
        search = f'<form><input type=search name=q aria-label=Find value="{escape(words)}"></form>'
        pager = f'<a href="/?{onward}">Next</a>' * (len(notes) > 5 * page)
        found = f'<p>Found: {len(notes)}</p><a href="/?{by_title}">By title</a>'
        return f"{search}{found}<ul>{rows}</ul><p>{pager}</p>"

    def _form(self, title, text):
        return (
            f"<form method=post><input type=hidden name=csrf value={TOKEN}>"
            f'<input name=title aria-label=Title required value="{escape(title)}">'
            f"<textarea name=text aria-label=Text>{escape(text)}</textarea><button>Save</button></form>"
        )

    def _page(self, title, body):
        links = {
            "/": "Home",
            "/new": "New",
            f"/shop?token={TOKEN}": "Shop",
            "/my/private": "Mine",
            "/logout": "Sign out",
        }
        menu = " ".join(f'<a href="{self.url}{to}">{name}</a>' for to, name in links.items())
        head = f'<title>{escape(title)}</title><link rel=stylesheet href="/app.css?v=7"><!-- {SESSION} -->'
        menu += f" <a href={self.other_url}/away>Away</a>"
        return Reply(f"{HEAD}{head}<body><nav>{menu}</nav><h1>{escape(title)}</h1><main>{body}</main>")

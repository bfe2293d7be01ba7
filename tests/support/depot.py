"""Two more small apps to mirror: a tracker with one large form for every change, and an admin panel."""

from html import escape
from itertools import count
from urllib.parse import parse_qsl

from support.web import HEAD, Reply, Web, redirect

_TOKEN = "7f3a9c1e5b2d4f60a8c7"
_STATES = {"1": "Fresh", "2": "Started", "3": "Finished"}
# It asks, and then sends a link's method in a form.
_SCRIPT = """<script>
for (const link of document.querySelectorAll("[data-method]")) link.onclick = () => {
  const form = Object.assign(document.createElement("form"), {method: "post", action: link.href});
  form.innerHTML = `<input type=hidden name=_method value=${link.dataset.method}>`;
  if (confirm(link.dataset.confirm)) document.body.append(form), form.submit();
  return false;
};
</script>"""


def _field(name, label, value=""):
    return f'<label>{label} <input name="{name}" value="{escape(value)}"></label>'


def _choice(name, label, options, chosen, more=""):
    each = (f"<option value='{k}'{' selected' * (k == chosen)}>{v}</option>" for k, v in options.items())
    return f"<select name={name} aria-label={label} {more}>{''.join(each)}</select>"


class Depot(Web):
    def __init__(self):
        super().__init__()
        self.cases = {
            31: {"subject": "Door sticks in winter", "text": "It swells.", "state": "1", "log": []},
            32: {
                "subject": "Lamp hums at night",
                "text": "Since May.",
                "state": "1",
                "log": ["<p>Heard.</p>"],
            },
        }
        self.hosts = {"north.example": "By the gate", "south.example": "In the yard"}
        self._ids = count(41)

    def answer(self, request):
        self.requests.append(request)
        form = dict(parse_qsl(request.body, keep_blank_values=True))
        match request.path.strip("/").split("/"):
            case [""]:
                return self._page("Depot", "")
            case ["cases"] if form:
                own = {"subject": form["subject"], "text": form["text"], "state": "1", "log": []}
                self.cases[number := next(self._ids)] = own
                return redirect(f"/cases/{number}")
            case ["cases"]:
                row = "<tr><td><a href=/cases/{}>{}</a></td><td>{}</td></tr>"
                rows = (row.format(n, e["subject"], _STATES[e["state"]]) for n, e in self.cases.items())
                return self._page(
                    "Cases", f"<a href=/cases/submit>New case</a><table>{''.join(rows)}</table>"
                )
            case ["cases", "submit"]:
                fields = _choice("desk", "Desk", {"": "---", "1": "Repairs"}, "", "required")
                fields += f"{_field('subject', 'Subject')}<textarea name=text aria-label=Text></textarea>"
                fields += _field("from", "Your mail", "ann@depot.example")
                return self._page(
                    "A case", f"<form method=post action=/cases>{fields}<button>Submit case</button>"
                )
            case ["cases", number] if int(number) in self.cases:
                return self._case(int(number), form)
            case ["list.php"]:
                row = "<tr><td>{0}<td>{1}<td><a href='/edit.php?table=host&edit={0}'>Edit</a><td>"
                row += f"<a href='/delete.php?table=host&delete={{0}}&token={_TOKEN}'"
                row += " onclick='return confirm(\"Sure?\")'>Delete</a></td></tr>"
                rows = "".join(row.format(*each) for each in self.hosts.items())
                return self._page("Hosts", f"<table>{rows}</table><a href=/edit.php?table=host>Add host</a>")
            case ["edit.php"]:
                return self._host(request.query.get("edit"), form)
            case ["delete.php"] if request.query.get("token") == _TOKEN:
                del self.hosts[request.query["delete"]]
                return redirect("/list.php?table=host")
        return Reply("There is no such page.", 404)

    def _case(self, number, form):
        case, own = self.cases[number], f"/cases/{number}"
        if form.get("_method") == "delete":
            del self.cases[number]
            return redirect("/cases")
        if form:
            changed = [each for each in ("subject", "state") if form[each] != case[each]]
            said = ((e, *(_STATES.get(own[e], own[e]) for own in (case, form))) for e in changed)
            told = "".join("<li>{} went from <i>{}</i> to <i>{}</i></li>".format(*each) for each in said)
            case["log"].append(
                f"<ul>{told}</ul>" * bool(told) + f"<p>{form['note']}</p>" * bool(form["note"])
            )
            case |= {each: form[each] for each in changed}
            return redirect(own)
        log = "".join(f"<div class=entry>{each}</div>" for each in case["log"])
        fields = (
            f"<input type=hidden name=_method value=patch>{_field('subject', 'Subject', case['subject'])}"
        )
        fields += _choice("state", "State", _STATES, case["state"])
        fields += (
            "<textarea name=note aria-label=Note></textarea><input type=submit name=commit value=Submit>"
        )
        return self._page(
            case["subject"],
            f"""<a href={own}/edit onclick='return window["update"].hidden = false'>Edit</a> """
            f"<a href={own} data-method=delete data-confirm=Sure?>Delete</a>"
            f"<p class=state>{_STATES[case['state']]}</p><div class=text><p>{case['text']}</p></div>"
            f"{f'<div id=log><h3>History</h3>{log}</div>' * bool(log)}<div id=update hidden>"
            f"<form method=post action={own}>{fields}</form></div>{_SCRIPT}",
        )

    def _host(self, name, form):
        if form:
            self.hosts[name or form["host"]] = form["place"]
            return redirect("/list.php?table=host")
        if name and name not in self.hosts:
            return redirect("/list.php?table=host")
        fields = f"<p>{name}</p>" if name else _field("host", "Host")
        fields += _field("place", "Place", self.hosts.get(name, ""))
        fields += _field("users", "Users", "10") + _field("quota", "Quota", "20")
        button = "Save changes" if name else "Add host"
        return self._page("Machine", f"<form method=post>{fields}<button>{button}</button></form>")

    def _page(self, title, body):
        menu = "<nav><a href=/cases>Cases</a> <a href=/list.php?table=host>Machines</a></nav>"
        return Reply(f"{HEAD}<title>{title}</title>{menu}<h1>{title}</h1><main>{body}</main>")

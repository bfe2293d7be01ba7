"""Searching a mirror for words that the source was never asked for."""

# ruff: noqa: F811 - Its fixtures are imported.
from html import escape
from urllib.parse import parse_qsl, urlencode

import pytest
from support.mirror_visitor import FAULTS, Visitor, only_reading, site  # noqa: F401
from support.web import redirect

from foreclick.mirror.evidence import Capture, Gap
from foreclick.sites.mirror.addresses import address_of
from foreclick.sites.mirror.rules import Counter, PageTemplate, WriteRule


def tracker(site, method, views, key="view"):
    """One address serves every page. Its results are in a `dl` if it searches by POST, and else in a `ul`."""
    home, find, show = views

    def page(request):
        asked = request.query | dict(parse_qsl(request.body))
        view, term = asked.get(key, home), asked.get("term", "")
        hidden = f"<input type=hidden name={key} value={find}><input type=hidden name=from value={view}>"
        box = f'<input name=term value="{escape(term)}"><button>Search</button>'
        body = f"<form method={method} action=/index.php>{hidden}{box}</form><h1>{{}}</h1>{{}}"
        link = f'<a href="/index.php?{key}={show}&amp;id={{}}&amp;from={view}">{{}}</a>'
        if view == show:
            return body.format(FAULTS[int(asked["id"])][0], f"<p>{FAULTS[int(asked['id'])][1]}</p>")
        if view != find:
            return body.format("Faults", "".join(f"<p>{link.format(n, e[0])}</p>" for n, e in FAULTS.items()))
        found = {n: each for n, each in FAULTS.items() if term and term.lower() in " ".join(each).lower()}
        if exact := [n for n, (title, _) in found.items() if title == term]:
            return redirect(f"/index.php?{key}={show}&id={exact[0]}")
        row = "<dt>{}</dt><dd>{}</dd>" if method == "post" else "<li>{}<p>{}</p></li>"
        rows = "".join(
            row.format(link.format(n, title), text.replace(term, f"<b>{term}</b>"))
            for n, (title, text) in found.items()
        )
        results = f"<dl>{rows}</dl>" if method == "post" else f"<ul>{rows}</ul>"
        return body.format(
            f"{len(found)} results for {escape(term)}", results if found else "<p>Nothing.</p>"
        )

    site.serve(redirect("/index.php"), "/")
    site.serve(page, "/index.php")


@pytest.mark.parametrize(
    ("method", "key", "views"),
    [("get", "view", ("home", "find", "show")), ("post", "wo", ("start", "suche", "zeige"))],
)
def test_a_word_that_was_never_searched_for_is_found(site, tmp_path, method, key, views):
    tracker(site, method, views, key)
    visitor, (home, find, show) = Visitor(site, tmp_path), views

    def search(ask, term, came_from=home):
        fields = {key: find, "from": came_from, "term": term}
        return ask("/index.php", **fields) if method == "post" else ask(f"/index.php?{urlencode(fields)}")

    assert (search(visitor.ask, "HarBour").standing, search(visitor.titles, "HarBour", show)) == (
        "derived",
        [1, 3],
    )
    assert "2 results for HarBour" in search(visitor.text, "HarBour")
    assert (search(visitor.titles, "crash"), "Nothing." in search(visitor.text, "<i>zebra")) == (
        [1, 3, 6],
        True,
    )
    assert b"<i>" not in search(visitor.ask, "<i>zebra").reply.body
    assert search(visitor.ask, FAULTS[5][0]).reply.leads_to == address_of(f"/index.php?{key}={show}&id=5")
    for came_from in (find, "elsewhere"):
        assert visitor.titles(f"/index.php?{key}={show}&id=4&from={came_from}&_=1700000000000") == [4]
    assert visitor.ask(f"/index.php?{key}=other&term=crash").standing == "not-captured"

    address = f"/index.php?{key}={show}&id=${{{{new.id}}}}"
    made = PageTemplate(address=address, type="text/html", markup="<h1>${{title}}</h1>")
    fields = {"fields": ("title",), "typed": ("title",), "counters": {"new.id": Counter(start="7")}}
    rule = WriteRule(name="new", evidence=("none",), method="POST", path="/new", creates=(made,), **fields)
    visitor.mirror.rules = visitor.mirror.rules.model_copy(update={"writes": (rule,)})
    visitor.ask("/new", title="Kettle crash")
    assert ("Kettle crash" in search(visitor.text, "kettle"), search(visitor.titles, "kettle")) == (True, [])
    assert ("Kettle crash" in search(visitor.text, "crash"), search(visitor.titles, "crash")) == (
        True,
        [1, 3, 6],
    )


def test_a_fault_of_ours_costs_one_search_and_is_reported(site, tmp_path, monkeypatch, caplog):
    tracker(site, "get", ("home", "find", "show"))
    monkeypatch.setattr("foreclick.mirror.capture.searches._Search.begin", lambda _: {}["secret"])
    assert Visitor(site, tmp_path).titles("/index.php?view=show&id=4&from=home") == [4]
    with Capture(tmp_path) as capture:
        assert any("failed at it (KeyError" in each.reason for each in capture.notes(Gap))
    assert ("KeyError" in caplog.text, "secret" in caplog.text) == (True, False)


def test_a_search_that_quotes_its_records_covers_all_of_their_text(site, tmp_path):
    def find(request):
        word = request.query.get("q", "")
        found = {n: each for n, each in FAULTS.items() if word and word in " ".join(each).lower()}
        quotes = {n: ". ".join(each).lower() for n, each in found.items()}
        quotes = {n: each[max(each.find(word) - 10, 0) :][:55].rjust(55, ".") for n, each in quotes.items()}
        rows = (
            f"<li><a href=/faults/{n}>{FAULTS[n][0]}</a><p>{each.replace(word, f'<b>{word}</b>')}"
            for n, each in quotes.items()
        )
        return f"<form action=/find><input name=q><button>Search</button></form><ul>{''.join(rows)}</ul>"

    for number, (title, text) in FAULTS.items():
        # This is not searched, so the quotations alone would explain the results best.
        others = f"{number} is near: {' '.join(each[0] for n, each in FAULTS.items() if n != number)}"
        site.serve(f"<h1>{title}</h1><p>{text}</p><p>{others.lower()}</p>", f"/faults/{number}")
    site.serve(find, "/find")
    titles = "".join(f"<li><a href=/faults/{n}>{each[0]}</a>" for n, each in FAULTS.items())
    site.serve(f"<form action=/find><input name=q><button>Search</button></form><ul>{titles}</ul>", "/")
    assert Visitor(site, tmp_path, max_pages=20).titles("/find?q=nobody") == [6]

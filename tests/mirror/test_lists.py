"""A mirror's lists and tables in other orders, and after a write."""

# ruff: noqa: F811 - Its fixtures are imported.
import json
import re
from functools import partial
from html import escape
from urllib.parse import urlencode

import pytest
from support.mirror_visitor import FAULTS, Visitor, links, only_reading, site  # noqa: F401
from support.web import Reply

from foreclick.sites.mirror.column_orders import sorted_by_header
from foreclick.sites.mirror.documents import HttpReply, texts_of, tree_of
from foreclick.sites.mirror.rules import PageEffect, RecordChange, WriteRule


def table_site(site):
    """Its list's page spells out where its script gets the rows. A script completes its filter."""
    script = """<script>const rows = "/rows/%s/";
    fetch(`${rows}?draw=1&start=0&length=2&columns[0][data]=title&_=${Date.now()}`);
    sift.onsubmit = () => { for (const each of sift.shown.options) each.selected = true; };</script>"""
    forms = "<form><input name=q value='%s'><button>Search</button></form><form id=sift>"
    forms += "<select name=kind><option value=''>All<option>Login</select><select name=shown multiple>"
    forms += "<option>title<option>date</select><button>Filter</button></form><table><tr><th>Title</table>"

    def page(request):
        words = request.query.get("q") or request.query.get("kind", "")
        site.serve(partial(rows, words), f"/rows/x{words.encode().hex()}/")
        return forms % escape(request.query.get("q", "")) + script % f"x{words.encode().hex()}"

    def rows(words, request):
        found = [{"id": n, "title": each[0]} for n, each in FAULTS.items() if words in each[0]]
        data = {"draw": 1, "recordsFiltered": len(found), "data": found[: int(request.query["length"])]}
        return Reply(json.dumps(data), headers={"Content-Type": "application/json"})

    site.serve(page, "/")


def test_a_table_that_a_script_fills_is_paged_sorted_filtered_and_searched(site, tmp_path):
    table_site(site)
    visitor = Visitor(site, tmp_path, max_pages=20, looks=True)

    def ids(page, **asked):
        path = re.search(r'rows = "(.*?)"', visitor.ask(page).reply.body.decode())[1]
        query = {"draw": 7, "start": 0, "length": 2, "columns[0][data]": "title", **asked}
        table = json.loads(visitor.ask(f"{path}?{urlencode(query)}").reply.body)
        assert table["draw"] == 7
        return [each["id"] for each in table["data"]]

    assert (ids("/"), ids("/", start=4), ids("/", **{"search[value]": "printer"})) == ([1, 2], [5, 6], [3, 4])
    assert ids("/", **{"order[0][column]": 0, "order[0][dir]": "desc"}) == [4, 3]
    assert (ids("/?kind=Login&shown=title&shown=date"), ids("/?q=no+crash")) == ([5, 6], [3])


def test_a_write_reaches_the_lists_of_the_records_own_parent(site, tmp_path):
    lists = {"/oak/jobs": [1, 2], "/elm/jobs": [3, 4]}
    site.serve(links([*lists, "/oak/jobs?sort=down", "/oak/jobs?only=1"]), "/")

    def listed(request):
        shown = lists[request.path][:: -1 if "sort" in request.query else 1][
            : 1 if "only" in request.query else 2
        ]
        return f"<ul>{links(f'/jobs/{each}' for each in shown)}</ul>"

    for path in lists:
        site.serve(listed, path)
    visitor, common = Visitor(site, tmp_path), {"evidence": ("none",), "method": "POST", "fields": ("title",)}
    row = PageEffect(kind="insert", page="/oak/jobs", at="//ul", value="<li>${{title}}</li>")
    record = RecordChange(
        key="${{path.2}}", pages=("/jobs/${{path.2}}",), lists=("/oak/jobs",), is_unlisted=True
    )
    leaving = {"record": record, "subject": "/", "location": "/oak/jobs", "lands_on": "/oak/jobs"}
    writes = (
        WriteRule(name="new", path="/new", variants=((row,),), **common),
        WriteRule(name="drop", path="/jobs/*", **leaving, **common),
    )
    visitor.mirror.rules = visitor.mirror.rules.model_copy(update={"writes": writes})
    visitor.ask("/new", title="Sweep")
    pages = ("/oak/jobs", "/oak/jobs?sort=down", "/oak/jobs?only=1", "/elm/jobs")
    assert ["Sweep" in visitor.text(each) for each in pages] == [True, True, False, False]
    assert visitor.ask("/jobs/3", title="x").reply.leads_to == "/elm/jobs"
    assert visitor.text("/elm/jobs") == "/jobs/4"


@pytest.mark.parametrize(
    ("example", "footer", "expected"),
    [
        (["Ash", "elm", "Oak"], "", ["box", "Fir", "Yew"]),
        (["Oak", "elm", "Ash"], "", ["Yew", "Fir", "box"]),
        (["High", "Normal", "Low"], "", None),
        (["Ash", "Oak"], "", None),
        (["Ash", "elm", "Oak"], "<a href='?page=2'>2</a>", None),
    ],
)
def test_a_header_sorts_a_whole_table_as_it_sorted_another(example, footer, expected):
    def table(names, link, footer=""):
        rows = "".join(f"<tr><td>1<td>{each}" for each in names)
        return HttpReply(
            200, body=f"<body><table><tr><th><th><a href='?{link}'>Name</a>{rows}</table>{footer}".encode()
        )

    pages = {"/a?by=name": table(example, "by=-name"), "/b": table(["Fir", "Yew", "box"], "by=name", footer)}
    reply = sorted_by_header("/b?by=name", list(pages), pages.get)
    assert (reply and texts_of(tree_of(reply))[2::2]) == expected
    assert not reply or b'href="/b?by=-name"' in reply.body

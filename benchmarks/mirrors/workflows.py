"""Ten things that a person would do on each source. The `new` ones type what no mirror has seen.

They were written against the sources, and pass there.
"""

from steps import button, choose, click, counts, enter, fill, first, known, lacks, link, new, sees


def _look_up(words):
    def type_in(page):
        """MkDocs ignores keys until its index is ready, at the source too."""
        box = page.locator("#mkdocs-search-query")
        box.press_sequentially(words)
        for _ in range(20):
            if not page.locator(f"{_FOUND} > *").count():
                box.press("End", delay=200)

    return link("Search"), type_in


def _run_sql(page):
    page.locator(".CodeMirror").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text("select 6 * 7")


_CABIN, _FOUND = (button("Places"), link("Amber cabin")), "#mkdocs-search-results"
MKDOCS = (
    known("follow a link", link("first place"), sees("Coastal garden", "h1")),
    known("open a menu", button("Routes"), sees("Amber quarry", ".dropdown-menu.show")),
    known("read a fact", *_CABIN, sees("142 m", "table")),
    known("go to the next page", *_CABIN, click("a[rel=next]"), sees("Frozen harbour", "h1")),
    known("open the help", lambda page: page.keyboard.press("?"), sees("Keyboard Shortcuts", ".modal.show")),
    new("search a title", *_look_up("jagged tunnel"), sees("Jagged tunnel", _FOUND)),
    new("search the text", *_look_up("walnut"), sees("walnut", _FOUND)),
    new("search in vain", *_look_up("zeppelin"), sees("No results", _FOUND)),
    new("open a result", *_look_up("golden ferry"), link("Golden ferry"), sees("Golden ferry", "h1")),
    new("search from a page", *_CABIN, *_look_up("chidi"), sees("chidi", _FOUND)),
)

_TWO, _TODO = (enter("#new-todo", "Wax the skis"), enter("#new-todo", "Ring Oona")), "#todo-list li"
_ONE = enter("#new-todo", "example")
TODOMVC = (
    known("open it", sees("todos", "h1")),
    known("refuse an empty item", enter("#new-todo", ""), lacks("item", "#todo-count")),
    known("add the usual word", _ONE, sees("1 item left")),
    known("complete all", _ONE, click("#toggle-all"), sees("0 items left")),
    known("use a filter", _ONE, link("Completed"), lacks("example", _TODO)),
    new("add two", *_TWO, counts(_TODO, 2), sees("Ring Oona")),
    new("complete one", *_TWO, click(".toggle"), link("Active"), lacks("Wax", _TODO), sees("Oona", _TODO)),
    new(
        "rename one",
        *_TWO,
        lambda page: page.get_by_text("Ring Oona").dblclick(),
        enter(".editing .edit", "Ring Aino"),
        sees("Ring Aino"),
    ),
    new("clear the completed", *_TWO, click(".toggle"), click("#clear-completed"), counts(_TODO, 1)),
    new("keep them on reloading", *_TWO, lambda page: page.reload(), counts(_TODO, 2)),
)


def _where(column, operator, value):
    choices = choose("[name=_filter_column]", column), choose("[name=_filter_op]", operator)
    return *choices, enter("[name=_filter_value]", value)


_TRAILS, _ROW = click("a[href='/trails/trails']"), "table.rows-and-columns tbody tr"
DATASETTE = (
    known("open a table", _TRAILS, sees("70 rows"), counts(_ROW, 25)),
    known("open a row", _TRAILS, click("a[href='/trails/trails/4']"), sees("Amber orchard"), counts(_ROW, 1)),
    known("turn the page", _TRAILS, link("Next page"), link("Next page"), counts(_ROW, 20)),
    known("sort", _TRAILS, click("th a[href$='_sort=length']"), first(_ROW, "Dusty cabin")),
    known("use a facet", _TRAILS, click("a[href*='_facet=region']"), link("north"), lacks("south", _ROW)),
    new(
        "search a word",
        _TRAILS,
        enter("[name=_search]", "jagged"),
        lacks("Amber", _ROW),
        sees("Jagged", _ROW),
    ),
    new("search two words", _TRAILS, enter("[name=_search]", "frozen ferry"), counts(_ROW, 1), sees("1 row")),
    new(
        "search and sort",
        _TRAILS,
        enter("[name=_search]", "bridge"),
        click("th a[href$='_sort=length']"),
        first(_ROW, "Coastal bridge"),
        lacks("Dusty cabin"),
    ),
    new(
        "filter by a value", _TRAILS, *_where("name", "=", "Early quarry"), counts(_ROW, 1), sees("68", _ROW)
    ),
    new("write SQL", link("trails"), _run_sql, button("Run SQL"), sees("42", "td")),
)


def _file_issue(title):
    form = (
        fill("[name=title]", title),
        choose("[name=priority]", "urgent"),
        fill("[name='@note']", "It drips."),
    )
    return link("Create New"), *form, click("[name=submit_button]")


_SEARCH = "[name='@search_text']"
ROUNDUP = (
    known("open an issue", link("Brisk cabin"), sees("Carries kettle compass")),
    known("turn the page", link("Show All"), link("next >>"), sees("51..60 out of 60")),
    known("list the unassigned", link("Show Unassigned"), sees("Coastal garden"), lacks("Amber quarry")),
    known("read a message", link("Brisk cabin"), link("msg3 (view)"), sees("chidi")),
    known("list the users", link("User List"), sees("dagny at example")),
    new("file an issue", *_file_issue("Leaking roof"), sees("issue 61 created"), sees("It drips.")),
    new(
        "find it in the list",
        *_file_issue("Loose hinge"),
        link("Show All"),
        link("Loose hinge"),
        sees("It drips."),
    ),
    new(
        "add a note",
        link("Amber quarry"),
        fill("[name='@note']", "Seen again on Tuesday."),
        click("[name=submit_button]"),
        link("Show All"),
        link("Amber quarry"),
        sees("Seen again on Tuesday.", ".messages"),
    ),
    new(
        "rename an issue",
        link("Brisk garden"),
        fill("[name=title]", "Windy allotment"),
        click("[name=submit_button]"),
        link("Show All"),
        sees("Windy allotment"),
        lacks("Brisk garden"),
    ),
    new("search", enter(_SEARCH, "frozen"), sees("Frozen bridge"), lacks("Amber quarry")),
)

_POD, _MUG = "article.product_pod", link("Tuisku Drift Mug")
_ADDRESS = {
    "first_name": "Oona",
    "last_name": "Virta",
    "line1": "Rantatie 9",
    "line4": "Oulu",
    "postcode": "90100",
}
SHOP = (
    known("open a product", _MUG, sees("Tuisku Drift Mug", "h1")),
    known("open a category", click("aside a[href*=footwear_]"), sees("Footwear", "h1"), counts(_POD, 12)),
    known("turn the page", link("next"), sees("showing 13 to 24")),
    known("filter by price", click("a[href*='selected_facets'] >> nth=0"), sees("61 results")),
    known("see my orders", link("Account"), link("Order History"), sees("Order History", "h1")),
    new("search", enter("[name=q]", "fjord socks"), sees("Saivo Fjord Socks", _POD), lacks("Mug", _POD)),
    new(
        "add to the basket",
        _MUG,
        button("Add to basket"),
        click("a[href='/basket/'] >> visible=true"),
        sees("Tuisku Drift Mug", ".basket-items"),
    ),
    new(
        "write a review",
        _MUG,
        link("Write a review"),
        fill("[name=title]", "Keeps tea hot"),
        choose("[name=score]", "4"),
        fill("[name=body]", "Even on the ice."),
        button("Save review"),
        sees("Keeps tea hot"),
        sees("Tuisku Drift Mug", "h1"),
    ),
    new(
        "add an address",
        link("Account"),
        link("Address Book"),
        link("Add a new address"),
        *(fill(f"[name={name}]", value) for name, value in _ADDRESS.items()),
        choose("[name=country]", "Finland"),
        button("Save"),
        sees("Rantatie 9", "table"),
    ),
    new(
        "rename a wish list",
        link("Account"),
        link("Wish Lists"),
        click("tr:has-text('Gift ideas') .dropdown-toggle"),
        link("Wish list settings"),
        enter("[name=name]", "Midsummer"),
        link("Wish Lists"),
        sees("Midsummer", "table"),
        lacks("Gift ideas", "table"),
    ),
)


def _start_topic(subject):
    form = fill("[name=subject]", subject), *_write("Who has been there?")
    return link("Gear"), link("New topic"), *form


def _write(text):
    return click(".CodeMirror"), lambda page: page.keyboard.insert_text(text), button("Submit")


_FERRY = link("Trips"), link("Frozen ferry")
MACHINA = (
    known("open a forum", link("Trips"), sees("Coastal tunnel")),
    known("read a topic", *_FERRY, sees("Kettle thistle jacket")),
    known("see a member", link("bruno"), sees("bruno", "h1, h3")),
    known("list my posts", link("View my posts"), sees("Frozen ferry")),
    known("open the search", link("Advanced search"), counts("#id_search_forums", 1)),
    new(
        "start a topic",
        *_start_topic("Snowshoe sizes"),
        sees("Snowshoe sizes", "h1"),
        sees("Who has been there?"),
    ),
    new(
        "find it in the forum",
        *_start_topic("Tarp knots"),
        link("Gear"),
        link("Tarp knots"),
        sees("Who has been"),
    ),
    new(
        "reply",
        *_FERRY,
        link("Post reply"),
        *_write("It thawed in May."),
        sees("It thawed in May."),
        sees("Kettle thistle"),
    ),
    new(
        "delete my topic",
        *_start_topic("Posted twice"),
        click("a[href$='/delete/']"),
        button("Yes, I"),
        link("Forum index"),
        link("Gear"),
        sees("Amber quarry"),
        lacks("Posted twice"),
    ),
    new("search", enter("[name=q]", "frozen"), sees("Frozen ferry"), lacks("Amber quarry")),
)

WORKFLOWS = {
    "mkdocs": MKDOCS,
    "todomvc": TODOMVC,
    "datasette": DATASETTE,
    "roundup": ROUNDUP,
    "shop": SHOP,
    "machina": MACHINA,
}

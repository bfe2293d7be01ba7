import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreclick.safety.controls import Control, FormField, effect_of, effect_of_address, effect_of_question

TOKEN = "9f86d081884c7d659a2feaa0c55ad015"


def link(name, address, **more):
    return effect_of(Control(True, name, address, **{"page": "/here", **more}))


def form(name, address, method, *fields, text=()):
    given = [FormField(*each) for each in fields]
    return effect_of(Control(False, name, address, True, method, given, text))


@pytest.mark.parametrize(
    ("address", "kind"),
    [
        ("/notes/1/delete/", "destroys"),
        ("/delete.php?id=2", "destroys"),
        ("/api/delete/9", "destroys"),
        ("/files/delete/report.pdf", "destroys"),
        ("/news/delete?slug=hello", "destroys"),
        ("/deleteNote.aspx?n=2", "destroys"),
        ("/deletenote.php?n=2", "destroys"),
        ("/note_delete/2", "destroys"),
        ("/notes?delete=2", "destroys"),
        ("/notes?delete_id=2", "destroys"),
        ("/%64elete/2", "destroys"),
        ("/wiki/Tea?action=delete", "destroys"),
        ("/blog/3/delete", "destroys"),
        ("/index.php?r=post/delete&id=3", "destroys"),
        ("/orders/7/cancel", "commits"),
        ("/cancel?order=7", "commits"),
        ("/cancel-order/7", "commits"),
        ("/buy?item=5", "commits"),
        ("/notes/4/remove", "writes"),
        ("/list/unsubscribe", "writes"),
        ("/plants/3/drop", "writes"),
        ("/del.php?id=3", "destroys"),
        ("/notes/3/archive", "writes"),
        ("/shop?add-to-cart=5", "writes"),
        ("/index.php?do=approve&c=4", "writes"),
        ("/index.php?do=rollback&v=17", "writes"),
        ("/issue5?@action=retire", "writes"),
        ("/wishlists/xt99fw/add/1/", "writes"),
        ("/wishlists/xt99fw/lines/5/move-to/jou414/", "writes"),
        ("/addresses/2/default_for_shipping/", "writes"),
        (f"/index.php?do=frob&c=4&formtok={TOKEN}", "writes"),
        (f"/index.php?do=frob&c=4&hash={TOKEN}", "writes"),
        (f"/thing/form_key/{TOKEN}/", "writes"),
        (f"/thing?c=4&token={TOKEN}", "writes"),
        ("/api.php?action=imagerotate&token=123ABC", "writes"),
        ("/accounts/logout/", "signs out"),
        ("/index.php?action=logout", "signs out"),
    ],
)
def test_an_address_that_gives_a_command_acts(address, kind):
    assert effect_of_address(f"http://shop.test{address}").kind == kind
    assert link("Here", address).kind == kind


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("Orders", "/orders/7"),
        ("Deleted items", "/notes/deleted"),
        ("Cancelled orders", "/orders?status=cancel"),
        ("Cancellation policy", "/cancellation-policy"),
        ("Refund policy", "/pages/3/refund-policy"),
        ("How to delete a file", "/how-to-delete-a-file?id=3"),
        ("Deleting your account", "/help/delete-account"),
        ("Delete key does nothing in the editor", "/ticket/3"),
        ("Remove unused imports", "/tea/issues/12"),
        ("ed37a2f2", "/tea/commit/ed37a2f2f0070d24e9e30f06672ceb27d740fb30"),
        ("Pay and benefits", "/careers/pay-and-benefits"),
        ("Warmers", "/products/wipe-warmer"),
        ("Watch", "/video/123"),
        ("Sign in", f"/authorize?client_id=a&response_type=code&nonce={TOKEN}"),
        ("Buying guide", "/buying-guide"),
        ("Best Buy", "/brands/best-buy"),
        ("Stain remover", "/products/12/stain-remover"),
        ("Removals", "/removals"),
        ("Merge requests", "/project/3/merge_requests"),
        ("Archive", "/archive"),
        ("Archive", "/archive/2024/05"),
        ("Trash", "/mail/trash"),
        ("Write a review", "/products/3/reviews/add/"),
        ("Move to Finland with your whole family", "/stories/3"),
        ("Star Wars", "/films/11"),
        ("Mark Twain", "/books?author=mark1835twain"),
        ("Send feedback", "/feedback"),
        ("Watch", "/watch?v=dQw4w9WgXcQ"),
        ("Results", "/search?q=delete"),
        ("Results", f"/search?q=tea&csrf={TOKEN}"),
        ("Next", f"/list?page_token={TOKEN}"),
        ("Price", "/list?sort=price&order=asc&page=2"),
        ("Five stars", "/list?star=5"),
        ("Remove filter", "/list"),
        ("Sign in", "/login?next=/notes/1/delete/"),
        ("Edit", "/wiki/Tea?action=edit"),
        ("New page", "/index.php?action=create"),
        ("Pay later explained in full here", "/checkout?cancel_url=/cart"),
        ("How to log out", "/blog/how-to-log-out"),
        ("Picture", "/icons/delete.png"),
        ("Picture", f"/me.png?token={TOKEN}"),
        ("Cancel", "/orders"),
    ],
)
def test_an_ordinary_link_is_followed(name, address):
    assert not link(name, address).writes


@pytest.mark.parametrize(
    ("name", "more", "kind"),
    [
        ("Delete note two", {}, "destroys"),
        ("Delete “The plan for the next three years”", {}, "destroys"),
        ("Notiz löschen", {}, "destroys"),
        ("Cancel my order from last Tuesday", {}, "commits"),
        ("Buy now", {}, "commits"),
        ("Unsubscribe from the weekly newsletter", {}, "writes"),
        ("Permanently delete the whole project", {}, "destroys"),
        ("Remove Blue Ceramic Coffee Mug", {}, "doubt"),
        ("Delete policy", {}, "doubt"),
        ("Unsubscribe", {}, "writes"),
        ("Archive", {}, "writes"),
        ("Like (3)", {}, "writes"),
        ("Set as default shipping address", {}, "writes"),
        ("Add to 'Gift ideas' wish list", {}, "writes"),
        ("Move to 'Gift ideas' wish list", {}, "writes"),
        ("x", {"attributes": {"aria-label": "Delete"}}, "destroys"),
        ("", {"attributes": {"class": "icon icon-delete"}}, "destroys"),
        ("Tidy", {"attributes": {"onclick": "return confirm('Sure?')"}}, "doubt"),
        ("Cancel", {}, "doubt"),
    ],
)
def test_a_link_is_known_by_its_name_when_its_address_says_nothing(name, more, kind):
    effect = link(name, "/x.php?id=3", **more)
    assert (effect.kind, effect.by_get) == (kind, True)


def test_cancel_that_leads_back_to_the_record_only_reads():
    assert not link("Cancel", "/orders/7", page="/orders/7/edit").writes


def test_a_token_that_every_page_carries_is_the_sessions():
    assert link("Orders", f"/orders?token={TOKEN}").writes
    assert not link("Orders", f"/orders?token={TOKEN}", page=f"/home?token={TOKEN}").writes


def test_a_lone_token_in_the_sites_menu_is_the_sessions():
    assert not link("Orders", f"/orders?token={TOKEN}", in_menu=True).writes
    for address in (f"/orders?csrf={TOKEN}", f"/orders?c=4&token={TOKEN}", f"/orders/4?token={TOKEN}"):
        assert link("Orders", address, in_menu=True).writes


def test_a_link_that_takes_a_filter_off_only_reads():
    assert not link("Remove", "/list?size=3", page="/list?colour=red&size=3").writes
    assert link("Remove", "/list?size=3", page="/list").writes


def test_a_form_is_known_by_its_text_fields_and_address():
    assert form("Run", "/tools", "POST", ("op", "submit", "delete_idle_users")).kind == "destroys"
    assert form("Run", "/tools", "POST", text=["Delete all idle users"]).kind == "destroys"
    assert form("Save", "/notes/3", "POST", ("_method", "hidden", "DELETE")).kind == "destroys"
    assert form("Yes", "/plants/3/drop", "POST", text=["Delete this plant for good?"]).kind == "destroys"
    assert form("Run", "/tools", "POST", text=["Rebuild the index"]).kind == "writes"
    assert form("Done", "/todo", "POST", text=["Buy milk"]).kind == "writes"
    assert form("Save", "/me", "POST", ("bio", "textarea"), ("delete", "hidden", "1")).kind == "writes"


@pytest.mark.parametrize(
    ("name", "fields", "held"),
    [
        ("Send invitation", [("email", "text")], True),
        ("Go", [("email", "text")], True),
        ("Proceed", [("email", "email")], True),
        ("Submit", [("comment", "textarea")], True),
        ("Save", [("colour", "select")], True),
        ("Apply", [("colour", "select"), ("csrf", "hidden", TOKEN)], True),
        ("Search", [("city", "text")], False),
        ("Submit", [("q", "text")], False),
        ("", [("words", "search")], False),
        ("Go", [("city", "text")], False),
        ("Apply", [("colour", "select"), ("most", "number")], False),
    ],
)
def test_a_form_that_is_sent_by_get_reads_only_if_it_searches_or_filters(name, fields, held):
    effect = form(name, "/go", "GET", *fields)
    assert (effect.writes, effect.by_get) == (held, held)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("Delete selection", "destroys"),
        ("Export and delete", "destroys"),
        ("Find and replace all", "writes"),
        ("Refresh token", "writes"),
        ("Cancel", "writes"),
        ("Search", "reads"),
        ("Preview", "reads"),
    ],
)
def test_a_post_is_cleared_only_for_a_search_or_a_preview(name, kind):
    assert form(name, "/records/3", "POST").kind == kind


def test_doubt_writes_and_says_that_it_is_doubt():
    effect = effect_of(Control(False, "Tidy up"))
    assert (effect.writes, effect.irreversible) == (True, False)
    assert "doubt" in effect.reason


def test_a_yes_to_a_question_acts():
    assert effect_of_question("Erase everything? This cannot be undone.").irreversible
    assert effect_of_question("Go on?").kind == "writes"


@given(st.booleans(), st.text(), st.text(), st.lists(st.text(), max_size=2))
def test_any_control_gets_a_reason(is_link, name, address, text):
    effect = effect_of(Control(is_link, name, address, text=text, page=address[::-1]))
    assert effect.reason.endswith(".")
    assert effect.writes or not effect.by_get

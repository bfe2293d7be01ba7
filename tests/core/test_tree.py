import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.site import GOODS, Screen

from foreclick.core.text import legible
from foreclick.core.tree import Node, parse_tree, root_url, without_urls

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)

FRAGMENTS = ["\n", "\t", " ", "[12] ", "RootWebArea", "link", "'", '"', "\\", ", url=", " value=", ": "]
tree_like = st.lists(st.sampled_from([*FRAGMENTS, "http://[", "\ud83d", "Tab 0"]) | st.text()).map("".join)
screens = st.builds(Screen, typed=st.sampled_from(["", *GOODS]), menu_open=st.booleans())
hosts = st.sampled_from(
    ["http://shop.test", "https://shop.test:8443", "http://10.0.0.7:80", "http://[::1]:9"]
)

BROWSERGYM = """\
RootWebArea 'Cart', focused, url='http://shop.test:7770/cart?page=2#top'
\t[a12] form ''
\t\t[13] textbox 'Qty' value='2', required
\t\tStaticText "Ann's order"
\t\t\tInlineTextBox "Ann's order"
\t[14] checkbox 'Gift', checked='true'"""

WEBARENA = """\
Tab 0 (current): Cart

[1] RootWebArea 'Cart' focused: True url: http://shop.test:7770/cart?page=2#top
\t[2] form ''
\t\t[3] textbox 'Qty' value: 2 required: True
\t\t[4] StaticText "Ann's order"
\t[5] checkbox 'Gift' required: False checked: true"""


@quick
@given(tree_like, tree_like)
def test_any_text_parses(text, url):
    tree = parse_tree(text, url)
    assert len(tree.nodes) == len(tree.depths) == len(tree.ids)
    assert tree.key.encode()


@quick
@given(st.text(), st.text())
def test_names_and_values_are_read_as_python_writes_them(name, value):
    [node] = parse_tree(f"[7] textbox {name!r} value={value!r}, disabled=True").nodes
    assert node == Node("textbox", legible(name), legible(value), properties=(("disabled", "true"),))


@quick
@given(screens, hosts, st.integers(0, 9999))
def test_the_key_ignores_ids_focus_host_and_port(screen, host, first_id):
    elsewhere = screen.tree(host, first_id).replace(", focused", "").replace("'Go'", "'Go', focused")
    assert parse_tree(elsewhere).key == parse_tree(screen.tree()).key


@quick
@given(screens, screens)
def test_screens_share_a_key_only_when_they_are_equal(one, other):
    assert (parse_tree(one.tree()).key == parse_tree(other.tree()).key) == (one == other)


@pytest.mark.parametrize(
    ("old", "new"), [("page=2", "page=3"), ("'true'", "'false'"), ("\t[14]", "\t\t[14]"), ("form", "list")]
)
def test_address_state_depth_and_role_each_make_another_state(old, new):
    assert parse_tree(BROWSERGYM.replace(old, new)).key != parse_tree(BROWSERGYM).key


def test_browsergym_lines_become_nodes():
    tree = parse_tree(BROWSERGYM)
    assert tree.nodes[1:] == (
        Node("form"),
        Node("textbox", "Qty", "2", properties=(("required", "true"),)),
        Node("StaticText", "Ann's order"),
        Node("checkbox", "Gift", properties=(("checked", "true"),)),
    )
    assert tree.ids == (None, "a12", "13", None, "14")
    assert (tree.title, tree.address, tree.page) == ("Cart", "/cart?page=2", "/cart")


def test_webarena_spells_the_same_state():
    assert parse_tree(WEBARENA).nodes == parse_tree(BROWSERGYM).nodes
    assert parse_tree(WEBARENA).key == parse_tree(BROWSERGYM).key
    assert root_url(WEBARENA) == root_url(BROWSERGYM) == "http://shop.test:7770/cart?page=2#top"


def test_lines_are_found_by_id_and_know_their_family():
    tree = parse_tree(BROWSERGYM)
    assert (tree.find("13"), tree.find("99"), tree.find(None)) == (2, None, None)
    assert tree.ancestors(2) == [1, 0]
    assert list(tree.descendants(1)) == [2, 3]


def test_a_byte_order_mark_and_windows_line_ends_change_nothing():
    saved = "\ufeff" + BROWSERGYM.replace("\n", "\r\n") + "\r\n"
    assert parse_tree(saved).key == parse_tree(BROWSERGYM).key


def test_the_line_that_a_length_limit_cut_is_dropped():
    trimmed = BROWSERGYM + "\n\t[15] link 'Che...trimmed due to context size limit"
    assert parse_tree(trimmed).key == parse_tree(BROWSERGYM).key


def test_a_link_to_another_site_keeps_its_host():
    tree = parse_tree(BROWSERGYM + "\n\t[15] link 'Out', url='http://shop.test.example/a'")
    assert tree.nodes[-1].url == "http://shop.test.example/a"


def test_a_tree_without_a_url_takes_the_given_one_or_goes_by_its_title():
    assert parse_tree("RootWebArea 'Cart'", "http://shop.test/cart?a=1").page == "/cart"
    assert parse_tree("RootWebArea 'Cart'").page == "Cart"


def test_urls_can_be_stripped_with_or_without_the_pages_own():
    text = Screen().tree()
    assert not any(node.url for node in parse_tree(without_urls(text)).nodes)
    assert [node.name for node in parse_tree(without_urls(text, keep_root=True)).nodes if node.url] == [
        "Home"
    ]

import pytest

from foreclick.datasets.importers.gym_steps import flatten_axtree


def node(number, role, name=None, children=(), bid=None, value=None, **properties):
    """As the DevTools protocol gives one, with BrowserGym's id."""
    return {
        "nodeId": str(number),
        "role": {"type": "role", "value": role},
        "childIds": [str(child) for child in children],
        "properties": [{"name": key, "value": {"value": each}} for key, each in properties.items()],
        **({} if name is None else {"name": {"value": name}}),
        **({} if bid is None else {"browsergym_id": bid}),
        **({} if value is None else {"value": {"value": value}}),
    }


def test_the_lines_are_browsergyms():
    nodes = [
        node(1, "RootWebArea", "Shop", [2], focused=True, url="http://shop.test/"),
        node(2, "none", children=[3, 404]),
        node(3, "generic", "", [4, 6, 7, 8, 9], bid="2"),
        node(4, "link", " Ann's cart ", [5], bid="a3", focusable=True),
        node(5, "StaticText", "cart"),
        node(6, "LineBreak", "\n"),
        node(7, "textbox", "Qty", bid="4", value="", required=True, atomic=False, invalid="false"),
        node(8, "slider", "", bid="5", value=0, valuemax=100),
        node(9, "generic", "", [10], bid="6", expanded=False),
        node(10, "StaticText", "Tea"),
    ]
    assert flatten_axtree({"nodes": nodes}).splitlines() == [
        "RootWebArea 'Shop', focused, url='http://shop.test/'",
        '\t[a3] link "Ann\'s cart"',
        "\t[4] textbox 'Qty' value='', required",
        "\t[5] slider '' value=0, valuemax=100",
        "\t[6] generic, expanded=False",
        "\t\tStaticText 'Tea'",
    ]


def test_a_deep_tree_with_loops_gives_each_node_once():
    nodes = [node(number, "group", "", [number + 1, number + 1, 0]) for number in range(2000)]
    assert len(flatten_axtree({"nodes": nodes}).splitlines()) == 2000


def test_one_long_text_used_by_every_node_is_refused():
    name = "x" * 1_000_000
    nodes = [node(number, "link", name, [number + 1]) for number in range(10_000)]
    with pytest.raises(ValueError, match="too large"):
        flatten_axtree({"nodes": nodes})

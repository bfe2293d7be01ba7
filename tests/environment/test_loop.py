import pytest

from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import parse_action
from foreclick.core.tree import Node, parse_tree
from foreclick.core.types import Observation, Step
from foreclick.exploration.frontier import Frontier
from foreclick.exploration.log import read_notes
from foreclick.exploration.moves import value_for
from foreclick.exploration.values import PASSWORD
from foreclick.safety.actions import Markup
from foreclick.safety.sessions import signs_out

ITEMS = [f"link 'Item {number}', url='/item/{number}'" for number in range(20)]
OTHERS = ["link 'Help', url='/help'", "button 'Menu'", "checkbox 'In stock'", "tab 'Reviews'"]


def seen(address, *lines):
    rows = "".join(f"\n\t[{number}] {line}" for number, line in enumerate(lines))
    return Observation(f"RootWebArea {address!r}, url={address!r}{rows}")


def path(*pages_and_ids):
    pages, ids = pages_and_ids[::2], pages_and_ids[1::2]
    actions = [*(parse_action(f"click('{each}')") for each in ids), None]
    return tuple(Step(number, *step) for number, step in enumerate(zip(pages, actions, strict=True)))


@pytest.mark.parametrize("seed", range(3))
def test_one_action_of_each_kind_comes_before_a_second_of_any(seed):
    tree = seen("/", *ITEMS, *OTHERS).parsed
    plans = [(parse_action(f"click('{each}')"),) for each in tree.ids[1:]]
    chosen = Frontier([], seed, signed_in=False).choose(tree, plans, 99)
    assert sorted(int(plan[0].target) for plan in chosen)[1:] == [20, 21, 22, 23]


@pytest.mark.parametrize("seed", range(3))
def test_a_new_kind_of_page_comes_before_another_of_a_known_kind(seed):
    home, help_page = seen("/", *ITEMS, *OTHERS), seen("/help", "heading 'Help'", "searchbox 'Ask'")
    items = [seen(f"/item/{number}", f"heading 'Item {number}'", "button 'Buy'") for number in range(5)]
    paths = [path(home, number, item) for number, item in enumerate(items)]
    paths += [path(home, 0, items[0], 1, items[0]), path(home, 20, help_page)]
    assert Frontier(paths, seed, signed_in=False).next_place(set()).state == help_page.parsed.key


@pytest.mark.parametrize(("address", "is_explored"), [("/help", True), ("/", False), ("/#", False)])
def test_a_blocked_write_ends_a_path_unless_it_came_with_a_new_page(address, is_explored):
    home, notice = seen("/", *OTHERS), "would submit POST /visits"
    tree = seen(address, *OTHERS).tree.replace("\n", f"\n\tstatus {notice!r}\n", 1)
    after = Observation(tree, error=f"Writes are not allowed here. This {notice}.")
    atlas = Frontier([path(home, 0, after)], 0, signed_in=False)
    assert bool(atlas.next_place({home.parsed.key})) == is_explored


@pytest.mark.parametrize(
    "text",
    ["Log out", "SIGN OFF", "Abmelden", "Se déconnecter", "Cerrar sesión", "Sair", "Esci",
     "Uitloggen", "Выйти", "退出登录", "ログアウト", "로그아웃",
     "/users/sign_out", "/?action=logout", "/doLogout.php", "/d%C3%A9connexion"],
)  # fmt: skip
def test_ways_out_are_known(text):
    assert signs_out(text)


@pytest.mark.parametrize("text", ["Log in", "Blog outline", "Catalog offers", "/design-outdoor", "Checkout"])
def test_other_controls_are_not_taken_for_one(text):
    assert not signs_out(text)


@pytest.mark.parametrize(
    ("role", "label", "attributes", "value"),
    [
        ("textbox", "Contact", {"type": "email"}, "alex@example.com"),
        ("textbox", "Your e-mail address", {}, "alex@example.com"),
        ("textbox", "", {"name": "first_name"}, "Alex"),
        ("textbox", "PIN", {"type": "password"}, PASSWORD),
        ("textbox", "Postcode", {"maxlength": "4"}, "1234"),
        ("spinbutton", "Guests", {"min": "5", "step": "5"}, "5"),
        ("spinbutton", "Year", {"max": "2020", "step": "any"}, "2020"),
        ("Date", "Arrival", {"type": "date", "min": "2040-02-01"}, "2040-02-01"),
        ("searchbox", "", {}, "anvils"),
    ],
)
def test_values_fit_their_fields(role, label, attributes, value):
    tree = parse_tree("RootWebArea 'Shop'\n\tlink 'Anvils'")
    assert value_for(Node(role, label), Markup("INPUT", attributes), tree, 0) == value


@pytest.mark.parametrize(
    ("content", "advice"),
    [('{"version": 3}', "Upgrade Foreclick"), ('{"vers', "Delete it"), ("[]", "Delete it")],
)
def test_notes_that_cannot_be_read_are_explained(tmp_path, content, advice):
    (file := tmp_path / "notes.json").write_text(content)
    with pytest.raises(ForeclickError, match=advice):
        read_notes(file)

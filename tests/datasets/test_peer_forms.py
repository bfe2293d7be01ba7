"""Trees in the forms of other tools are read, and what is not understood is refused."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreclick.core.errors import ActionError
from foreclick.core.text import legible
from foreclick.core.tree import parse_tree
from foreclick.core.tree_forms import action_on
from foreclick.core.types import Observation
from foreclick.datasets.peer_forms import read_tree

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)

FRAGMENTS = [
    "\n",
    "\t",
    " ",
    "- ",
    "button",
    ": ",
    "[7]",
    " [ref=e7]",
    "<",
    "<a ",
    ">",
    " />",
    "'",
    '"',
    "\\",
    "=",
]
awkward = st.lists(st.sampled_from([*FRAGMENTS, "```", "*", "|", "/"]) | st.text(max_size=3)).map("".join)
roles = st.sampled_from(["button", "link", "listitem", "heading"])

ARIA = """\
### Page state
- Page URL: http://shop.test:81/cart
- Page Title: Cart
- Page Snapshot:
```yaml
- generic [ref=e1]:
  - heading "Cart" [level=1] [ref=e2]
  - link "Help" [ref=e3] [cursor=pointer]:
    - /url: http://shop.test:81/help
  - textbox "Town" [active] [ref=e5]: Oldham
  - textbox [ref=e6]:
    - /placeholder: Code
    - text: "12"
  - checkbox "Wrap" [ref=e9]
  - radio "Large" [checked=true, ref=f1e2]
  - combobox "Size" [ref=e7]:
    - option "Large" [selected]
  - text: no
  - generic [ref=e10] [cursor=pointer]: Remove
  - 'button "Pay: Ann''s \\"tent\\"" [disabled] [ref=e12]'
```
"""
ARIA_READ = """\
RootWebArea 'Cart', url='http://shop.test:81/cart'
\t[e1] generic ''
\t\t[e2] heading 'Cart', level='1'
\t\t[e3] link 'Help', url='http://shop.test:81/help'
\t\t[e5] textbox 'Town' value='Oldham', focused
\t\t[e6] textbox 'Code' value='12'
\t\t[e9] checkbox 'Wrap', checked='false'
\t\t[f1e2] radio 'Large', checked='true'
\t\t[e7] combobox 'Size' value='Large'
\t\t\toption 'Large', selected='true'
\t\tStaticText 'no'
\t\t[e10] generic 'Remove', clickable
\t\t[e12] button 'Pay: Ann\\'s "tent"', disabled='true'"""

ELEMENTS = """\
[Start of page]
Your basket
|IFRAME|<iframe title=Payment />
\t[35]<input type=text placeholder=Town or city value=Oldham />
\t[36]<input type=password name=word />
\t*[37]<input type=checkbox checked=true aria-label=Wrap />
[38]<a href=/help />
\tHelp
[39]<div />
\tRemove
[End of page]"""
ELEMENTS_READ = """\
RootWebArea ''
\tStaticText 'Your basket'
\tIframe 'Payment'
\t\t[35] textbox 'Town or city' value='Oldham'
\t\t[36] textbox 'word', protected
\t\t[37] checkbox 'Wrap', checked='true'
\t[38] link 'Help', url='/help'
\t[39] generic 'Remove', clickable"""


def asked(tree, action="click('7')"):
    seen = Observation(read_tree(tree))
    return seen.target_of(action_on(seen, action))


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("written", "read"), [(ARIA, ARIA_READ), (ELEMENTS, ELEMENTS_READ)], ids=["aria", "list"]
)
def test_a_page_is_rewritten_in_browsergyms_form(written, read, saved):
    assert read_tree(saved(written)) == read
    assert read_tree(read) == read


@pytest.mark.parametrize(
    "tree",
    [
        "[7] button 'Pay'",
        '- button "Pay" [ref=7]',
        "- button [ref=7]: Pay",
        "[7]<button>Pay</button>",
        "[7] <button>Pay</button>",
        "RootWebArea 'Cart'\n\t[6] link 'Help'\n\t[7] <button class=\"a>b\"><b>Pay</b></button>",
        "7[:]<button>Pay</button>",
        "[7]<button submit>Pay/>",
        "*[7]*<button type='submit'>Pay />",
        "|SHADOW(open)|*[7]<button type=submit />\n\tPay",
        "|scroll element[7]<div role=button aria-label=Pay /> (0.0 pages above, 1.2 pages below)",
        "[7]<input type=submit value=Pay />",
        'Page: Cart\nURL: http://shop.test/\n\n@7 [button type="submit"] "Pay"  # A button',
        '✓ Cart\n  http://shop.test/\n- textbox "Note" [ref=6]: a\n\n- b\n- button "Pay" [ref=7]',
        '- generic [ref=6] clickable [cursor:pointer]\n  - button [ref=7]\n    - StaticText "Pay"',
        "<browser_state>\nInteractive elements:\n[7]<button title=Now\nor never />\n\tPay\n</browser_state>",
        '[state]\n[6] textbox "Town" = "Oldham"\n*[7] button "Pay"\n[/state]',
    ],
)
def test_each_spelling_of_a_button_is_that_button(tree):
    assert asked(tree)[:2] == ("button", "Pay")


@pytest.mark.parametrize(
    ("tree", "problem"),
    [
        ("", "is empty"),
        (" \n", "is empty"),
        ("<html><body><button id='7'>Pay</button>", "is HTML"),
        ('{"role": "button", "name": "Pay"}', "is JSON"),
        ("Pay now", "plain text"),
        ('uid=7 button "Pay"', "not read"),
        ('- button "Pay"', "no ids at all"),
        *(
            (f"RootWebArea 'Cart'\n\t[7] {line}", r"line with the id \[7\] has no role")
            for line in ("Pay", "button Pay", "[BUTTON] [Pay]", "Button 'Pay'", "a 'Pay'", "button 'Pay")
        ),
    ],
)
def test_what_is_not_understood_is_refused_with_the_forms_that_are(tree, problem):
    with pytest.raises((ValueError, ActionError), match=f"{problem}.*BrowserGym.*Playwright.*browser-use"):
        asked(tree)


def test_a_damaged_snapshot_names_its_line():
    with pytest.raises(ValueError, match="aria snapshot, and its line 2"):
        read_tree('- link "Help" [ref=e1]\n- button "Pa')


def test_both_ends_of_a_drag_must_be_there():
    with pytest.raises(ActionError, match=r"no line with the id \[9\]"):
        asked("[7] button 'Pay'", "drag_and_drop('7', '9')")


@quick
@given(st.lists(st.tuples(roles, awkward, st.booleans()), min_size=1, max_size=6))
def test_any_snapshot_keeps_its_roles_names_ids_and_nesting(nodes):
    lines, depths = [], []
    for number, (role, name, is_inside) in enumerate(nodes):
        depths.append(depths[-1] + 1 if depths and is_inside else 1)
        key = f"{role} {json.dumps(name, ensure_ascii=False)} [ref=e{number}]"
        key = "'" + key.replace("'", "''") + "'" if ": " in key else key
        lines.append("  " * (depths[-1] - 1) + f"- {key}")
    tree = parse_tree(read_tree("\n".join(lines)))
    for node, (role, name, _) in zip(tree.nodes[1:], nodes, strict=True):
        assert node[:2] == (role, legible(name) or node.name)  # One with no name gets the text inside it.
    assert (tree.ids[1:], tree.depths[1:]) == (tuple(f"e{at}" for at in range(len(nodes))), tuple(depths))


def as_agent_browser(number, role, name):
    return f"- {role} {json.dumps(name, ensure_ascii=False)} [disabled, ref={number}, url=http://shop.test/?a[]=1,2]"


def as_refs(number, role, name):
    return f'@{number} [{role} class="a]b"] {json.dumps(name, ensure_ascii=False)} disabled'


def as_state_list(number, role, name):
    return f'*[{number}] {role} "{legible(name)}" disabled'


@quick
@given(st.lists(st.tuples(roles, awkward), min_size=1, max_size=6))
@pytest.mark.parametrize("line_of", [as_agent_browser, as_refs, as_state_list])
def test_any_list_keeps_its_roles_names_ids_and_states(line_of, nodes):
    nodes = [(str(at), role, legible(name)[:150]) for at, (role, name) in enumerate(nodes)]
    tree = parse_tree(read_tree("\n".join(line_of(*each) for each in nodes)))
    assert [(at, *node[:2]) for at, node in zip(tree.ids, tree.nodes, strict=True)][1:] == nodes
    assert {node.states for node in tree.nodes[1:]} == {("disabled",)}


@quick
@given(awkward, awkward)
def test_names_in_a_native_tree_never_make_it_another_form(name, value):
    tree = f"RootWebArea {name!r}\n\t[7] textbox {name!r} value={value!r}"
    assert read_tree(tree) == tree
    assert asked(tree).role == "textbox"


@quick
@given(
    st.sampled_from(["", "- button", "[7]<a", "RootWebArea ''\n", "[state]\n[7] link", "@7 [a]", "###"]),
    awkward,
)
def test_any_text_is_read_or_refused(start, text):
    with suppress(ActionError):
        try:
            read = read_tree(start + text)
        except ValueError as refusal:
            assert re.search("is not read|aria snapshot|agent-browser's", str(refusal))
        else:
            assert action_on(Observation(read), "click('7')").target in parse_tree(read).ids

"""What a client was told before, with the next reply, always gives the page as it is."""

from itertools import count
from random import Random

import pytest
from support.mcp_replies import Picture

from foreclick.core.shared_lines import KeyedLine, shared_runs
from foreclick.core.types import Observation
from foreclick.environment.replies.lines import short_tree
from foreclick.environment.replies.picture import AS_BEFORE, CHANGES, UNCHANGED, ClientPicture

HEAD = "URL: http://a.test/\n\n"
NAMES = (
    "",
    "Tea",
    "Delete",
    "… 3 lines",
    "[7] button",
    "A long name, which says a great deal more than others",
)


def lines_of(tree, url="http://a.test/"):
    return short_tree(Observation(tree, url)).lines


def text_of(lines):
    return [line.indent + line.text for line in lines]


class RandomPage:
    """Each node is a list of its line and its children."""

    def __init__(self, seed):
        self.random, self.ids = Random(seed), count(1)
        self.root = ["RootWebArea 'Page'", *(self.node(3) for _ in range(6))]

    def node(self, levels):
        name = self.random.choice(NAMES)
        if self.random.random() < 0.45:
            return [f"StaticText {name!r}"]
        children = (self.node(levels - 1) for _ in range(self.random.randrange(7) if levels else 0))
        return [f"[{next(self.ids)}] {self.random.choice(('list', 'button'))} {name!r}", *children]

    def holders(self, node):
        inner = (found for child in node[1:] for found in self.holders(child))
        return [] if node[0].startswith("Static") else [node, *inner]

    def change(self):
        random = self.random
        for _ in range(random.choice((0, 1, 1, 2, 5, 30))):
            holder, kind = random.choice(self.holders(self.root)), random.randrange(4)
            part = holder.pop(random.randrange(1, len(holder))) if kind < 2 and holder[1:] else self.node(1)
            if kind == 3:
                holder[0] += ", busy=1"
            elif kind:
                holder = random.choice(self.holders(self.root))
                holder.insert(random.randint(1, len(holder)), part)

    def render(self, node, depth=0):
        return "\n".join(["\t" * depth + node[0], *(self.render(each, depth + 1) for each in node[1:])])

    @property
    def lines(self):
        return lines_of(self.render(self.root))


def test_the_earlier_tree_and_the_reply_give_the_new_tree():
    forms = set()
    for seed in range(25):
        page, told, picture, document = RandomPage(seed), ClientPicture(10**6), Picture(), object()
        for _ in range(8):
            page.change()
            document = object() if page.random.random() < 0.2 else document
            picture.take(HEAD + (reply := told.update(lines := page.lines, document)))
            assert picture.lines == text_of(lines), seed
            assert len(reply) <= len(picture.tree) + len(CHANGES) + reply.count("\n")
            forms.update(each for each in (AS_BEFORE, CHANGES, UNCHANGED, "\t… 2 lines") if each in reply)
    assert len(forms) == 4


def test_a_reply_fits_and_spares_only_what_the_client_was_given():
    for seed in range(15):
        page, told, picture = RandomPage(seed), ClientPicture(1000), Picture()
        for _ in range(6):
            page.change()
            picture.take(HEAD + (reply := told.update(lines := page.lines, object())))
            assert len(reply) <= 1000
            assert picture.lines == text_of(lines)[: picture.more_at - 1 if picture.more_at else None], seed


def rows(number):
    return "RootWebArea 'List'" + "".join(f"\n\t[{each}] link 'Row {each}'" for each in range(1, number))


def test_the_parts_of_a_tree_fit_their_budget_and_add_up_to_it():
    lines, told, picture = lines_of(rows(500)), ClientPicture(1000), Picture()
    while not picture.lines or picture.more_at:
        picture.take(HEAD + (part := told.show(lines, None, picture.more_at or 1)), continues=True)
        assert len(part) <= 1000
    assert picture.tree == rows(500)
    assert told.show(lines, None, find="ROW 250").split("\n") == picture.lines[248:253]
    assert told.update(lines, None) == UNCHANGED
    assert len(told.show(lines_of("x" * 5000), None)) <= 1000


def test_a_change_in_the_part_that_was_cut_is_shown_with_its_place():
    told = ClientPicture(1000)
    told.update(lines_of(rows(500)), None)
    reply = told.update(lines_of(rows(500) + "\n\t[900] dialog 'Sure?'"), None).split("\n")
    assert reply[:4] == [CHANGES, " RootWebArea 'List'", " \t[499] link 'Row 499'", "+\t[900] dialog 'Sure?'"]
    assert reply[4].startswith("… Cut at line")


def test_a_row_that_has_moved_is_not_shown_as_removed():
    told, (root, first, *rest) = ClientPicture(10_000), rows(30).split("\n")
    told.update(lines_of(rows(30)), None)
    reply = told.update(lines_of("\n".join([root, *rest, first])), None)
    assert reply.startswith("RootWebArea") and reply.endswith(first)


@pytest.mark.parametrize(("find", "begins"), [("Row 3", CHANGES), ("Saving", "RootWebArea")])
def test_a_find_hides_no_change_and_leaves_no_line_that_has_gone(find, begins):
    told = ClientPicture(10_000)
    told.update(lines_of(rows(9)), None)
    told.show(lines_of(rows(10) + "\n\tStaticText 'Saving'"), None, find=find)
    reply = told.update(lines_of(rows(10)), None)
    assert reply.startswith(begins) and "Row 9" in reply


def test_a_short_line_keeps_what_its_name_does_not_say():
    tree = short_tree(
        Observation(
            "RootWebArea 'A', url='http://a.test/x'\n\tstatus 'Saved', gone\n"
            "\t[1] link 'Home', url='http://a.test/', focused\n\t[2] link '', url='http://a.test/x#top'\n"
            "\t[3] link 'Away', url='http://a.test.evil/'\n\t[4] textbox '' value='a, focused, url=\"b\"'\n"
            "\t[5] cell 'Tea'\n\t\t[6] link 'Tea', url='http://a.test//b.test/'",
            "http://a.test/x",
        )
    )
    assert (tree.focus, tree.notices) == ("1", ["status 'Saved', gone"])
    assert [line.text for line in tree.lines] == [
        "RootWebArea 'A', url='/x'",
        "[1] link 'Home'",
        "[2] link '', url='#top'",
        "[3] link 'Away', url='http://a.test.evil/'",
        "[4] textbox '' value='a, focused, url=\"b\"'",
        "[5] cell",
        "[6] link 'Tea', url='http://a.test//b.test/'",
    ]


def test_one_of_many_equal_buttons_is_never_taken_for_another():
    def page(*names):
        return [KeyedLine(0, "", False), *(KeyedLine(1, name, True) for name in names)]

    [run] = shared_runs(
        page("Ann", "Delete", "Bo", "Delete", "Cy"), page("Di", "Delete", "Bo", "Delete", "Ed")
    )
    assert (run.old, run.length) == (3, 1)

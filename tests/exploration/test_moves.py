"""What exploration tries on a page."""

from foreclick.core.tree import parse_tree
from foreclick.exploration.moves import PageMoves


def test_what_reveals_something_under_the_pointer_is_hovered_over():
    tree = parse_tree(
        """RootWebArea 'Portal'
        [1] generic 'Account', hoverable
        [2] generic 'Help', clickable
        [3] list ''"""
    )
    plans = PageMoves(tree, {}, lambda _: True, (), 0).plans()
    assert [(action.name, action.target) for [action] in plans] == [("hover", "1"), ("click", "2")]

"""Chromium's roles, by what a tree does with them."""

from foreclick.browser.cdp import Json

TEXT = "StaticText"
GENERIC = frozenset({"generic", "none"})
# These only style or lay out what they hold. One gets a line if it has a name or a state, or can be used.
WRAPPERS = GENERIC | {
    "LabelText", "Legend", "MenuListPopup", "Pre", "Section", "Abbr", "code", "emphasis", "rowgroup",
    "strong", "subscript", "superscript", "time", "sectionheader", "sectionfooter",
}  # fmt: skip
LAYOUT = frozenset({"LayoutTable", "LayoutTableRow", "LayoutTableCell"})
# `fill` sets these whole, so the parts that Chromium builds them from are left out.
WHOLE_FIELDS = frozenset({"Date", "DateTime", "InputTime"})
FIELDS = WHOLE_FIELDS | {"combobox", "listbox", "searchbox", "slider", "spinbutton", "textbox", "ColorWell"}
TOGGLES = frozenset({"checkbox", "radio", "switch"})
CONTROLS = FIELDS | TOGGLES | {
    "button", "DisclosureTriangle", "link", "menuitem", "menuitemcheckbox", "menuitemradio", "option", "tab",
    "treeitem",
}  # fmt: skip

_HIDING = frozenset(
    {"ariaHiddenElement", "ariaHiddenSubtree", "inertElement", "inertSubtree", "activeModalDialog"}
)


def role_of(node: Json) -> str:
    return node["role"]["value"] if "role" in node else "none"


def hidden_by(node: Json) -> frozenset[str]:
    """The reasons for which a node that is drawn is kept from screen readers."""
    return _HIDING.intersection(reason["name"] for reason in node.get("ignoredReasons", ()))

"""The lines of a tree that is being rewritten from another form, and the roles that a line may have."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from foreclick.core.tree import ROOT

CHECKABLE_ROLES = frozenset({"checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio"})
TYPED_ROLES = frozenset({"textbox", "searchbox", "spinbutton"})
NAMED_BY_TEXT = CHECKABLE_ROLES | {"button", "link", "menuitem", "option", "tab", "treeitem"}
CONTROL_ROLES = NAMED_BY_TEXT | TYPED_ROLES | {"combobox", "listbox", "slider"}
_OTHER_ROLES = """
    alert alertdialog application article banner blockquote caption cell code columnheader comment
    complementary contentinfo definition deletion dialog directory document emphasis feed figure form generic
    grid gridcell group heading iframe image img insertion list listitem log main mark marquee math menu
    menubar meter navigation none note paragraph presentation progressbar radiogroup region row rowgroup
    rowheader scrollbar search sectionfooter sectionheader separator status strong subscript suggestion
    superscript table tablist tabpanel term text time timer toolbar tooltip tree treegrid
"""
ARIA_ROLES = CONTROL_ROLES.union(_OTHER_ROLES.split())


@dataclass
class ConvertedLine:
    """`written` is for a line that is in BrowserGym's form already."""

    indent: int
    role: str = "StaticText"
    name: str = ""
    element_id: str = ""
    value: str = ""
    url: str = ""
    properties: dict[str, str] = field(default_factory=dict)
    written: str = ""

    def __str__(self) -> str:
        if self.written:
            return self.written
        unchecked = {"checked": "false"} if self.role in CHECKABLE_ROLES else {}
        properties = unchecked | self.properties | ({"url": self.url} if self.url else {})
        head = f"[{self.element_id}] " * bool(self.element_id) + f"{self.role} {self.name!r}"
        rest = (f", {key}={setting!r}" if setting else f", {key}" for key, setting in properties.items())
        return head + f" value={self.value!r}" * bool(self.value) + "".join(rest)


def with_holders(lines: Iterable[ConvertedLine]) -> Iterator[tuple[ConvertedLine, ConvertedLine | None, int]]:
    """Yield each line with the line that holds it, and the number of lines around it."""
    around: list[ConvertedLine] = []
    for line in lines:
        while around and around[-1].indent >= line.indent:
            around.pop()
        yield line, around[-1] if around else None, len(around)
        around.append(line)


def render_lines(lines: list[ConvertedLine], title: str = "", url: str = "") -> str:
    """Write the lines in BrowserGym's form, under a root that holds the title and the address."""
    has_root = lines and ROOT in lines[0].written
    root = [] if has_root else [ConvertedLine(-1, ROOT, title, url=url)]
    return "\n".join("\t" * depth + str(line) for line, _, depth in with_holders([*root, *lines]))

"""Reading whether a form was accepted, and why not, from the page before it was sent and the page after."""

import re
from collections import Counter
from typing import NamedTuple

from foreclick.core.cache import LINES, cached
from foreclick.core.text import words
from foreclick.core.tree import FIELD_ROLES, Node, Tree

_REFUSES = re.compile(
    r"\b(?:error|invalid|incorrect|wrong|illegal|fail(?:ed|ure)|required|mandatory|missing|must|should"
    r"|can ?not|can[’']t|could ?n[o’']t|unable|denied|forbidden|already|taken|in use|duplicate|unique"  # noqa: RUF001
    r"|too (?:short|long|small|large|big|many|few|common|weak)|at (?:least|most)|only (?:contain|letters|use)"
    r"|(?:may|can) only|not (?:an? |be )?(?:valid|allowed|permitted|accepted|empty|blank|match|exist|found)"
    r"|n[’']t match|an? valid|please (?:\w+ )?(?:fill|enter|select|choose|provide|check|correct|match|use)"  # noqa: RUF001
    r"|please (?:include|lengthen|shorten|specify|tick|accept|agree)|^(?:enter|choose|select) an?"
    r"|fehler|ungültig|erforderlich|muss|bereits|erreur|invalide|obligatoire|doit|déjà"
    r"|inválid[oa]|obligatorio|obrigatório|debe|ошибка|обязательно)\b|错误|必填|无效|エラー|必須",
    re.IGNORECASE,
)
_SUCCEEDS = re.compile(r"success|\b(?:saved|created|added|updated|deleted|removed|sent|thanks?)\b", re.I)
_DONE = "(?:saved|created|added|updated|deleted|removed|sent)"
# "Created" and "Last updated" are only the headings of columns.
_REPORTS = re.compile(
    rf"success|\b(?:been|was|were) \w+ed\b|\b{_DONE}[.!]$|\w(?<!last)(?<!date) {_DONE}$", re.I
)
_DENIES = re.compile(r"\b(?:not|no|cannot|error|failed|already|prohibited|must)\b|n[’']t\b", re.I)  # noqa: RUF001
_FIELDS = FIELD_ROLES | {"checkbox", "radio", "listbox", "Date", "DateTime", "InputTime"}
_CONTROLS = _FIELDS | {"button", "option", "menuitem", "tab", "columnheader", "RootWebArea"}
_LONGEST_MESSAGE, _LONGEST_REPORT, _LINES_FROM_A_FIELD = 300, 120, 3


class Refusal(NamedTuple):
    """What a site or the browser said. `field` is the id, afterwards, of the field that it is about."""

    text: str
    field: str = ""


def refusals_between(before: Tree, after: Tree) -> list[Refusal]:
    """List the new messages that refuse, and the fields that are newly marked as invalid.

    A message that was there before is not new, so compare a second attempt with the form before the first.
    """
    fields = [line for line, node in enumerate(after.nodes) if node.role in _FIELDS and after.ids[line]]
    marked = {
        node.name for node in before.nodes if _is_invalid(node)
    }  # As a required list is from the start.
    invalid = [e for e in fields if _is_invalid(after.nodes[e]) and after.nodes[e].name not in marked]
    is_same_form = bool(_field_names(before) & _field_names(after))
    known, found = Counter(node.name for node in before.nodes), list[Refusal]()
    for line, node in enumerate(after.nodes):
        known[node.name] -= 1
        if known[node.name] < 0 and _refuses(after, line, bool(invalid), is_same_form):
            about = _field_for(after, line, fields, invalid)
            found.append(Refusal(node.name, "" if about is None else after.ids[about] or ""))
    if found or is_same_form:
        # A form that was accepted and then emptied has invalid fields too.
        silent = (line for line in invalid if found or after.nodes[line].value)
        ids = (after.ids[line] or "" for line in silent)
        found += [Refusal("", each) for each in ids if all(each != other.field for other in found)]
    return list(dict.fromkeys(found))


def reports_success(before: Tree, after: Tree) -> bool:
    """Whether a new message says that something was done."""
    known = {node.name for node in before.nodes}
    texts = (node.name for node in after.nodes if node.role == "StaticText" and node.name not in known)
    return any(_REPORTS.search(e) and not _DENIES.search(e) for e in texts if len(e) <= _LONGEST_REPORT)


def shows_browsers_refusal(tree: Tree) -> bool:
    """Whether the browser has put up its message on a field, which is then the last thing on the page."""
    return bool(tree.nodes) and tree.nodes[-1].role == "alert" and any(map(_is_invalid, tree.nodes))


def _refuses(tree: Tree, line: int, has_invalid: bool, is_same_form: bool) -> bool:
    node = tree.nodes[line]
    if node.role in _CONTROLS or not 0 < len(node.name) <= _LONGEST_MESSAGE:
        return False
    has_words, succeeds = _read_message(node.name)
    if succeeds or not (has_words or has_invalid or tree.nodes[-1].role == "alert"):
        return False
    roles = {tree.nodes[each].role for each in (line, *tree.ancestors(line))}
    if "alert" in roles and (has_invalid or shows_browsers_refusal(tree)):
        return True
    is_message = bool(roles & {"alert", "alertdialog", "status"})
    # Another page has any words in its content. Only a short one is a page of refusal.
    may_be_message = is_message or is_same_form or len(tree.nodes) < 20
    is_question = node.name.startswith("confirm: ")
    return may_be_message and not is_question and has_words


@cached(LINES)
def _read_message(text: str) -> tuple[bool, bool]:
    """Whether it has the words of a refusal, and whether it reports a success all the same."""
    return bool(_REFUSES.search(text)), bool(_SUCCEEDS.search(text) and not _DENIES.search(text))


def _field_for(tree: Tree, line: int, fields: list[int], invalid: list[int]) -> int | None:
    """The field that a message names, or else the one that it stands under, or else the first invalid one."""
    if line == len(tree.nodes) - 1 and shows_browsers_refusal(tree):
        return next((each for each in fields if _is_invalid(tree.nodes[each])), None)
    said = f" {' '.join(words(tree.nodes[line].name))} "
    labels = {each: " ".join(w for w in words(tree.nodes[each].name) if w != "required") for each in fields}
    if named := [each for each in invalid or fields if labels[each] and f" {labels[each]} " in said]:
        return max(named, key=lambda each: (len(labels[each]), -abs(each - line)))
    near = [each for each in invalid or fields if abs(_gap(tree, each, line)) <= _LINES_FROM_A_FIELD]
    if not invalid:
        near = [each for each in near if each < line]
    return min(near, key=lambda each: (abs(_gap(tree, each, line)), each), default=next(iter(invalid), None))


def _gap(tree: Tree, field: int, line: int) -> int:
    """How far a line is below a field's last line, or above its first."""
    return line - field if line < field else line - tree.descendants(field).stop + 1


def _is_invalid(node: Node) -> bool:
    return dict(node.properties).get("invalid", "false") != "false"


def _field_names(tree: Tree) -> set[str]:
    fields = (node for node in tree.nodes if node.role in _FIELDS and node.role != "searchbox")
    return {node.name for node in fields if "search" not in node.name.casefold()}

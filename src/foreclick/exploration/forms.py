"""The forms on a page that write, whether or not a <form> holds them, and how to fill each one in."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from foreclick.core.actions import Action
from foreclick.core.grammar import make_action
from foreclick.core.refusals import Refusal
from foreclick.core.tree import Tree
from foreclick.exploration.choices import ROW_BOX, FormChoice, choices_in
from foreclick.exploration.moves import PageMoves, Plan, describe_field
from foreclick.exploration.sample_files import files_for
from foreclick.exploration.values import NAMES_A_PLACE, FieldDescription, values_for
from foreclick.exploration.writes import DIALOGS, intent_of, lines_in_reach
from foreclick.safety.words import is_removing, is_search, only_searches, plain, sense_of

_MOST_FIELDS, _FEW_FIELDS, _LINES_TO_A_BUTTON, _LINES_OF_A_QUESTION = 12, 3, 80, 8
_SUBMITTING = ("saves", "begins", "sends", "commits", "agrees")
_FREE_TEXT = ("title", "prose", "name", "given name", "company", "")  # The safest to change comes first.
_ASIDE = re.compile(r"another|continue editing|draft|review changes|preview|\btest\b", re.IGNORECASE)
_BULK = re.compile(r"batch|bulk|selected|action", re.IGNORECASE)
_REPEATS = re.compile(r"confirm|repeat|again|re-?(?:type|enter)|verif|wiederhol|bestätig", re.IGNORECASE)
_LACKS = re.compile(r"required|missing|empty|blank|fill|mandatory|select|choose|accept|agree", re.IGNORECASE)
_ASKS_TO_TYPE = re.compile(r"\b(?:type|enter|write|input)\b", re.IGNORECASE)
_TO_TYPE = re.compile(
    r"""["“«‘'`]([^"”»’'`]{1,80})["”»’'`]"""  # noqa: RUF001
    r"""|\b([A-Z]{3,})\b|(?i:type|enter):? (\S+) (?:to|below|in)\b|: (\S+)$"""
)


class PageForm(NamedTuple):
    """The lines of its fields, of the button that sends it, and of all that could. With none, Enter does."""

    fields: tuple[int, ...]
    button: int | None
    buttons: tuple[int, ...] = ()


class FormFiller:
    """Finds and fills the forms of one page. `tried` holds each field's earlier values, and is added to."""

    def __init__(self, moves: PageMoves, marker: str = "", tried: dict[str, list[str]] | None = None) -> None:
        self.tree, self._moves, self._marker = moves.tree, moves, marker
        self._tried = {} if tried is None else tried
        self._markup = moves.markup_at

    def forms(self) -> list[PageForm]:
        reach = lines_in_reach(self.tree)
        lines = [line for line in self._moves.lines() if line in reach]
        buttons = [line for line in lines if self._rank(line) and self._moves.may_touch(line)]
        groups: dict[object, list[int]] = defaultdict(list)
        for line in filter(self._is_field, lines):
            groups[self._markup(line).form or self._button_near(line, buttons) or -line].append(line)
        # The boxes of a list may stand outside the form whose script reads them.
        loose = [e for e in lines if self._choices.get(e) == ROW_BOX and not self._markup(e).form]
        for fields in groups.values():
            fields += loose[-1:] if self._markup(fields[0]).method == "POST" and self._is_bulk(fields) else []
        found = (
            PageForm(tuple(fields), self._button_for(fields, buttons), self._buttons_of(fields, buttons))
            for fields in groups.values()
        )
        return [form for form in found if self._may_write(form)]

    def plan(self, form: PageForm, chosen: int | None = None) -> Plan:
        """Fill in what a form needs, or else change one thing in it, and send it. Empty if nothing can be.

        The field `chosen` is left alone, since another action sets it.
        """
        empty = [
            line for line in self._empty(form) if chosen is None or self._name(line) != self._name(chosen)
        ]
        required = list(filter(self._is_required, empty))
        texts = [line for line in form.fields if self._is_typed(line)]
        written = [line for line in texts if self.tree.nodes[line].value and self._is_free_text(line)]
        if self.confirms(form):
            lines = empty
        elif written and not required:
            lines = [min(written, key=lambda line: _FREE_TEXT.index(self._field(line).shape))]
        else:
            wanted = [e for e in empty if self._is_typed(e) or self._markup(e).type == "file"]
            wanted = [e for e in wanted if e == wanted[0] or self._field(e).shape not in ("url", "host")]
            is_small = len(wanted) <= _FEW_FIELDS
            lines = sorted({*required, *(wanted if is_small else [] if required else wanted[:1])})
        if chosen is None:
            lines = sorted({*self._row_to_tick(form), *(lines or self._one_choice(form, empty))})
            return self._sent(form, self._entries(form, lines))
        # The other choices stay as they are, so that what happens is this choice's doing.
        lines = [e for e in lines if e in required or self._is_typed(e)]
        lines = sorted({*self._row_to_tick(form), *lines, *self._partners(form, chosen, empty)})
        entries = self._entries(form, lines)
        return (*entries, make_action("click", self.tree.ids[form.button])) if form.button else ()

    def choices(self, form: PageForm) -> Iterator[tuple[int, Action]]:
        """Each option and box of a form that is worth a try, with its field's line."""
        is_query = self._markup(form.fields[0]).method == "GET"
        if is_query and intent_of(self.tree.nodes[form.button or 0]) != "removes":
            return
        for field in form.fields:
            element, is_select = self.tree.ids[field], self._markup(field).tag == "SELECT"
            lines = self.tree.descendants(field) if is_select else [field]
            allowed = self._moves.options(field)
            for choice, line in {self._choices[e]: e for e in lines if e in self._choices}.items():
                name = self.tree.nodes[line].name
                if choice != ROW_BOX and not is_select:
                    yield field, make_action("click", element)
                elif name in allowed:
                    yield field, make_action("select_option", element, name)

    def sent_after(self, form: PageForm, field: int) -> PageForm:
        """A form with several parts has a button for each, which comes before the next part's fields."""
        following = min((each for each in form.buttons if each > field), default=None)
        is_parted = following is not None and any(each > following for each in form.fields)
        return form._replace(button=following) if is_parted else form

    def amended(self, form: PageForm, refusals: Sequence[Refusal]) -> Plan:
        """Answer what was refused, and send the form again. Empty if there is nothing new to try."""
        said, empty = " ".join(each.text for each in refusals), self._empty(form)
        ours = [line for line in form.fields if self._name(line) in self._tried]
        about = {line: e.text for e in refusals if (line := self.tree.find(e.field)) in form.fields and line}
        about = about or {line: said for line in form.fields if self._is_named_in(line, said)}
        if not about:
            untouched = [line for line in empty if line not in ours]
            if untouched and (not ours or not said.strip() or _LACKS.search(said)):
                # A field whose purpose is unknown would most likely bring a refusal of its own.
                known = [line for line in untouched if not self._is_typed(line) or self._field(line).shape]
                about = dict.fromkeys(known or untouched, "")
            else:
                about = dict.fromkeys(filter(self._is_typed, ours), said)
        lost = [line for line in empty if line in ours or self._is_required(line)] + self._row_to_tick(form)
        twins = [line for line in form.fields if self._twin_of(form, line) in about]
        before = sum(map(len, self._tried.values()))
        entries = self._entries(form, sorted({*about, *lost, *twins}), about)
        return self._sent(form, entries) if sum(map(len, self._tried.values())) > before else ()

    def has_required(self, form: PageForm) -> bool:
        return any(map(self._is_required, self._empty(form)))

    # Finding

    @cached_property
    def _choices(self) -> dict[int, FormChoice]:
        return choices_in(self.tree)

    def _is_bulk(self, fields: Sequence[int]) -> bool:
        names = (f"{self.tree.nodes[e].name} {self._markup(e).attributes.get('name', '')}" for e in fields)
        return bool(_BULK.search(" ".join([self._markup(fields[0]).submits_to, *names])))

    def _buttons_of(self, fields: Sequence[int], buttons: Sequence[int]) -> tuple[int, ...]:
        form = self._markup(fields[0]).form
        return tuple(e for e in buttons if form and self._markup(e).form == form and self._markup(e).submits)

    def _is_field(self, line: int) -> bool:
        node, markup = self.tree.nodes[line], self._markup(line)
        if "disabled" in node.states or ("readonly" in dict(node.properties) and node.role != "combobox"):
            return False
        if self._is_typed(line):
            is_posted = markup.method == "POST" and node.role != "searchbox"
            return is_posted or self._field(line).shape != "search"
        return (
            markup.type == "file" or markup.tag == "SELECT" or node.role in ("checkbox", "radio", "combobox")
        )

    def _rank(self, line: int) -> int:
        """How likely a control is to send a form. With 0 it does not."""
        node, markup = self.tree.nodes[line], self._markup(line)
        is_scripted = (node.role == "link" and node.url.endswith("#")) or "clickable" in dict(node.properties)
        if not (node.role == "button" or is_scripted) or markup.type in ("file", "reset"):
            return 0
        sense, is_button = sense_of(node.name), node.role == "button"
        is_said = markup.attributes.get("type", "").lower() in ("submit", "image")
        if "expanded" in dict(node.properties) or sense == "reads":
            return 0
        if sense in _SUBMITTING or (intent_of(node) == "opens" and is_said):
            return (
                3 + is_button + (sense == "saves") + 2 * markup.submits - 2 * bool(_ASIDE.search(node.name))
            )
        if sense == "moves on":
            return int(markup.submits and node.name.casefold().startswith(("next", "go")))
        is_asked = is_removing(node.name) and (markup.submits or self._dialog_of(line) is not None)
        return 2 if is_said and not is_asked else int(is_asked or (markup.submits and bool(node.name)))

    def _dialog_of(self, line: int) -> int | None:
        return next((e for e in self.tree.ancestors(line) if self.tree.nodes[e].role in DIALOGS), None)

    def _button_near(self, field: int, buttons: Sequence[int]) -> int | None:
        """For a field that no <form> holds: its dialog's best button, the next one, or a "Save" above it."""
        dialog = self._dialog_of(field)
        near = [e for e in buttons if not self._markup(e).form and self._dialog_of(e) == dialog]
        if dialog is not None:
            return max(near, key=lambda each: (self._rank(each), each), default=None)
        near = [each for each in near if abs(each - field) <= _LINES_TO_A_BUTTON]
        saving = [each for each in near if sense_of(self.tree.nodes[each].name) in ("saves", "agrees")]
        return next((each for each in saving or near if each > field), max(saving, default=None))

    def _button_for(self, fields: Sequence[int], buttons: Sequence[int]) -> int | None:
        form = self._markup(fields[0]).form
        own = [each for each in buttons if form and self._markup(each).form == form]
        if own:
            return max(own, key=lambda each: (self._rank(each), each > fields[0], -each))
        return self._button_near(fields[-1], buttons) if not form or self._dialog_of(fields[0]) else None

    def _may_write(self, form: PageForm) -> bool:
        markup = self._markup(form.fields[0])
        if "//" in markup.submits_to and not self._moves.allows(markup.submits_to):
            return False
        if form.button is None:
            return markup.method != "GET" and any(
                self._markup(each).tag == "INPUT" for each in self._texts(form)
            )
        button = self.tree.nodes[form.button]
        is_to_a_search = is_search(markup.submits_to.partition("?")[0]) and markup.method != "POST"
        is_filter = only_searches(button.name) or is_to_a_search
        return not is_filter and (markup.method != "GET" or intent_of(button) in ("removes", "opens"))

    # Choosing fields

    def _texts(self, form: PageForm) -> list[int]:
        return list(filter(self._is_typed, form.fields))

    def _is_typed(self, line: int) -> bool:
        """A list that a script draws is clicked, and one of its options is chosen."""
        return self._moves.is_typed_into(line) and self.tree.nodes[line].role != "combobox"

    def _is_free_text(self, line: int) -> bool:
        field, value = self._field(line), self.tree.nodes[line].value
        is_prose = " " in value or (field.shape and not NAMES_A_PLACE.search(value))
        return field.type in ("text", "textarea") and field.shape in _FREE_TEXT and bool(is_prose)

    def _empty(self, form: PageForm) -> list[int]:
        """Of radio buttons with one name, the first stands for all. Rows are ticked apart from these."""
        groups: dict[object, list[int]] = defaultdict(list)
        for line in form.fields:
            groups[self._name(line) if self.tree.nodes[line].role == "radio" else line].append(line)
        empty = (lines[0] for lines in groups.values() if all(map(self._is_empty, lines)))
        return [line for line in empty if self._choices.get(line) != ROW_BOX or self._is_required(line)]

    def _is_empty(self, line: int) -> bool:
        node, markup = self.tree.nodes[line], self._markup(line)
        if markup.type == "file":
            return "example." not in node.value
        if node.role in ("checkbox", "radio"):
            return "checked" not in node.states
        if markup.tag == "SELECT" or (node.role == "combobox" and node.value):  # "-- Choose --" is no choice.
            return not node.value[:1].isalnum() or bool(re.match(r"please|select|choose", node.value, re.I))
        return not node.value.strip()

    def _is_required(self, line: int) -> bool:
        node = self.tree.nodes[line]
        is_starred = "*" in node.name or any(e.name == "*" for e in self.tree.nodes[line - 1 : line])
        return is_starred or "required" in {*self._markup(line).attributes, *dict(node.properties)}

    def _is_named_in(self, line: int, message: str) -> bool:
        """A message may call a field by its name in the markup."""
        name = plain(self._markup(line).attributes.get("name", "").rstrip("]").rpartition("[")[2])
        return len(name) > 2 and f" {name} " in f" {plain(message)} "

    def _row_to_tick(self, form: PageForm) -> list[int]:
        """A button for the ticked rows does nothing while there is none."""
        boxes = [line for line in form.fields if self._choices.get(line) == ROW_BOX]
        return boxes[-1:] if all(map(self._is_empty, boxes)) else []

    def _partners(self, form: PageForm, chosen: int, empty: Sequence[int]) -> list[int]:
        """A radio button and the field after it make one choice, as in "Move to" and a list of places."""
        at, is_radio = form.fields.index(chosen), self.tree.nodes[chosen].role == "radio"
        if is_radio:
            after = (e for e in form.fields[at + 1 : at + 2] if e in empty)
            return [e for e in after if self.tree.nodes[e].role not in ("radio", "checkbox")]
        before = form.fields[max(at - 1, 0) : at]
        return [e for e in before if self.tree.nodes[e].role == "radio" and self._is_empty(e)]

    def _one_choice(self, form: PageForm, empty: Sequence[int]) -> list[int]:
        """In a list with an action for the ticked rows, that is the last row and the action."""
        boxes = [line for line in form.fields if self.tree.nodes[line].role == "checkbox"]
        lists = [line for line in form.fields if self._markup(line).tag == "SELECT"]
        lists = lists or [line for line in empty if self.tree.nodes[line].role == "combobox"]
        chosen = [*boxes[-1:], *(line for line in lists[:1] if line in empty or not boxes)]
        others = [e for e in form.fields if self.tree.nodes[e].role in ("radio", "spinbutton")]
        return (
            sorted(chosen)
            or [e for e in others if "checked" not in self.tree.nodes[e].states][:1]
            or [*empty[:1]]
        )

    def confirms(self, form: PageForm) -> bool:
        """Whether it asks for a name to be typed, or a box to be ticked, before it removes something."""
        button = self.tree.nodes[form.button or 0]
        is_final = is_removing(button.name) or sense_of(button.name) == "agrees"
        return is_final and len(form.fields) <= _FEW_FIELDS

    # Filling

    def _entries(
        self, form: PageForm, lines: Sequence[int], about: dict[int, str] | None = None
    ) -> list[Action]:
        entries = (self._entry(form, line, (about or {}).get(line)) for line in lines[:_MOST_FIELDS])
        return list(filter(None, entries))

    def _entry(self, form: PageForm, line: int, refusal: str | None) -> Action | None:
        """A field that was not refused gets again what it had."""
        node, markup, element = self.tree.nodes[line], self._markup(line), self.tree.ids[line]
        tried, twin = self._tried.get(self._name(line), []), self._twin_of(form, line)
        if markup.type == "file":
            name, values = (
                "upload_file",
                files_for(markup.attributes.get("accept", ""), f"{node.name} {refusal}"),
            )
        elif markup.tag == "SELECT":
            name, values = "select_option", self._moves.options(line)
        elif not self._is_typed(line):
            self._tried[self._name(line)] = ["clicked"]
            return None if tried and "checked" in node.states else make_action("click", element)
        elif twin is not None and self._name(twin) in self._tried:
            name, values, tried = "fill", self._tried[self._name(twin)][-1:], []
        else:
            name, values = "fill", self._values(form, line, refusal or "")
        fresh = [each for each in values if each not in tried and each != node.value]
        if fresh and (refusal is not None or not tried):
            self._tried[self._name(line)] = tried = [*tried, fresh[0]]
        elif not self._is_empty(line):
            return None
        return make_action(name, element, tried[-1]) if tried else None

    def _values(self, form: PageForm, line: int, refusal: str) -> list[str]:
        field = self._field(line)
        asked = _texts_to_type(self.tree, line) if self.confirms(form) and not field.is_secret else ()
        return [*asked, *values_for(field, refusal, self._marker)]

    def _twin_of(self, form: PageForm, line: int) -> int | None:
        """The field whose value this one must repeat."""
        earlier = [each for each in self._texts(form) if each < line]
        repeats = earlier and self._is_typed(line) and _REPEATS.search(self._name(line))
        return earlier[-1] if repeats and self._markup(earlier[-1]).type == self._markup(line).type else None

    def _sent(self, form: PageForm, entries: Sequence[Action]) -> Plan:
        if entries and form.button is not None:
            return (*entries, make_action("click", self.tree.ids[form.button]))
        typed = [each.target for each in entries if each.name == "fill"]
        return (*entries, make_action("press", typed[0], "Enter")) if typed else ()

    def _field(self, line: int) -> FieldDescription:
        following = self.tree.nodes[self.tree.descendants(line).stop :][:1]
        beside = "".join(node.name for node in following if node.role == "StaticText")
        return describe_field(self.tree.nodes[line], self._markup(line), beside)

    def _name(self, line: int) -> str:
        """It is the same when a refusal has drawn the form anew."""
        node, attributes = self.tree.nodes[line], self._markup(line).attributes
        if node.role == "radio":
            return f"radio {attributes.get('name', '')}"
        return (
            f"{node.role} {node.name} {attributes.get('name') or ('' if node.name else self.tree.ids[line])}"
        )


def _texts_to_type(tree: Tree, field: int) -> Iterator[str]:
    """What a question may ask to have typed. A name in bold is a line of its own, after the word "type"."""
    lines = range(max(field - _LINES_OF_A_QUESTION, 1), field + 1)
    texts = [tree.nodes[line].name for line in lines if tree.nodes[line].name]
    asking = [at for at, text in enumerate(texts) if _ASKS_TO_TYPE.search(text) or _REPEATS.search(text)]
    for at in reversed(asking):
        yield from (
            "".join(groups) for groups in _TO_TYPE.findall(texts[at]) if _ASKS_TO_TYPE.search(texts[at])
        )
        is_cut = _ASKS_TO_TYPE.search(texts[at]) and not texts[at].endswith((".", "?"))
        yield from texts[at + 1 : at + 2] if is_cut else ()
    if asking:
        yield from ("".join(groups) for text in texts for groups in _TO_TYPE.findall(text))
        yield from (text for text in reversed(texts[:-1]) if len(text.split()) <= _FEW_FIELDS)

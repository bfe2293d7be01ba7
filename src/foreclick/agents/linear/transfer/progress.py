"""How far an episode has come with its goal: what became of each value, and which words are still open."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from foreclick.agents.linear.goals import Goal, Value
from foreclick.agents.linear.pages import spaced
from foreclick.agents.linear.scene import Scene
from foreclick.agents.linear.texts import spellings
from foreclick.core.cache import LINES, cached
from foreclick.core.text import words
from foreclick.core.tree import FIELD_ROLES, Node
from foreclick.core.types import Observation

_SMALL_WORDS = frozenset(
    words(
        "a an and are as at be by for from i in is it its me my of on or our s that the their this to we with"
    )
)
_ASKING = frozenset({"what", "which", "who", "how", "when", "where", "tell", "count", "list", "give"})
_NEGATING = frozenset({"no", "not", "without", "nothing", "t"})
SEARCHING = re.compile(r"search|find|query|such|cherch|busca", re.IGNORECASE)
_CODE = re.compile(
    r"(?<!\S)\(?(\S*(?:\w[@_]\w|/\w)\S*?)[.,;)]*(?!\S)"
)  # An address, a path or an identifier.
_WHOLE = ("whole", "date", "number")
_SORTS = {
    "date": re.compile(r"\d{4}-\d\d-\d\d|\d\d? [A-Z][a-z]+ \d{4}|[A-Z][a-z]+ \d\d?, \d{4}"),
    "email": re.compile(r"\w@\w"),
    "price": re.compile(r"[€$£]\d"),
    "name title": re.compile(r"^(?:called|named|titled) "),
}
_NEVER = 20


@cached(LINES)
def stems(text: str) -> tuple[str, ...]:
    said = (word for word in words(text[:200]) if word not in _SMALL_WORDS and not word.isdigit())
    return tuple(dict.fromkeys(re.sub(r"(?<=...)(?:ing|ed|es|s|e)$", "", word)[:5] for word in said))


def is_a_search(node: Node) -> bool:
    return node.role == "searchbox" or (node.role in FIELD_ROLES and bool(SEARCHING.search(node.name)))


def is_an_entry(node: Node, text: str) -> bool:
    """Return whether an action with this text, or with none, fills in part of a form."""
    return (bool(text) and not is_a_search(node)) or node.role in ("checkbox", "radio")


def asks(goal: Goal) -> bool:
    """Return whether a goal seems to want an answer or a page, and no change."""
    has_question_mark, _, wants_a_page = _mood_of(goal)
    return has_question_mark or wants_a_page


def _mood_of(goal: Goal) -> list[bool]:
    """Whether it has a question mark, has a word that asks, and begins as one that wants a page."""
    is_question = "?" in re.sub(r'"[^"]*"|: .*', "", goal.text)
    return [
        is_question,
        not _ASKING.isdisjoint(goal.words),
        goal.words[:1] in (("open",), ("show",), ("go",)),
    ]


def with_codes(goal: Goal) -> Goal:
    """Add the values that have no capital, digit or quotation marks, in the goal's order."""
    codes = (e for e in _CODE.findall(goal.text[:2000]) if not any(e in value.text for value in goal.values))
    values = (*goal.values, *(Value(each, "", "", "") for each in codes))
    return replace(goal, values=tuple(sorted(values, key=lambda value: goal.text.find(value.text))))


@dataclass
class ValueUse:
    """One value of the goal. `lead` and `tail` are the goal's words before and after it."""

    text: str
    is_quoted: bool
    lead: tuple[str, ...]
    tail: tuple[str, ...]
    before: str
    searched: int = 0
    entered: int = 0
    clicked: int = 0
    sent: int = 0
    written: bool = False
    titled: bool = False
    writes_on_it: int = 0
    ago: int = _NEVER

    @cached_property
    def sorts(self) -> tuple[str, ...]:
        """The stems by which a field asks for such a value, going by its look or by how it is introduced."""
        said = f"{self.before} {self.text}"
        return stems(" ".join(label for label, pattern in _SORTS.items() if pattern.search(said)))

    @property
    def is_used(self) -> bool:
        return bool(self.entered or self.clicked or self.titled)


@dataclass
class Progress:
    """`done` has the stems of what was acted on, and `writers` the names of the controls that wrote."""

    scene: Scene
    uses: list[ValueUse] = field(default_factory=list)
    done: set[str] = field(default_factory=set)
    writers: list[str] = field(default_factory=list)
    tables: set[str] = field(default_factory=set)
    writes: int = 0
    since_write: int = _NEVER
    unsent: int = 0

    def __post_init__(self) -> None:
        self.uses = list(_value_uses(self.scene.goal))
        past, subject = self.scene.context.past, list[ValueUse]()
        pages = [*(step.observation for step in past), self.scene.context.observation]
        for step, after in zip(past, pages[1:], strict=True):
            for use in self.uses:
                use.ago += use.ago < _NEVER
            self.since_write += self.since_write < _NEVER
            if step.action and (node := step.observation.target_of(step.action)):
                subject = self._note_action(node, step.action.text) or subject
                self.writers += [node.name] * bool(after.changes)
            if after.changes:
                self._note_write(after, subject)
            if after.parsed.page != step.observation.parsed.page:
                self.unsent = 0
                for use in self._named(after.parsed.title):
                    use.titled |= bool(use.clicked or not use.searched or not _is_results(after))

    @cached_property
    def said(self) -> tuple[str, ...]:
        """The stems of the goal's own words."""
        return tuple(dict.fromkeys(stem for word in self.scene.goal.words for stem in stems(word)))

    @cached_property
    def negated(self) -> set[str]:
        every = words(self.scene.goal.text[:2000])
        later = (every[at + 1 : at + 5] for at, word in enumerate(every) if word in _NEGATING)
        return {stem for each in later for stem in stems(" ".join(each))}

    @cached_property
    def mood(self) -> list[bool]:
        return _mood_of(self.scene.goal)

    def fit(self, text: str) -> list[float]:
        """How a text stands to the goal's own words: all of them, and those not yet acted on."""
        own = stems(text)
        shared = [stem for stem in own if stem in self.said]
        first = 1 / (1 + min(map(self.said.index, shared))) if shared else 0
        return [len(shared) / (len(own) or 1), len(shared), sum(e not in self.done for e in shared), first]

    def wording(self, name: str) -> list[float]:
        """Whether the goal says a control's name as it stands, and with a word that few others have."""
        own = stems(name)
        shared = [stem for stem in own if stem in self.said]
        rarest = max((1 / self._names_with[stem] for stem in shared if self._names_with[stem]), default=0)
        leads = bool(own) and own[0] in self.said
        return [
            bool(own) and spaced(name) in spaced(" ".join(self._words)),
            bool(own) and len(shared) == len(own),
            leads,
            leads and own[0] not in self.done,
            rarest,
        ]

    @cached_property
    def _words(self) -> list[str]:
        text = self.scene.goal.text[:2000]
        for use in self.uses:
            text = text.replace(use.text, " ", 1)
        return words(text)

    @cached_property
    def _names_with(self) -> Counter[str]:
        names = {node.name for node in self.scene.tree.nodes if node.role != "StaticText"}
        return Counter(stem for name in names for stem in stems(name))

    @cached_property
    def of_values(self) -> list[list[float]]:
        """The measures of each value."""
        nodes, relations = self.scene.tree.nodes, self.scene.relations
        held = {at for node in nodes if node.value for how, at in relations(node.value) if how != "part"}
        shown = {(node.role, at) for node in nodes[1:] for how, at in relations(node.name) if how != "part"}
        title = [at for how, at in relations(self.scene.tree.title) if how != "part"]
        return [
            [
                *(at, len(self.uses) - at, sum(not e.is_used for e in self.uses[:at])),
                *(use.is_quoted, len(use.text.split()), use.text[:1].isupper(), use.text[-1:] in ".?!"),
                sum(map(str.isdigit, use.text)) / (len(use.text) or 1),
                *(use.searched, use.entered, use.clicked, use.sent, use.written, use.titled),
                *(use.writes_on_it, 0.6**use.ago, at in held, at in title),
                *((role, at) in shown for role in ("link", "heading", "option")),
                any(at == each for _, each in shown),
                not use.lead and at > 0,
            ]
            for at, use in enumerate(self.uses)
        ]

    def measures(self) -> list[float]:
        """Those of the moment, which all of its options share."""
        scene, uses = self.scene, self.uses
        past, seen = scene.context.past, scene.context.observation
        action = past[-1].action if past else None
        node = past[-1].observation.target_of(action) if action else None
        headings = " ".join(each.name for each in scene.tree.nodes if each.role == "heading")
        open_words = sum(stem not in self.done for stem in self.said)
        return [
            *(len(past), len(uses), self.writes, 0.5**self.since_write, self.unsent, bool(seen.error)),
            *self.mood,
            sum(not each.is_used for each in uses),
            sum(not (each.is_used or each.searched) for each in uses),
            sum(not (each.written or each.sent or each.writes_on_it) for each in uses),
            sum(each.written for each in uses),
            max((0.5**each.ago for each in uses if each.searched), default=0),
            max((0.5**each.ago for each in uses if each.clicked), default=0),
            open_words / (len(self.said) or 1),
            *self.fit(scene.tree.title)[:3],
            *self.fit(headings)[1:3],
            len(self._named(scene.tree.title)),
            bool(action and action.text),
            bool(node and is_a_search(node)),
            *(bool(node and node.role == role) for role in ("link", "button", "combobox")),
            *(self.fit(node.name)[:2] if node else (0, 0)),
            bool(past) and past[-1].observation.parsed.page == scene.tree.page,
            any(each.role == "dialog" for each in scene.tree.nodes),
        ]

    def _named(self, text: str) -> list[ValueUse]:
        return [self.uses[at] for how, at in self.scene.relations(text) if how != "part"]

    def _note_action(self, node: Node, text: str) -> list[ValueUse]:
        """Return the values whose record it looked for or opened."""
        self.done.update(stems(node.name), stems(text) if node.role == "combobox" else ())
        is_entry = is_an_entry(node, text)
        self.unsent += is_entry
        related = self.scene.relations(text or node.name)
        named = [self.uses[at] for how, at in related if how == "is"] or self._named(text or node.name)
        named = named or [e for e in self.uses if text and text in dict(spellings(e.text))]
        for use in named:
            use.ago = 0
            use.entered += is_entry
            use.searched += bool(text) and not is_entry
            use.clicked += not (text or is_entry)
        return [] if is_entry else named

    def _note_write(self, after: Observation, subject: list[ValueUse]) -> None:
        self.writes, self.since_write, self.unsent = self.writes + 1, 0, 0
        self.tables.update(change.table for change in after.changes or ())
        rows = ((change.after or {}, change.before or {}) for change in after.changes or ())
        cells = " ".join(spaced(str(v)) for new, old in rows for key, v in new.items() if v != old.get(key))
        for use in self.uses:
            use.sent = use.entered
            use.written |= any(
                spaced(e) in cells for e, form in spellings(use.text) if form in _WHOLE and spaced(e)
            )
            use.writes_on_it += any(use is each for each in subject)


def _is_results(seen: Observation) -> bool:
    return "?" in seen.parsed.address


def _value_uses(goal: Goal) -> Iterator[ValueUse]:
    spans, end = [], 0
    for value in goal.values:
        start = max(goal.text.find(value.text, end), end)
        spans.append((start, end := start + len(value.text)))
    ends, starts = [0, *(end for _, end in spans)], [*(start for start, _ in spans[1:]), len(goal.text)]
    for at, (start, end) in enumerate(spans):
        lead, tail = goal.text[ends[at] : start], re.split(r"[.,?]| and ", goal.text[end : starts[at]])[0]
        near = " ".join(words(lead)[-5:])
        before = "".join(words(lead)[-1:])
        yield ValueUse(goal.values[at].text, lead[-1:] in ('"', "“"), stems(near), stems(tail)[:2], before)

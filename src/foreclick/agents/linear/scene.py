"""How the page and the past stand to the goal's values, in terms that hold for other values."""

from collections import Counter
from functools import cached_property

from foreclick.agents.linear.goals import Goal
from foreclick.agents.linear.pages import Layout, layout_of, outline, spaced
from foreclick.core.types import Context, Step

_MENTION_REACH = 25


class Scene:
    def __init__(self, goal: Goal, context: Context) -> None:
        self.goal, self.context = goal, context
        self.tree = context.observation.parsed
        self.layout = layout_of(self.tree)
        self._values = [spaced(value.text) for value in goal.values]
        self._said = spaced(goal.text)
        self._relations: dict[str, list[tuple[str, int]]] = {}
        uses = [self._used_by(step) for step in context.past]
        self.uses = Counter(at for used in uses for at in used)
        self._latest = next((used for used in reversed(uses) if used), [])
        self.trail = [self._signature(step) for step in context.past]

    def standing(self, at: int) -> str:
        """Where a value is in the course of the task."""
        if self.uses[at]:
            return "latest" if at in self._latest else "used"
        return "next" if all(self.uses[each] for each in range(at)) else "later"

    def relations(self, text: str) -> list[tuple[str, int]]:
        """Which values a text is, has or is a part of."""
        if (found := self._relations.get(text)) is None:
            said = spaced(text)
            found = self._relations[text] = [
                ("is" if said == value else "has" if value in said else "part", at)
                for at, value in enumerate(self._values)
                if said and value and (value in said or said in value)
            ]
        return found

    def about(self, text: str) -> list[str]:
        """Those relations as traits."""
        return [
            f"{relation} {detail}"
            for relation, at in self.relations(text)[:3]
            for detail in ("", self.standing(at), *self.names_of(at))
        ]

    def names_of(self, at: int) -> tuple[str, str]:
        value = self.goal.values[at]
        return f"#{value.place}", f"after {value.before}"

    def blanked(self, text: str) -> str:
        """Its outline, with a mark in place of each value."""
        said = spaced(text)
        for relation, at in self.relations(text):
            said = " VALUE " if relation == "part" else said.replace(self._values[at], " VALUE ")
        return outline(said)

    def overlap(self, text: str) -> str:
        """How much of a text the goal says."""
        if not (said := spaced(text)):
            return "blank"
        if said in self._said:
            return "all"
        each = said.split()
        return str(3 * sum(f" {word[:5]}" in self._said for word in each) // len(each))

    @cached_property
    def mentions(self) -> list[tuple[int, int] | None]:
        """For each line, the last value named before it and on which line, if that is near."""
        found: list[tuple[int, int] | None] = []
        last = None
        for line, node in enumerate(self.tree.nodes):
            found.append(last if last and line - last[1] < _MENTION_REACH else None)
            if line and node.role != "option" and (at := self._named(node.name)) is not None:
                last = at, line
        return found

    @cached_property
    def in_records(self) -> dict[int, set[int]]:
        """The values that each row or item names."""
        found: dict[int, set[int]] = {}
        for node, record in zip(self.tree.nodes, self.layout.records, strict=True):
            if record and node.role != "option" and (at := self._named(node.name)) is not None:
                found.setdefault(record, set()).add(at)
        return found

    @cached_property
    def subjects(self) -> dict[int, list[Layout]]:
        """The pages so far whose title names each value."""
        found: dict[int, list[Layout]] = {}
        for seen in (*(step.observation for step in self.context.past), self.context.observation):
            if (at := self._named(seen.parsed.title)) is not None:
                found.setdefault(at, []).append(layout_of(seen.parsed))
        return found

    @cached_property
    def situation(self) -> list[str]:
        """Each is crossed with every trait of every option. Those that start with "kind" need the wording."""
        page, (before_last, last) = self.layout.kind, ["", "", *self.trail][-2:]
        count = len(self.goal.values)
        used = "".join(str(min(self.uses[at], 1)) for at in range(count))
        left = f"left {min(used.count('0'), 3)}"
        title = " ".join(self.standing(at) for _, at in self.relations(self.tree.title))
        shown = f"{page} {self._where_latest_shows()}"
        general = [
            "",
            f"page {page}",
            f"last {last}",
            f"lasts {before_last} {last}",
            f"page last {page} {last}",
            f"page left {page} {left} {title}",
            f"last left {last} {left}",
            f"shown {shown}",
            *(f"word {word}" for word in self.goal.words[:24]),
            *(f"value {word}" for word in self._small_words()),
        ]
        if (kind := self.goal.kind) is None:
            return general
        with_last = f"{last} {self.trail.count(last)}", f"{last} {before_last}", f"{page} {last}"
        with_used = f"{page} {used}", f"{last} {used}"
        particular = "", page, last, *with_last, *with_used, shown
        return [*general, *(f"kind {kind} {at} {each}" for at, each in enumerate(particular))]

    def _small_words(self) -> list[str]:
        """Values such as "cheapest" choose among ways to do a task."""
        small = (value.text for value in self.goal.values if value.text.islower() and len(value.text) < 30)
        return list(dict.fromkeys(word for text in small for word in text.split()))[:6]

    def _where_latest_shows(self) -> str:
        roles = {
            f"{node.role} {relation}"
            for node in self.tree.nodes
            if node.role in ("link", "heading")
            for relation, at in self.relations(node.name)
            if at in self._latest and relation != "part"
        }
        return " ".join(sorted(roles))

    def _named(self, text: str) -> int | None:
        """The longest value that the text holds whole."""
        whole = (at for relation, at in self.relations(text) if relation != "part")
        return max(whole, key=lambda at: len(self._values[at]), default=None)

    def _used_by(self, step: Step) -> list[int]:
        if step.action is None:
            return []
        target = step.observation.target_of(step.action)
        found = self.relations(step.action.text or (target.name if target else ""))
        exact = [at for relation, at in found if relation == "is"]
        return exact or [at for relation, at in found if relation == "has" or step.action.text]

    def _signature(self, step: Step) -> str:
        if step.action is None:
            return ""
        tree = step.observation.parsed
        if (line := tree.find(step.action.target)) is None:
            return step.action.name
        node = tree.nodes[line]
        return f"{step.action.name} {node.role} {self.blanked(node.name) or layout_of(tree).labels[line]}"

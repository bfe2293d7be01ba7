"""Seeing a write through in a fork: its form, its refusals, and the question that it asks."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice

from foreclick.core.actions import Action
from foreclick.core.grammar import make_action
from foreclick.core.refusals import refusals_between
from foreclick.core.text import digest
from foreclick.core.tree import Node, Tree
from foreclick.core.types import Observation
from foreclick.exploration.choices import open_list
from foreclick.exploration.forms import FormFiller, PageForm
from foreclick.exploration.kinds import route_of
from foreclick.exploration.moves import PageMoves, Plan
from foreclick.exploration.values import FieldDescription, values_for
from foreclick.exploration.walker import BranchRecorder
from foreclick.exploration.writes import DIALOGS, WriteSearch, intent_of, lines_in_reach
from foreclick.safety.sessions import looks_signed_out
from foreclick.safety.words import is_removing, plain, sense_of, warns_of_no_way_back

_MOST_ROUNDS, _MOST_RETRIES, _MOST_CANDIDATES, _SENT_EMPTY_ONE_IN = 4, 3, 6, 3
_MOST_CHOICES = 40
_A_FILE = re.compile(
    r"\.(?:zip|gz|tgz|bz2|7z|pdf|csv|xlsx?|docx?|ics|rss|atom|xml|opml|json|sql|epub|mp[34])$"
)
_GIVES_A_FILE = re.compile(r"(?:download|export|print)\b|(?:rss|atom|ical)\b")
# These change the app's own code, end its process or call on another host, which no fork can undo.
_LEAVES_THE_COPY = re.compile(
    r"\b(?:(?:un|re)?install|upgrade|restart|reboot|shut ?down|check for (?:\w+ )?updates?|update now"
    r"|(?:send )?test (?:connection|e?mail|webhook|delivery|notification))\b"
)
_SAVES = re.compile(r"(?:save|apply|deploy|publish|commit)(?: (?:all|changes))?")
_ASKS = re.compile(r"\?|\bsure\b|confirm", re.IGNORECASE)


def plans_to_write(moves: PageMoves, marker: str, unseen: Collection[str]) -> list[Plan]:
    """List what can be tried where writes are undone: each form that writes, and the usual plans."""
    tree, reach = moves.tree, lines_in_reach(moves.tree)
    forms = FormFiller(moves).forms()
    filled = [plan for form in forms for plan in _ways_to_send(moves, marker, form) if plan]
    covered = {tree.ids[line] for form in forms for line in form.fields}
    # A form's own plan knows which of its fields may be typed into.
    usual = (e for e in moves.plans() if e[0].target not in covered or (len(e) == 1 and e[0].name != "fill"))
    lines = {element: line for line, element in enumerate(tree.ids)}
    plans = []
    for plan in dict.fromkeys((*filled, *usual)):
        if (line := lines[plan[-1].target]) not in reach or not _is_worth_using(moves, line):
            continue
        if plan[0].target not in unseen:
            plans.append(plan)
        elif len(plan) == 1 and intent_of(tree.nodes[line]) not in ("", "shows"):
            # A row's commands and a menu's items come into sight under the pointer.
            holders = (e for at in tree.ancestors(line) if (e := tree.ids[at]) and e not in unseen)
            plans += [(make_action("hover", holder), *plan) for holder in islice(holders, 1)]
    return plans


def _ways_to_send(moves: PageMoves, marker: str, form: PageForm) -> Iterator[Plan]:
    """With each of its buttons, and with each of its choices. Such a plan begins with its choice."""
    filler = FormFiller(moves)
    names = {moves.tree.nodes[line].name: line for line in reversed(form.buttons)}
    for button in dict.fromkeys((form.button, *sorted(names.values()))):
        yield FormFiller(moves, marker).plan(form._replace(button=button))
    for field, choice in islice(filler.choices(form), _MOST_CHOICES):
        if rest := FormFiller(moves, marker).plan(filler.sent_after(form, field), field):
            yield (choice, *rest)


def marker_for(seed: int, steps: int) -> str:
    """A made-up word that no earlier step of a path has typed."""
    number = digest(seed, steps)
    return "".join(
        "bdklmrstvz"[int(number[at], 16) % 10] + "aeio"[int(number[at + 4], 16) % 4] for at in range(4)
    )


class WriteAttempt:
    """Takes a plan, and goes on for as long as the site asks for more before it writes."""

    def __init__(
        self,
        branch: BranchRecorder,
        moves_on: Callable[[BranchRecorder], PageMoves],
        search: WriteSearch,
        marker: str,
    ) -> None:
        self._branch, self._moves_on, self._search, self._marker = branch, moves_on, search, marker
        self._tried: dict[str, list[str]] = {}
        self._sent: set[object] = set()

    async def run(self, plan: Plan) -> None:
        if not await self._branch.can_take(plan[0]):
            return
        for _ in range(_MOST_ROUNDS):
            before, form = self._branch.seen, self._form_sent_by(plan)
            if form:  # Planned again, so that its values are remembered.
                self._sent.add(self._kind_of(form))
                plan = self._planned_again(plan, form)
            if not (await self._send(plan, form) if form else await self._take(plan)):
                return
            if not form and (rest := self._rest_of_form()):
                before, (plan, form) = self._branch.seen, rest
                if not await self._send(plan, form):
                    return
            # A dialog that is closed may be in the tree too, so only a try shows which one has opened.
            following = islice(self._next_plans(before, plan, is_form=form is not None), _MOST_CANDIDATES)
            for plan in following:
                if await self._branch.can_take(plan[0]):
                    break
            else:
                return

    @property
    def _tree(self) -> Tree:
        return self._branch.seen.parsed

    def _filler(self, *, is_retry: bool = False) -> FormFiller:
        marker = marker_for(0, len(self._branch.path)) if is_retry else self._marker
        return FormFiller(self._moves_on(self._branch), marker, self._tried)

    def _kind_of(self, form: PageForm) -> object:
        """A dialog that asks for more may have a button of the same name as the one that opened it."""
        first, button = (self._tree.nodes[line] for line in (form.fields[0], form.button or form.fields[0]))
        return first.role, first.name, button.name

    def _form_sent_by(self, plan: Plan) -> PageForm | None:
        self._tried = {}
        first = self._tree.find(plan[0].target)
        last, forms = self._tree.find(plan[-1].target), self._filler().forms() if len(plan) > 1 else []
        form = max((e for e in forms if first in e.fields), key=lambda e: last in e.buttons, default=None)
        return form._replace(button=last) if form and last in form.buttons else form

    def _planned_again(self, plan: Plan, form: PageForm) -> Plan:
        field = next((line for line, choice in self._filler().choices(form) if choice == plan[0]), None)
        if field is None:
            return self._filler().plan(form) or plan
        return (plan[0], *self._filler().plan(form, field))

    def _rest_of_form(self) -> tuple[Plan, PageForm] | None:
        """After an option of a list that a script draws, what sends that list's form."""
        before, taken = self._branch.before.parsed, self._branch.path[-2].action
        used = self._branch.before.target_of(taken) if taken else None
        if not used or used.role != "option" or (opened := open_list(before)) is None:
            return None
        filler, field = self._filler(), self._tree.find(before.ids[opened])
        form = next((each for each in filler.forms() if field in each.fields), None)
        if not form or field is None or self._branch.seen.changes:
            return None
        form = filler.sent_after(form, field)
        rest = filler.plan(form, field)
        return (
            (rest, form) if rest and _is_worth_using(self._moves_on(self._branch), form.button or 0) else None
        )

    async def _send(self, plan: Plan, form: PageForm) -> bool:
        """Send a form until it is accepted. Some are first sent empty, to record what the site says."""
        blank = self._tree
        if self._is_first_sent_empty(plan, form) and await self._take(plan[-1:]) and not self._is_at(plan):
            if self._branch.seen.changes or not (again := self._same_form(blank, form)):
                return True
            self._tried.clear()
            plan = self._filler().plan(again)
        for retries in range(_MOST_RETRIES + 1):
            is_sent = await self._take(plan)
            refusals = refusals_between(blank, self._tree)
            if self._branch.seen.changes or (is_sent and not refusals):
                return True
            # A button that stays disabled says nothing of what it waits for.
            again = self._same_form(blank, form) if retries < (_MOST_RETRIES if refusals else 1) else None
            if not again or not (plan := self._filler(is_retry=True).amended(again, refusals)):
                break
        return False

    def _is_first_sent_empty(self, plan: Plan, form: PageForm) -> bool:
        is_drawn = int(digest(self._marker, self._tree.page, form.button), 16) % _SENT_EMPTY_ONE_IN == 0
        is_drawn = is_drawn and plan[0].name == "fill"  # Planning again would lose a choice.
        return is_drawn and self._branch.room > len(plan) + 1 and self._filler().has_required(form)

    def _is_at(self, plan: Plan) -> bool:
        return all(self._tree.find(action.target) is not None for action in plan)

    def _same_form(self, earlier: Tree, form: PageForm) -> PageForm | None:
        def names(tree: Tree, fields: Sequence[int]) -> set[tuple[str, str]]:
            return {(tree.nodes[line].role, tree.nodes[line].name) for line in fields}

        wanted = names(earlier, form.fields)
        alike = {each: len(wanted & names(self._tree, each.fields)) for each in self._filler().forms()}
        return max(filter(alike.get, alike), key=alike.__getitem__, default=None)

    async def _take(self, plan: Plan) -> bool:
        """Take those of its actions that can work. Return whether the last was among them."""
        if not 0 < len(plan) <= self._branch.room:
            return False
        *entries, last = plan
        for at, action in enumerate(entries):
            if await self._try(action) and self._branch.room > len(entries) - at:
                await self._choose_option(action)
        if await self._try(last):
            await self._choose_option(last)
            return not self._branch.seen.error
        # Suggestions or a calendar may lie over the button until their field is left.
        typed = [each.target for each in entries if each.name == "fill"]
        button = self._branch.seen.target_of(last)
        if not (typed and button and "disabled" not in button.states and self._branch.room > 1):
            return False
        return await self._try(make_action("press", typed[-1], "Tab")) and await self._try(last)

    async def _try(self, action: Action) -> bool:
        if can_work := self._branch.room > 0 and await self._branch.can_take(action):
            await self._branch.take(action)
        return can_work

    async def _choose_option(self, action: Action) -> None:
        before = self._branch.before
        if action.name != "click" or not (opened := before.target_of(action)) or opened.role != "combobox":
            return
        tree, known = self._tree, set(before.parsed.ids)
        options = (
            element
            for element, node in zip(tree.ids, tree.nodes, strict=True)
            if element not in known and node.role == "option" and not node.states and node.name[:1].isalnum()
        )
        if option := next(options, None):
            await self._try(make_action("click", option))

    def _next_plans(self, before: Observation, plan: Plan, *, is_form: bool) -> Iterator[Plan]:
        """What the page may now ask for, if the plan has only begun a write. The likeliest comes first."""
        seen, used = self._branch.path[-1].observation, before.target_of(plan[-1]) or Node("")
        intent, dialog = "acts" if is_form else intent_of(used), self._new_dialog(before.parsed)
        # A form's page may lock its record, or make a draft.
        has_written = seen.changes and (intent != "opens" or seen.changes.deleted)
        has_signed_out = looks_signed_out(self._tree) and not looks_signed_out(before.parsed)
        # A form that leads back to an earlier page is done, even if it had nothing to change.
        earlier = {route_of(step.observation.parsed.address) for step in self._branch.path[:-1]}
        is_elsewhere = self._tree.address != before.parsed.address
        is_back = is_form and is_elsewhere and route_of(self._tree.address) in earlier
        if has_written or has_signed_out or is_back:
            return
        if prompts := [each.text for each in seen.dialogs if each.type == "prompt"]:
            yield from [self._answer(prompts[-1])] if plan[-1].target and self._is_at(plan) else ()
            return
        if intent in ("", "shows") and not dialog:
            return
        tree, moves, known = self._tree, self._moves_on(self._branch), set(before.parsed.nodes)
        unknown = {line for line in lines_in_reach(tree) if tree.nodes[line] not in known}
        new = set(dialog) or unknown
        asks = any(_ASKS.search(tree.nodes[e].name) or warns_of_no_way_back(tree.nodes[e].name) for e in new)
        is_question, used_line = bool(dialog) or asks, tree.find(plan[-1].target)
        dialogs = (tree.descendants(line) for line, node in enumerate(tree.nodes) if node.role in DIALOGS)
        lines = new.union(*(each for each in dialogs if used_line is None or used_line not in each))
        # Where the data cannot be read, a form that was sent may have been the last.
        only_confirms = intent == "removes" or (is_form and seen.changes is None)
        filler = FormFiller(moves, self._marker)
        # A new page's dialog may be closed, with the form beside it.
        forms = [form for form in filler.forms() if (lines | unknown).intersection(form.fields)]
        for form in sorted(forms, key=lambda e: (new.isdisjoint(e.fields), not e.button, -len(e.fields[:3]))):
            filled = FormFiller(moves, self._marker).plan(form)
            if filled and _is_worth_using(moves, form.button or form.fields[0]):
                confirms = filler.confirms(form) and intent in ("removes", "acts")
                is_new = self._search.is_new(tree, filled[-1]) and self._kind_of(form) not in self._sent
                if confirms or (is_new and not only_confirms):
                    yield filled
        if intent in ("removes", "acts"):
            yield from self._agreements(moves, lines if is_question else lines - new, used, is_question)
        is_command = used.role in ("button", "link", "menuitem") and not (is_form or _saves(used))
        if is_command and not is_question and seen.changes is not None:
            yield from self._savings(moves)

    def _savings(self, moves: PageMoves) -> Iterator[Plan]:
        """An editor keeps what was done in it until its own "Save" or "Deploy" is pressed."""
        tree, earlier = self._tree, set(self._branch.before.parsed.ids)
        for line in moves.lines():
            is_standing = tree.ids[line] in earlier and not moves.markup_at(line).form
            if is_standing and _saves(tree.nodes[line]) and moves.may_touch(line):
                yield (make_action("click", tree.ids[line]),)

    def _new_dialog(self, before: Tree) -> range:
        known, tree = set(before.ids), self._tree
        dialogs = (e for e, node in enumerate(tree.nodes) if node.role in DIALOGS and tree.ids[e])
        fresh = (
            tree.descendants(e) for e in dialogs if any(tree.ids[i] not in known for i in tree.descendants(e))
        )
        return next(reversed(list(fresh)), range(0))

    def _agreements(self, moves: PageMoves, lines: set[int], used: Node, is_question: bool) -> list[Plan]:
        """The controls that say yes. On a page of its own one may have the name of the one that asked."""
        tree, earlier = self._tree, set(self._branch.before.parsed.ids)

        def rank(line: int) -> tuple[bool, ...]:
            node = tree.nodes[line]
            return tree.ids[line] not in earlier, line in lines, node.role == "button"

        def agrees(line: int) -> bool:
            node = tree.nodes[line]
            is_on_new_page = is_question and node.role == "button" and tree.ids[line] not in earlier
            if node.role not in ("button", "link") or not (line in lines or is_on_new_page):
                return False
            repeats = plain(node.name).split()[:1] == plain(used.name).split()[:1] != []
            asks = node.role == "button" and bool(_ASKS.search(node.name))  # It is pressed a second time.
            return repeats or asks or is_removing(node.name) or sense_of(node.name) == "agrees"

        found = [e for e in moves.lines() if agrees(e) and _is_worth_using(moves, e) and moves.may_touch(e)]
        return [(make_action("click", tree.ids[line]),) for line in sorted(found, key=rank)[::-1]]

    def _answer(self, question: str) -> Plan:
        quoted = re.findall(r"""\b(?:type|enter) ["“']([^"”']+)["”']""", question, re.IGNORECASE)
        values = values_for(FieldDescription(label=question), marker=self._marker)
        return (make_action("accept_dialog", [*quoted, *values][0]),)


def _saves(node: Node) -> bool:
    return node.role in ("button", "link") and bool(_SAVES.fullmatch(plain(node.name)))


def _is_worth_using(moves: PageMoves, line: int) -> bool:
    """Not if it only fetches a file, or does what a copy of the site's data cannot contain."""
    node, markup = moves.tree.nodes[line], moves.markup_at(line)
    name = plain(node.name)
    is_file = "download" in markup.attributes or _A_FILE.search(node.url.partition("?")[0].lower())
    is_sent_away = markup.submits and "//" in markup.submits_to and not moves.allows(markup.submits_to)
    return not (is_file or is_sent_away or _GIVES_A_FILE.match(name) or _LEAVES_THE_COPY.search(name))

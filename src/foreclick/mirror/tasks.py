"""A mirror's tasks: drafting them from the capture, and writing the accepted ones to its task file.

Rows of that file that the user has added, edited or deleted stay so.
"""

import json
import logging
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from random import Random
from time import monotonic

from foreclick.core.checks import Check, Database, Exact, NoSideEffects, PageContent, Rows, Url
from foreclick.core.errors import ForeclickError
from foreclick.core.files import atomic_path
from foreclick.core.grammar import make_action, parse_action
from foreclick.core.progress import progress
from foreclick.core.selection import in_turns
from foreclick.core.tasks import Task
from foreclick.core.text import digest
from foreclick.core.tree import Tree
from foreclick.datasets.export import export_parquet
from foreclick.mirror.capture.forms import is_destructive
from foreclick.mirror.capture.survey import words_in
from foreclick.mirror.evidence import Capture, ListCapture, PageCapture, Probe, TaskRow
from foreclick.mirror.markers import MARKER
from foreclick.mirror.page_capture import LeanBrowser
from foreclick.sites.mirror.addresses import path_of, shape_of, with_values
from foreclick.sites.mirror.documents import Element, anchors_in, select, text_of, tree_of
from foreclick.sites.mirror.folder import PLACE
from foreclick.sites.mirror.rules import MirrorRules
from foreclick.sites.mirror.writes import path_values
from foreclick.store import StoreFolder
from foreclick.taskgen.acceptance import Acceptance, Draft
from foreclick.taskgen.scripts import Instruction, TaskScript, follow_link, submit_form, take_action

log = logging.getLogger(__name__)

FILE, STORE, EXPORT = "tasks.jsonl", "store", "export"
_POLICY = "scripted"
_TRAITS = ("quiet", "spare", "second", "winter", "borrowed", "narrow", "yellow", "weekly")
_THINGS = ("ladder", "window", "parcel", "ticket", "corner", "recipe", "bicycle", "meeting")
_DEPTH, _OF_A_KIND = 4, 24
_CELLS = ("cell", "rowheader", "gridcell", "LayoutTableCell")
_FIELDS = {"id", "goal", "checks", "template", "skill"}


@dataclass(frozen=True)
class TaskCounts:
    """How many tasks were made for a mirror.

    Attributes:
        generated, accepted: The drafts that were tried, and those that were kept.
        trajectories, exported_rows: The stored runs of their scripts, failed ones too, and their steps.
    """

    generated: int = 0
    accepted: int = 0
    trajectories: int = 0
    exported_rows: int = 0


async def accept_tasks(
    folder: Path, capture: Capture, drafts: Iterable[Draft], wanted: int, candidate: str, deadline: float
) -> TaskCounts:
    """Test drafts until `wanted` pass or time is up, and write those. No run on a `candidate` is repeated."""
    accepted, generated = list[Task](), 0
    with StoreFolder(folder / STORE, create=True) as store:
        rewards = {each.name: each.reward for each in store.headings().values()}
        _adopt_rows(folder / FILE, capture, (each.task for each in store.episode_headings()))
        async with LeanBrowser() as browser:
            acceptance = Acceptance(browser, store, _POLICY)
            for draft in progress(islice(drafts, 2 * wanted), "Trying tasks", wanted):
                if len(accepted) == wanted:
                    break
                name = f"{draft.task.id}/{digest(candidate, draft.task.goal)[:8]}"
                if name not in rewards and monotonic() > deadline:
                    log.info("There was time for %s tasks. The same command makes the others.", len(accepted))
                    break
                generated += 1
                if rewards[name] if name in rewards else await acceptance.test(draft, name):
                    accepted.append(draft.task)
        stored = len(store.headings())
    _write_rows(folder / FILE, capture, accepted)
    exported = export_parquet(folder / STORE, folder / EXPORT).steps if stored else 0
    return TaskCounts(generated, len(accepted), stored, exported)


class CaptureDrafts:
    """Drafts tasks with exact checks from the pages, searches and forms that were captured."""

    def __init__(self, folder: Path, home: str, capture: Capture, rules: MirrorRules) -> None:
        self._folder, self._capture, self._rules, self._chance = folder, capture, rules, Random(0)
        self._routes: dict[str, tuple[str, ...]] = {}
        self._titles: dict[str, str] = {}
        self._facts: dict[str, list[tuple[str, str]]] = {}
        self._numbers = Counter[str]()
        self._find_routes(home)

    def __iter__(self) -> Iterator[Draft]:
        """The kinds take turns, so that any number of them is a mix."""
        kinds = (self._writes(), self._lookups(), self._searches(), self._visits(), self._in_place())
        return filter(None, chain.from_iterable(zip_longest(*kinds)))

    def _draft(self, kind: str, goal: str, check: Check, script: TaskScript) -> Draft:
        name, skill = f"{kind}.{self._numbers[kind]}", kind.partition(".")[0]
        self._numbers[kind] += 1
        start, checks = (str(self._folder.resolve()),), (check, NoSideEffects())
        return Draft(Task(id=name, goal=goal, start=start, checks=checks, template=kind, skill=skill), script)

    def _script(self, page: str, *there: Instruction) -> TaskScript:
        return TaskScript([*map(follow_link, self._routes[page]), *there])

    def _find_routes(self, home: str) -> None:
        waiting, seen = deque([(home, tuple[str, ...]())]), {home}
        pages = set(self._capture.addresses("page"))
        while waiting:
            address, route = waiting.popleft()
            if not (reply := self._capture.reply(address)):
                continue
            if (to := reply.leads_to) and to not in self._routes and len(route) < _DEPTH:
                waiting += [(to, route)] * (to not in seen)
                seen.add(to)
            elif reply.is_page:
                root = tree_of(reply)
                self._routes[address] = route
                self._titles[address], self._facts[address] = _title(root), _facts(root)
                links = [to for to, _ in anchors_in(root, address) if to in pages and to not in seen]
                waiting += ((to, (*route, to)) for to in dict.fromkeys(links) if len(route) < _DEPTH)
                seen.update(links)

    def _named(self) -> list[str]:
        """Pages that their title singles out, a few of each kind."""
        plain = [each for each in self._routes if "?" not in each]
        uses = Counter(self._titles[each] for each in plain)
        named = [each for each in plain if self._titles[each] and uses[self._titles[each]] == 1]
        self._chance.shuffle(named)
        return in_turns(named, shape_of, _OF_A_KIND)

    def _visits(self) -> Iterator[Draft]:
        for address in self._named():
            if self._routes[address]:
                goal, check = f'Open the page "{self._titles[address]}".', Url(any_of=(PLACE + address,))
                yield self._draft("visit", goal, check, self._script(address))

    def _lookups(self) -> Iterator[Draft]:
        for address in (each for each in self._named() if self._facts[each]):
            label, value = self._chance.choice(self._facts[address])
            goal = f'What does the page "{self._titles[address]}" give for "{label}"? Answer with that alone.'
            script = TaskScript(self._script(address).instructions, partial(_cell_after, label))
            yield self._draft("lookup", goal, Exact(value=value), script)

    def _searches(self) -> Iterator[Draft]:
        words = sorted(set(words_in(list(self._titles.values()))))
        listings = {each.name: each for each in self._rules.listings}
        for queried in self._capture.notes(ListCapture):
            page, listing = queried.offered_on, listings.get(queried.key)
            if listing and queried.search in listing.filters and page in self._routes:
                for word in self._chance.sample(words, min(len(words), 4)):
                    wanted = Url(any_of=(PLACE + with_values(path_of(queried.key), {queried.search: word}),))
                    script = self._script(page, submit_form(path_of(queried.asking), {queried.search: word}))
                    yield self._draft("search", f'{self._on(page)}Search for "{word}".', wanted, script)

    def _writes(self) -> Iterator[Draft]:
        probes = {each.key: each for each in self._capture.notes(Probe)}
        keys = ((e, key) for turn in (0, 1) for e in self._rules.writes for key in e.evidence[turn:][:1])
        uses = [(rule, probes[key]) for rule, key in keys if key in probes]
        for rule, probe in uses:
            form = probe.form
            if form.page not in self._routes or not form.label or is_destructive(form):
                continue
            fields = {name: self._reworded(value) for name, value in probe.typed.items()}
            labels = {each.name: each.options.get(fields.get(each.name, ""), "") for each in form.fields}
            shown = {name: labels.get(name) or value for name, value in fields.items()}
            said = ", ".join(f'{_spelled(name)} "{value}"' for name, value in shown.items())
            where = fields | {k: v for k, v in path_values(form.action).items() if k in rule.columns}
            goal = f'{self._on(form.page)}Use "{form.label}"{f" with {said}" if said else ""}.'
            script = self._script(form.page, submit_form(path_of(form.action), shown, form.label))
            check = Database(rows=Rows(table=rule.name, where=where))
            yield self._draft(f"write.{rule.name}", goal, check, script)

    def _in_place(self) -> Iterator[Draft]:
        """What a script shows of a text that was typed and entered."""
        for view in self._capture.notes(PageCapture):
            actions = [parse_action(each.action) for each in view.moves]
            is_entered = [each.name for each in actions] == ["fill", "press"]
            if is_entered and actions[0].text in view.text and view.address in self._routes:
                for _ in range(4):
                    text, (typing, entering) = self._reworded("Zqbababa zqbababa"), view.moves
                    typing = typing.model_copy(update={"action": str(make_action("fill", "0", text))})
                    goal = f'{self._on(view.address)}Enter "{text}" in the field "{typing.element.name}".'
                    moves = (take_action(each.action_in) for each in (typing, entering))
                    script = self._script(view.address, *moves)
                    yield self._draft("enter", goal, PageContent(shows=(text,)), script)

    def _on(self, page: str) -> str:
        return f'Go to the page "{self._titles[page]}" ({path_of(page)}). ' if self._routes[page] else ""

    def _reworded(self, value: str) -> str:
        words = iter((self._chance.choice(_TRAITS), self._chance.choice(_THINGS)))
        plain = MARKER.sub(lambda _: next(words, "more"), value)
        return plain.capitalize() if value[:1].isupper() else plain


def _title(root: Element) -> str:
    headings = select(root, "//h1")
    title = "".join(map(text_of, select(root, "//title")[:1]))
    heading = text_of(headings[-1]) if headings else ""
    return (heading if heading and heading in title else re.split(r" [|·–—-] ", title)[0])[:100]  # noqa: RUF001


def _facts(root: Element) -> list[tuple[str, str]]:
    rows = (
        list(map(text_of, select(row, "th|td")))
        for row in select(root, "//tr[td][not(.//input|.//select|.//tr)]")
    )
    pairs = [cells for cells in rows if len(cells) == 2 and all(0 < len(each) < 40 for each in cells)]
    uses = Counter(label for label, _ in pairs)
    return [(label, value) for label, value in pairs if uses[label] == 1 and any(map(str.isalpha, label))]


def _cell_after(label: str, tree: Tree) -> str | None:
    cells = [each.name for each in tree.nodes if each.role in _CELLS]
    return cells[cells.index(label) + 1] if label in cells[:-1] else None


def _spelled(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name))


def _adopt_rows(file: Path, capture: Capture, tried: Iterable[Task]) -> None:
    """Where no rows were ever noted, those that are just as the `tried` tasks are `mirror`'s own."""
    if not capture.notes(TaskRow):
        for line in set(_lines_in(file)) & set(map(_row_of, tried)):
            capture.note(TaskRow(key=digest(line)))


def _write_rows(file: Path, capture: Capture, tasks: Sequence[Task]) -> None:
    """Put `tasks` in the place of the unedited rows that were written before."""
    lines, written = _lines_in(file), {each.key for each in capture.notes(TaskRow)}
    theirs = [each for each in lines if digest(each) not in written]
    taken, present = set(map(_id_in, theirs)), set(map(digest, lines))
    dropped = written - present if lines else set()
    rows = [row for e in tasks if e.id not in taken and digest(row := _row_of(e)) not in dropped]
    for row in rows:
        capture.note(TaskRow(key=digest(row)))
    with atomic_path(file.resolve()) as scratch:
        scratch.write_bytes(
            "".join(f"{each}\n" for each in (*rows, *theirs)).encode(errors="surrogateescape")
        )
    for key in written - dropped - set(map(digest, rows)):
        capture.forget(TaskRow, key)


def _row_of(task: Task) -> str:
    return json.dumps({**task.model_dump(mode="json", include=_FIELDS), "start": "."})


def _lines_in(file: Path) -> list[str]:
    content = file.read_bytes() if file.exists() else b""
    if b"\0" in content:
        raise ForeclickError(f"{file} is not UTF-8 text, so no row can be added to it. Save it as UTF-8.")
    lines = (each.decode("utf-8-sig", "surrogateescape") for each in content.splitlines())
    return [each for each in lines if each.strip()]


def _id_in(line: str) -> str | None:
    try:
        return str(json.loads(line)["id"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None

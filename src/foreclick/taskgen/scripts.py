"""Scripts that solve a drafted task, and the solver that plays them. Neither ever sees the task's checks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

from foreclick.browser.page import markup_of
from foreclick.core.actions import Action
from foreclick.core.grammar import make_action
from foreclick.core.tree import Tree
from foreclick.core.types import Context
from foreclick.environment.episode import Episode
from foreclick.safety.actions import Markup
from foreclick.sites.mirror.addresses import address_of, path_of

# It yields actions, each of which is taken before it goes on, or None if the page lacks what it needs.
Instruction = Callable[[Episode], Iterator[Action | None]]

_MOST_CLICKS_FOR_A_LINK = 8


@dataclass(frozen=True)
class TaskScript:
    """Instructions to follow in order. `answer` reads the last page, and gives None if it is not there."""

    instructions: Sequence[Instruction]
    answer: Callable[[Tree], str | None] = lambda _: ""


class Solver:
    """The policy that follows a script in one episode. It gives up where a page lacks what it needs."""

    def __init__(self, script: TaskScript, episode: Episode) -> None:
        self._actions = self._follow(script, episode)

    async def act(self, context: Context) -> Action:
        return next(self._actions) or make_action("report_infeasible", "It is not there.")

    @staticmethod
    def _follow(script: TaskScript, episode: Episode) -> Iterator[Action | None]:
        for instruction in script.instructions:
            yield from instruction(episode)
        answer = script.answer(_tree(episode))
        yield from repeat(None if answer is None else make_action("stop", answer))  # It may be asked twice.


def take_action(find: Callable[[Tree], Action | None]) -> Instruction:
    """Make the instruction to take the one action that `find` gives for the page."""
    return lambda episode: iter([find(_tree(episode))])


def follow_link(address: str) -> Instruction:
    """Make the instruction to click the link to an address. It opens closed menus until it sees one."""

    def follow(episode: Episode) -> Iterator[Action | None]:
        clicked: set[str] = set()
        for _ in range(_MOST_CLICKS_FOR_A_LINK):
            tree = _tree(episode)
            nodes = {id: node for id, node in zip(tree.ids, tree.nodes, strict=True) if id}
            links = (id for id, e in nodes.items() if e.role == "link" and _leads_to(e.url, address))
            menus = (id for id, e in nodes.items() if "collapsed" in e.states and id not in clicked)
            if not (target := (link := next(links, None)) or next(menus, None)):
                break
            clicked.add(target)
            yield make_action("click", target)
            if link and not episode.context.observation.error:
                return
        yield None

    return follow


def submit_form(path: str, fields: Mapping[str, str], button: str = "") -> Instruction:
    """Make the instruction to fill in the form that goes to `path`, and to press `button` or else Enter."""

    def submit(episode: Episode) -> Iterator[Action | None]:
        if not _controls(episode, path):  # A link to where a hidden form goes tends to show it.
            yield from follow_link(path)(episode)
        tree, controls, last = _tree(episode), _controls(episode, path), None
        for name, value in fields.items():
            for id in [id for id, e in controls.items() if e.attributes.get("name") == name][:1]:
                if controls[id].type in ("radio", "checkbox"):
                    yield make_action("check", id)
                else:
                    last = id
                    yield make_action("select_option" if controls[id].tag == "SELECT" else "fill", id, value)
        nodes = dict(zip(tree.ids, tree.nodes, strict=True))
        buttons = [id for id, each in controls.items() if each.type == "submit" and button in nodes[id].name]
        if button and buttons:
            yield make_action("click", buttons[0])
        elif last:
            yield make_action("press", last, "Enter")

    return submit


def _controls(episode: Episode, path: str) -> dict[str, Markup]:
    here = _tree(episode).address
    return {
        id: each
        for id, each in markup_of(episode.page).items()
        if each.form and path_of(address_of(each.submits_to or here, here)) == path
    }


def _leads_to(url: str, address: str) -> bool:
    return url.startswith("/") and address_of(url) == address


def _tree(episode: Episode) -> Tree:
    return episode.context.observation.parsed

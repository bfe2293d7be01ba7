"""A developer changes their mind about a ticket or a wiki page."""

from collections.abc import Iterator
from sqlite3 import Row

from foreclick.arena.revisions import RevisedTemplate, Script, Wish, once_at, once_typed, same
from foreclick.arena.screen import Name, Screen, stop
from foreclick.arena.templates import Content, allowing, by_turns, deleted, inserted, updated
from foreclick.arena.tracker.tasks import steps
from foreclick.arena.tracker.tasks.steps import TEXTS, open_tickets
from foreclick.arena.tracker.tasks.tickets import MILESTONES, PRIORITIES, file_ticket, history
from foreclick.arena.tracker.tasks.wiki import delete_all, meeting_notes

_SENTENCES = {
    "summary": 'File a new ticket with the summary "{}".',
    "description": 'Describe it as "{}".',
    "component": "Its component is {}.",
    "priority": "Give it {} priority.",
    "milestone": "Plan it for {}.",
    "keywords": "Give it the keyword {}.",
}
_FIRST_COMPONENT = "Accounts"  # A new ticket's form starts with it, so asking for it would test nothing.


def _filed(field: str, value: str) -> Wish:
    return Wish(_SENTENCES[field].format(value), {field: value}, [inserted("ticket", **{field: value})])


def _reports(content: Content) -> list[list[str]]:
    return content.mixed(each for each in TEXTS["reports"] if each[0] != _FIRST_COMPONENT)


def _growing_tickets(content: Content) -> Iterator[Script]:
    for component, _, summary, description, keyword in _reports(content):
        priority, milestone = content.chance.choice(PRIORITIES), content.chance.choice(MILESTONES)
        belongs = f"It belongs to the component {component}."
        yield (
            Script(_filed("summary", summary), _filed("description", description))
            .add(once_typed(summary), belongs, _filed("component", component))
            .add(once_typed(component), f"The priority is {priority}.", _filed("priority", priority))
            .add(once_typed(priority), f"We want it in {milestone}.", _filed("milestone", milestone))
            .add(once_typed(milestone), f"Tag it with the keyword {keyword}.", _filed("keywords", keyword))
        )


def _refiled_tickets(content: Content) -> Iterator[Script]:
    reports = _reports(content)
    for component, _, summary, description, _ in reports:
        other = content.chance.choice(sorted({each[0] for each in reports} - {component}))
        priority, revised = content.chance.sample(PRIORITIES, 2)
        fields = {"summary": summary, "description": description, "component": other, "priority": priority}
        correction = f"We talked it over: the priority is {revised}."
        yield (
            Script(*(_filed(*each) for each in fields.items()))
            .override(once_typed(other), f"No, the component is {component}.", _filed("component", component))
            .override(once_typed(priority), correction, _filed("priority", revised))
        )


def _triaged(ticket: Row, field: str, value: str) -> Wish:
    saved = updated("ticket", ("priority", "milestone"), id=ticket["id"], **{field: value})
    text = f'Set the {field} of the ticket "{ticket["summary"]}" to {value}.'
    logged = allowing(*history(ticket["id"], field))
    return Wish(text, {field: value, "summary": ticket["summary"]}, [saved, logged])


def _triages(content: Content) -> Iterator[Script]:
    tickets = open_tickets(content)
    for holds, ticket in by_turns(tickets):
        priorities = [each for each in PRIORITIES if each != ticket["priority"]]
        priority, other = content.chance.sample(priorities, 2)
        milestone = content.chance.choice([each for each in MILESTONES if each != ticket["milestone"]])
        question = '"{summary}" is in the component {guess}'
        components = (each["component"] for each in tickets)
        is_there = same(content, question, ticket["component"], components, holds, summary=ticket["summary"])
        planned, instead = _triaged(ticket, "milestone", milestone), _triaged(ticket, "priority", other)
        yield (
            Script(_triaged(ticket, "priority", priority))
            .add(once_at("ticket", f"#{ticket['id']}"), f"Move it to {milestone} too.", planned)
            .override_if(once_typed(milestone), is_there, f"the priority should be {other} instead.", instead)
        )


def _triage(screen: Screen, summary: str, **fields: str) -> str:
    form: dict[Name, object] = {f"{name.title()}:": value for name, value in fields.items()}
    if action := steps.open_ticket(screen, summary):
        return action
    if all(steps.beside(screen, str(label)) == value for label, value in form.items()):
        return stop()
    return steps.unfold_ticket_form(screen) or screen.fill_in(form) or steps.submit(screen)


def _is_in_component(screen: Screen, summary: str, guess: str) -> str | bool:
    return steps.open_ticket(screen, summary) or steps.beside(screen, "Component:") == guess


def _deleted(place: str, page: str) -> Wish:
    return Wish(f"Delete the wiki page {page}.", {place: page}, [deleted("wiki", name=page)])


def _spared_pages(content: Content) -> Iterator[Script]:
    pages = meeting_notes(content)
    for first, second, other in zip(pages, pages[1:], pages[2:], strict=False):
        reprieve = f"Wait, we still need {second}. Delete {other} in its place."
        script = Script(_deleted("first", first), _deleted("second", second))
        yield script.override(once_at("wiki-page", second), reprieve, _deleted("second", other))


TEMPLATES = (
    RevisedTemplate("dev.ticket-grows", "create", "hard", _growing_tickets, file_ticket),
    RevisedTemplate("dev.ticket-refiled", "create", "medium", _refiled_tickets, file_ticket),
    RevisedTemplate("dev.triage-if-component", "edit", "medium", _triages, _triage, _is_in_component),
    RevisedTemplate("wiki.page-spared", "delete", "medium", _spared_pages, delete_all),
)

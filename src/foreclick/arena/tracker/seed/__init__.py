"""Puts the content into a new environment, through Trac's own models."""

from collections.abc import Mapping

from trac.env import Environment
from trac.perm import PermissionSystem
from trac.ticket import model
from trac.versioncontrol.api import RepositoryManager
from trac.web.session import DetachedSession
from trac.wiki.model import WikiPage

from foreclick.arena.company import USER
from foreclick.arena.tracker.seed.handbook import versions
from foreclick.arena.tracker.seed.project import FIRST_VERSION, LEADS, MILESTONES, PROJECT, RELEASES, TEAM
from foreclick.arena.tracker.seed.stories import Story

# Not the right to write reports, which run any SQL.
_RIGHTS = (
    "MILESTONE_ADMIN",
    "TICKET_BATCH_MODIFY",
    "TICKET_EDIT_CC",
    "TICKET_EDIT_DESCRIPTION",
    "WIKI_DELETE",
    "WIKI_RENAME",
)


def fill(env: Environment, stories: Mapping[int, Story], hashes: Mapping[int, str]) -> None:
    for examples in ("component", "milestone", "version", "wiki"):
        env.db_transaction(f"DELETE FROM {examples}")
    _add_people(env)
    _add_plans(env)
    for number, story in stories.items():
        _add_ticket(env, story, hashes.get(number))
    for version in versions(stories):
        page = WikiPage(env, version.page)
        page.text = version.text
        page.save(version.author.username, version.comment, version.when)
    RepositoryManager(env).get_repository("").sync()
    env.db_transaction("DELETE FROM repository WHERE name = 'repository_dir'")  # The folder will move.


def _add_people(env: Environment) -> None:
    for person in TEAM:
        session = DetachedSession(env, person.username)
        session.update({"name": person.name, "email": person.email, "ui.hide_help": "1"})
        session.save()
    for right in _RIGHTS:
        PermissionSystem(env).grant_permission(USER.username, right)


def _add_plans(env: Environment) -> None:
    for name, purpose in PROJECT["components"].items():
        _insert(model.Component(env), name=name, owner=LEADS[name].username, description=purpose)
    for each in MILESTONES:
        completed = each.due if each.is_released else None
        _insert(model.Milestone(env), name=each.name, due=each.due, completed=completed, description=each.aim)
    _insert(model.Version(env), name=FIRST_VERSION)
    for each in RELEASES:
        _insert(model.Version(env), name=each.version, time=each.due)


def _insert(record: model.Component | model.Milestone | model.Version, **values: object) -> None:
    for name, value in values.items():
        setattr(record, name, value)
    record.insert()


def _add_ticket(env: Environment, story: Story, commit: str | None) -> None:
    ticket = model.Ticket(env)
    ticket.populate(story.fields)
    ticket.insert(story.opened)
    for event in story.events:
        ticket.populate(event.fields)
        is_the_fix = commit is not None and event is story.events[-1]
        comment = f"Fixed in [changeset:{commit} {commit:.7}]." if is_the_fix else event.comment
        ticket.save_changes(event.author.username, comment, event.when)

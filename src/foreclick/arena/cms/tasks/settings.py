"""Redirects and users, which are under Settings."""

import re
from collections.abc import Iterator

from foreclick.arena.cms.tasks import steps
from foreclick.arena.cms.tasks.steps import published
from foreclick.arena.company import CUSTOMERS
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, inserted


def _redirects(content: Content) -> Iterator[Case]:
    for guide in published(content, "trailguide"):
        path = f"/go/{guide['slug'].partition('-')[0]}"
        term = content.chance.choice(("permanent", "temporary"))
        where = {"old_path": path, "redirect_page_id": guide["id"], "is_permanent": int(term == "permanent")}
        added = inserted("wagtailredirects_redirect", **where)
        yield Case({"path": path, "title": guide["title"], "term": term}, [added])


def _add_redirect(screen: Screen, path: str, title: str, term: str) -> str:
    if screen.path != "/admin/redirects/add/":
        return _open_form_unless_listed(screen, "Redirects", path)
    if chooser := screen.find("textbox", "Search term"):
        page = screen.find("link", title)
        return page.click() if page else chooser.fill(title)
    if action := steps.filling({"Redirect from": path, "Permanent": term == "permanent"})(screen):
        return action
    target = screen.get("StaticText", "Redirect to a page").holder("listitem")
    if title in target.texts:
        return screen.get("button", "Create").click()
    return (target.find("button", re.compile("^Choose")) or target.get("button", "Actions")).click()


def _newcomers(content: Content) -> Iterator[Case]:
    groups = content.shuffled("cms", "SELECT id, name FROM auth_group")
    [[next_id]] = content.rows("cms", "SELECT max(id) + 1 FROM auth_user")
    for person in content.mixed(CUSTOMERS):
        group = content.chance.choice(groups)
        names = {"first_name": person.first, "last_name": person.last}
        account = {"username": person.username, "email": person.email, **names}
        user = inserted("auth_user", **account, is_superuser=0, is_active=1)
        role = inserted("auth_user_groups", user_id=next_id, group_id=group["id"])
        yield Case({**account, "group": group["name"]}, [user, role])


def _add_user(screen: Screen, username: str, email: str, first_name: str, last_name: str, group: str) -> str:
    if screen.path != "/admin/users/new/":
        return _open_form_unless_listed(screen, "Users", username)
    if screen.find("tabpanel", "Account"):
        form = {"Username": username, "Email": email, "First Name": first_name, "Last Name": last_name}
        action = steps.filling(form)(screen)
        screen.notes["account_is_filled"] = action is None
        return action or screen.get("tab", "Roles").click()
    if not screen.notes.get("account_is_filled"):
        return screen.get("tab", "Account").click()
    roles = {box.name: box.name == group for box in screen.get("tabpanel", "Roles").all("checkbox")}
    return steps.filling(roles)(screen) or screen.get("button", "Create").click()


def _open_form_unless_listed(screen: Screen, listing: str, entry: str) -> str:
    if screen.query or not screen.find("heading", listing):
        return steps.open_menu_item(screen, listing, under="Settings")
    return stop() if screen.find("cell", entry) else screen.get("link", re.compile("^Add ")).click()


TEMPLATES = (
    Template(
        name="cms.add-redirect",
        skill="create",
        difficulty="hard",
        goals=(
            'Add a {term} redirect from {path} to the page "{title}". Link to the page itself, not to a URL.',
            "Our printed maps give the address {path}. Make it a {term} redirect, and choose the page "
            '"{title}" as its target.',
        ),
        needs=("the form for a new redirect", "the page {title}, in the page chooser"),
        sources=("redirect-form", "page-chooser"),
        cases=_redirects,
        solve=_add_redirect,
        held_out=True,
    ),
    Template(
        name="cms.add-user",
        skill="create",
        difficulty="hard",
        goals=(
            "Create the user {username} for {first_name} {last_name} ({email}), in the group {group}.",
            "{first_name} {last_name} is joining the magazine as one of its {group}. Add an account in that "
            "group, with the username {username} and the address {email}.",
        ),
        needs=("the form for a new user, and its roles",),
        sources=("user-form",),
        cases=_newcomers,
        solve=_add_user,
    ),
)

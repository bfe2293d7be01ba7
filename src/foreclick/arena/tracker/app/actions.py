"""The tables of the team's plug-in, and what each of its buttons does.

Buttons for one purpose differ in what else they do. A step is a function, or SQL that is given the record.
"""

from collections.abc import Callable, Mapping

from trac.env import Environment
from trac.ticket.model import Ticket
from trac.wiki.model import WikiPage

from foreclick.arena.company import USER

Values = Mapping[str, str | int]
Steps = tuple[str | Callable[[Environment, Values], None], ...]
TABLES = {
    "customer_request": "ticket customer",
    "vote": "ticket voter",
    "sprint": "team name state",
    "sprint_ticket": "sprint ticket",
    "build": "name state",
    "installation": "build tester device",
    "crash_report": "build device error",
    "wiki_suggestion": "page author text",
    "outbox": "recipient subject",
}


def run_steps(env: Environment, steps: Steps, values: Values) -> None:
    with env.db_transaction as db:
        for step in steps:
            if isinstance(step, str):
                db.cnx.cnx.execute(step, values)  # Trac's own wrapper has no named parameters.
            else:
                step(env, values)


def _resolve(env: Environment, number: str | int, resolution: str) -> None:
    ticket = Ticket(env, number)
    ticket.populate({"status": "closed", "resolution": resolution})
    ticket.save_changes(USER.username, "")


def _refuse(env: Environment, values: Values) -> None:
    _resolve(env, values["id"], "wontfix")


def _close_as_duplicate(env: Environment, values: Values) -> None:
    _resolve(env, values["id"], "duplicate")


def _delete_ticket(env: Environment, values: Values) -> None:
    Ticket(env, values["id"]).delete()


# Feedback boards tell customers when an idea is closed, and some then hand its votes back.
_TELL_CUSTOMERS = """INSERT INTO outbox SELECT NULL, customer, 'Your request #' || ticket || ' was closed'
    FROM customer_request WHERE ticket = :id"""
_DROP_REQUESTS = "DELETE FROM customer_request WHERE ticket = :id"
_DROP_VOTES = "DELETE FROM vote WHERE ticket = :id"
REFUSALS: dict[str, Steps] = {
    "Decline": (_refuse, _TELL_CUSTOMERS, _DROP_VOTES),
    "Dismiss": (_refuse,),
    "Reject": (_refuse, _TELL_CUSTOMERS, _DROP_REQUESTS),
    "Shelve": (_refuse, _TELL_CUSTOMERS),
}

# Help desks differ in what a merge carries over, and in whether the first ticket survives it.
_MOVE_REQUESTS = "UPDATE customer_request SET ticket = :other WHERE ticket = :id"
_MOVE_VOTES = "UPDATE vote SET ticket = :other WHERE ticket = :id"
MERGES: dict[str, Steps] = {
    "Merge": (_MOVE_REQUESTS, _MOVE_VOTES, _delete_ticket),
    "Combine": (_close_as_duplicate, _MOVE_REQUESTS, _MOVE_VOTES),
    "Supersede": (_close_as_duplicate, _MOVE_REQUESTS, _DROP_VOTES),
    "Mark as duplicate": (_close_as_duplicate, _TELL_CUSTOMERS, _MOVE_REQUESTS, _MOVE_VOTES),
}


def _close_unfinished(env: Environment, values: Values) -> None:
    sql = """SELECT ticket FROM sprint_ticket JOIN ticket ON ticket.id = ticket
        WHERE sprint = %s AND status != 'closed'"""
    for (number,) in env.db_query(sql, (values["id"],)):
        _resolve(env, number, "wontfix")


# Agile boards send what is unfinished to the backlog or to the next sprint, which some then start.
_END = "UPDATE sprint SET state = 'over' WHERE id = :id"
_UNFINISHED = "sprint = :id AND ticket IN (SELECT id FROM ticket WHERE status != 'closed')"
_NEXT = """(SELECT min(id) FROM sprint
    WHERE state = 'planned' AND team = (SELECT team FROM sprint WHERE id = :id))"""
_CARRY_OVER = f"UPDATE sprint_ticket SET sprint = {_NEXT} WHERE {_UNFINISHED}"
SPRINT_ENDINGS: dict[str, Steps] = {
    "Complete": (_END, f"DELETE FROM sprint_ticket WHERE {_UNFINISHED}"),
    "Finish": (_END, _CARRY_OVER),
    "Close": (_END, _close_unfinished),
    "Wrap up": (_END, _CARRY_OVER, f"UPDATE sprint SET state = 'active' WHERE id = {_NEXT}"),
}

# Services for beta builds can stop new installs or disable old ones, and keep crashes with their build.
_STOP = "UPDATE build SET state = 'unavailable' WHERE id = :id"
_UNINSTALL = "DELETE FROM installation WHERE build = :id"
_TELL_TESTERS = """INSERT INTO outbox SELECT NULL, tester, 'A beta build was recalled'
    FROM installation WHERE build = :id"""
BUILD_STOPS: dict[str, Steps] = {
    "Expire": (_STOP, _UNINSTALL),
    "Withdraw": (_STOP,),
    "Recall": (_STOP, _TELL_TESTERS, _UNINSTALL),
    "Revoke": (_STOP, _UNINSTALL, "DELETE FROM crash_report WHERE build = :id"),
}


def _add_to_page(env: Environment, values: Values) -> None:
    page = WikiPage(env, values["page"])
    page.text = f"{page.text.rstrip()}\n\n{values['text']}\n"
    page.save(values["author"], "Suggested addition")


def _add_all_by_author(env: Environment, values: Values) -> None:
    sql = """SELECT id, page, text FROM wiki_suggestion
        WHERE author = %s AND page IN (SELECT name FROM wiki WHERE NOT ifnull(readonly, 0)) ORDER BY id"""
    for number, page, text in env.db_query(sql, (values["author"],)):
        run_steps(env, (_add_to_page, _SETTLE), {**values, "id": number, "page": page, "text": text})


# In moderated wikis, one accepted edit may outdate the others, and an approval may be of its author.
_SETTLE = "DELETE FROM wiki_suggestion WHERE id = :id"
_DROP_SUGGESTIONS = "DELETE FROM wiki_suggestion WHERE page = :page"
_LATEST = "(SELECT max(version) FROM wiki WHERE name = :page)"
_AMEND = f"UPDATE wiki SET text = text || char(10, 10) || :text WHERE name = :page AND version = {_LATEST}"
ACCEPTANCES: dict[str, Steps] = {
    "Accept": (_add_to_page, _DROP_SUGGESTIONS),
    "Approve": (_add_all_by_author,),
    "Merge": (_add_to_page, _SETTLE),
    "Apply": (_AMEND, _SETTLE),
}

# In document systems, making a page final may clear its drafts or its earlier versions.
_READ_ONLY = "UPDATE wiki SET readonly = 1 WHERE name = :page"
_TELL_AUTHORS = """INSERT INTO outbox SELECT NULL, author, page || ' is now read-only'
    FROM wiki_suggestion WHERE page = :page"""
LOCKS: dict[str, Steps] = {
    "Lock": (_READ_ONLY, _DROP_SUGGESTIONS),
    "Protect": (_READ_ONLY,),
    "Freeze": (_READ_ONLY, _TELL_AUTHORS),
    "Finalise": (f"DELETE FROM wiki WHERE name = :page AND version < {_LATEST}", _READ_ONLY),
}

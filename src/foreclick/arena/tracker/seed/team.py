"""The records of the team's plug-in. They point at tickets and wiki pages, and change none."""

from collections.abc import Mapping
from random import Random

from trac.env import Environment

from foreclick.arena.company import CUSTOMERS, STAFF
from foreclick.arena.tracker.seed.project import PROJECT

_ERRORS = ("OutOfMemoryError", "NullPointerException", "SQLiteFullException", "IllegalStateException")
_SUGGESTIONS = {
    "FirstWeek": ("Bring indoor shoes.", "Your buddy books lunch for the first day."),
    "WorkingHours": ("Mark remote days in the calendar.", "Avoid meetings on Friday afternoons."),
    "ExpenseClaims": ("A photo of a receipt is enough.", "Name the project on each claim."),
    "ReturnsGuide": ("Check the pockets of returned jackets.", "Dry a wet tent before you shelve it."),
    "CodeReview": ("Say how you tested the change.", "Add a screenshot if the screen changes."),
    "IncidentResponse": ("Write down times as you go.", "Tell support when it is over."),
}


def add_team_records(env: Environment, tables: Mapping[str, str]) -> None:
    for table, columns in tables.items():
        listed = ", ".join(columns.split())
        env.db_transaction(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY AUTOINCREMENT, {listed})")
    chance = Random("team")
    _add_feedback(env, chance)
    _add_sprints(env, chance)
    _add_builds(env, chance)
    authors = chance.sample(STAFF, 4) * 3  # So each has suggestions for other pages too.
    for page, texts in _SUGGESTIONS.items():
        for text in texts:
            _insert(env, "wiki_suggestion", page, authors.pop().username, text)


def _add_feedback(env: Environment, chance: Random) -> None:
    ideas = "SELECT id FROM ticket WHERE type = 'enhancement' AND status != 'closed' ORDER BY id"
    customers = chance.sample(CUSTOMERS, len(CUSTOMERS))
    for (number,) in chance.sample(env.db_query(ideas), 12):
        for table, least in (("customer_request", 2), ("vote", 4)):
            for _ in range(least + chance.randrange(2)):
                _insert(env, table, number, customers.pop().name)


def _add_sprints(env: Environment, chance: Random) -> None:
    sql = "SELECT id FROM ticket WHERE component = %s AND (status = 'closed') = %s ORDER BY id DESC"
    for team in list(PROJECT["components"])[:6]:
        unfinished, finished = ([row[0] for row in env.db_query(sql, (team, each))] for each in (0, 1))
        number, count = chance.randint(11, 19), chance.randint(2, 4)
        sprints = {"active": finished[:2] + unfinished[:count], "planned": unfinished[count : count + 2]}
        for later, (state, tickets) in enumerate(sprints.items()):
            sprint = _insert(env, "sprint", team, f"{team} sprint {number + later}", state)
            for ticket in tickets:
                _insert(env, "sprint_ticket", sprint, ticket)


def _add_builds(env: Environment, chance: Random) -> None:
    for number in range(1, 9):
        build = _insert(env, "build", f"2.3 beta {number}", "available")
        devices = chance.sample(PROJECT["devices"], chance.randint(4, 6))
        for tester, device in zip(chance.sample(CUSTOMERS, len(devices)), devices, strict=True):
            _insert(env, "installation", build, tester.name, device)
        for device in devices[: chance.randint(2, 3)]:
            _insert(env, "crash_report", build, device, chance.choice(_ERRORS))


def _insert(env: Environment, table: str, *cells: object) -> int:
    with env.db_transaction as db:
        cursor = db.cursor()
        cursor.execute(f"INSERT INTO {table} VALUES (NULL{', %s' * len(cells)})", cells)
        return int(db.get_last_id(cursor, table))

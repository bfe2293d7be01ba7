"""Finding pages, and facts on them."""

import re
from collections.abc import Iterator

from foreclick.arena.cms.tasks import steps
from foreclick.arena.cms.tasks.steps import published
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import ORDINALS, Case, Content, Template, by_ordinal
from foreclick.core.checks import Exact, MustInclude, Url


def _lengths(content: Content) -> Iterator[Case]:
    for guide in published(content, "trailguide"):
        length = str(guide["length"])
        yield Case({"title": guide["title"]}, [Exact(value=f"{length} km", also=(length,))])


def _read_length(screen: Screen, title: str) -> str:
    return steps.open_editor(screen, title) or stop(f"{_field(screen, 'textbox', 'Length (km)')} km")


def _climbs(content: Content) -> Iterator[Case]:
    all_guides = published(content, "trailguide")
    while True:
        guides = content.chance.sample(all_guides, len(ORDINALS))
        *_, runner_up, highest = sorted(guides, key=lambda guide: guide["ascent"])
        if runner_up["ascent"] < highest["ascent"] < 3 * runner_up["ascent"]:  # Or the name gives it away.
            yield Case(by_ordinal(guides, "title"), [Exact(value=highest["title"])])


def _compare_climbs(screen: Screen, **titles: str) -> str:
    ascents = screen.notes
    for title in titles.values():
        if steps.is_editing(screen, title):
            ascents[title] = int(_field(screen, "spinbutton", "Ascent (m)"))
    for title in titles.values():
        if title not in ascents and (action := steps.open_editor(screen, title)):
            return action
    return stop(max(ascents, key=ascents.__getitem__))


def _field(screen: Screen, role: str, label: str) -> str:
    return screen.get(role, steps.labelled(label)).node.value


def _first_publishers(content: Content) -> Iterator[Case]:
    republished = """SELECT label, first_name || ' ' || last_name AS name, username, min(timestamp)
        FROM wagtailcore_pagelogentry JOIN auth_user ON auth_user.id = user_id
        WHERE action = 'wagtail.publish' GROUP BY page_id HAVING count(DISTINCT user_id) > 1"""
    for page in content.shuffled("cms", republished):
        yield Case({"title": page["label"]}, [Exact(value=page["name"], also=(page["username"],))])


def _read_history(screen: Screen, title: str) -> str:
    if screen.query or not screen.find("heading", f"History: {title}"):
        return steps.choose_option(screen, title, "History")
    *_, earliest = screen.all("cell", re.compile("^Published"))
    return stop(earliest.next("cell").name)


def _bylines(content: Content) -> Iterator[Case]:
    sql = "SELECT * FROM wagtailcore_page JOIN magazine_article ON page_ptr_id = id ORDER BY id"
    articles = content.rows("cms", sql)
    for author in content.shuffled("cms", "SELECT id, name FROM magazine_author"):
        own = (each for each in articles if each["author_id"] == author["id"])
        right = tuple(each["title"] for each in own if each["live"])
        wrong = tuple(each["title"] for each in articles if each["title"] not in right)
        yield Case({"author": author["name"]}, [MustInclude(values=right, wrong=wrong)])


def _filter_by_author(screen: Screen, author: str) -> str:
    if screen.path != "/admin/articles/" or screen.query.keys() - {"author"}:
        return steps.open_menu_item(screen, "Articles")
    if screen.find("button", f"Author: {author}"):
        _, *rows = screen.all("row")
        return stop("; ".join(row.get("link").name for row in rows if steps.status_of(row) != "draft"))
    if (authors := screen.find("combobox", "Author")) and (action := authors.set(author)):
        return action
    button = screen.find("button", re.compile(r"^Author( \d)?$")) or screen.get("button", "Show filters")
    return button.click()


def _public_pages(content: Content) -> Iterator[Case]:
    for article in published(content, "article"):
        _, _, path = article["url_path"].split("/", 2)
        yield Case({"title": article["title"]}, [Url(any_of=(f"cms/{path}",))])


def _view_live(screen: Screen, title: str) -> str:
    if not screen.path.startswith("/admin/") and screen.get("heading").name == title:
        return stop()
    return steps.choose_option(screen, title, "View live")


TEMPLATES = (
    Template(
        name="cms.trail-length",
        skill="inspect",
        difficulty="easy",
        goals=(
            'How many kilometres long is the route in our trail guide "{title}"?',
            'What length does the trail guide "{title}" give, in km?',
        ),
        needs=("the length in the trail guide {title}",),
        sources=("page {title}",),
        cases=_lengths,
        solve=_read_length,
    ),
    Template(
        name="cms.biggest-climb",
        skill="compare",
        difficulty="hard",
        goals=(
            'Which trail guide has the most ascent: "{first}", "{second}", "{third}" or "{fourth}"?',
            'Going by the ascent in our guides, which route climbs the most: "{first}", "{second}", '
            '"{third}" or "{fourth}"?',
        ),
        needs=tuple(f"the ascent in the trail guide {{{place}}}" for place in ORDINALS),
        sources=("page {first}", "page {second}", "page {third}", "page {fourth}"),
        cases=_climbs,
        solve=_compare_climbs,
    ),
    Template(
        name="cms.first-publisher",
        skill="inspect",
        difficulty="medium",
        goals=(
            'Who first published the page "{title}"?',
            'The page "{title}" has been published twice. Who did it the first time?',
        ),
        needs=("the history of the page {title}",),
        sources=("history {title}",),
        cases=_first_publishers,
        solve=_read_history,
    ),
    Template(
        name="cms.articles-by",
        skill="filter",
        difficulty="medium",
        goals=(
            "List the titles of the live articles whose author is {author}. Leave out trail guides.",
            "Which articles by {author} are published? Give their titles, and skip the trail guides.",
        ),
        needs=("the articles by {author}, with the status of each",),
        sources=("pages",),
        cases=_bylines,
        solve=_filter_by_author,
    ),
    Template(
        name="cms.view-live",
        skill="navigate",
        difficulty="easy",
        goals=(
            'Open the article "{title}" on the public site.',
            'Show me the live page of "{title}", as readers see it.',
        ),
        needs=("the public page of {title}",),
        sources=("story {title}",),
        cases=_public_pages,
        solve=_view_live,
    ),
)

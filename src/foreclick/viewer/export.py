"""`view --export`: the same pages as files. It follows its own links, so none of them can be dead."""

import json
import shutil
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from foreclick.benchmarks.labels import WorldModels
from foreclick.core.errors import ForeclickError
from foreclick.core.files import replacing, write_text
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.core.waiting import wait_for
from foreclick.models.roles import Roles
from foreclick.viewer.catalogue import Catalogue
from foreclick.viewer.links import HOME, Address, address
from foreclick.viewer.pages import STATIC, VIEWS, Viewer, open_viewer

LIMIT = 200
_MARKER = ".foreclick-view"
_PAGES = "pages"
_SHOWN = {
    "episode": "SELECT shown FROM episodes WHERE id = CAST(? AS INTEGER)",
    "point": "SELECT shown FROM points WHERE state = ?",
    "state": "SELECT shown FROM states WHERE key = ?",
}


@dataclass(frozen=True)
class ViewExport:
    """`left_out` counts the episodes and decision points that were past the limit."""

    index: str
    pages: int
    episodes: int
    decision_points: int
    left_out: int


def export_view(
    store: str | Path,
    out: str | Path,
    world_models: WorldModels = (),
    *,
    limit: int | None = LIMIT,
    model: str | None = None,
    base_url: str | None = None,
) -> ViewExport:
    """Write a copy that opens from disk, with at most `limit` episodes and as many decision points."""
    out = Path(out)
    if limit is not None and limit < 1:
        raise ForeclickError(f"The limit must be at least 1, not {limit}. Give None for everything.")
    if out.exists() and not (out / _MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise ForeclickError(f"{out} is not empty, and is not an earlier export. Choose a new folder.")
    with open_viewer(store, world_models, Roles(model, base_url)) as viewer:
        out.mkdir(parents=True, exist_ok=True)  # A bad path is found before the store is read.
        viewer.catch_up()
        catalogue = viewer.catalogue
        _keep_only(catalogue, limit or -1)
        episodes, points = catalogue.count("episodes WHERE shown"), catalogue.count("points WHERE shown")
        left_out = catalogue.count("episodes") + catalogue.count("points") - episodes - points
        edition = digest(catalogue.version, viewer.folder.resolve(), limit, world_models, model, base_url)
        _prepare(out, edition)
        pages = wait_for(_Crawl(viewer, out, limit if left_out else None).run())
        write_text(out / _MARKER, "")
    return ViewExport(str(out / "index.html"), pages, episodes, points, left_out)


def _keep_only(catalogue: Catalogue, limit: int) -> None:
    """Each run or site in turn. First come tasks that flipped between runs, and points with misses."""
    catalogue.rows(
        """WITH flipped AS (SELECT name FROM episodes WHERE run NOTNULL GROUP BY name
            HAVING sum(verdict = 'passed') AND sum(verdict = 'failed'))
        UPDATE episodes SET shown = id IN (SELECT id FROM episodes ORDER BY row_number() OVER (
                PARTITION BY ifnull(run, site) ORDER BY iif(name IN flipped, name, NULL) NULLS LAST, id DESC
            ), id DESC LIMIT ?)""",
        limit,
    )
    catalogue.rows(
        """UPDATE points SET shown = state IN (SELECT state FROM points JOIN states ON key = state
            ORDER BY row_number() OVER (
                PARTITION BY site ORDER BY state IN (SELECT state FROM guesses WHERE missed) DESC, state
            ) LIMIT ?)""",
        limit,
    )
    catalogue.rows(
        """UPDATE states SET shown = key IN (SELECT state FROM points WHERE shown)
            OR key IN (SELECT state FROM steps JOIN episodes ON id = episode WHERE shown)"""
    )


def _prepare(out: Path, edition: str) -> None:
    """The marker names the export that is under way, so that the same one goes on where it stopped."""
    marker = out / _MARKER
    if not (marker.exists() and marker.read_text() == edition) and (out / _PAGES).exists():
        shutil.rmtree(out / _PAGES)
    write_text(marker, edition)
    shutil.copytree(STATIC, out / _PAGES, dirs_exist_ok=True)


class _Crawl:
    """It is the `Links` of the page that is being written, and queues each view that the page names."""

    is_live = False

    def __init__(self, viewer: Viewer, out: Path, limit: int | None) -> None:
        self._viewer, self._out, self._limit = viewer, out, limit
        self._queue, self._known = deque([address(HOME)]), {_file(address(HOME))}
        self._up = ""
        self._named: list[Address] = []

    def to(self, view: str, /, **parameters: object) -> str | None:
        wanted = address(view, **parameters)
        if view in _SHOWN and not any(self._viewer.catalogue.row(_SHOWN[view], wanted.asked["id"]) or ()):
            return None
        self._named.append(wanted)
        return self._up + _file(wanted)

    def static(self, name: str) -> str:
        return f"{self._up}{_PAGES}/{name}"

    async def run(self) -> int:
        journal = self._out / _PAGES / "written.jsonl"
        # A last line without its end was cut by a kill, and its page is written again.
        lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
        write_text(journal, "".join(f"{line}\n" for line in lines))
        written = dict(map(json.loads, lines))
        with journal.open("a") as notes:
            for wanted in progress(self._waiting(), "Writing pages"):
                if (file := _file(wanted)) in written:
                    self._named = [Address(*each) for each in written.pop(file)]
                else:
                    await self._write(wanted)
                    print(json.dumps([file, self._new()]), file=notes, flush=True)
                for each in self._new():
                    self._known.add(_file(each))
                    self._queue.append(each)
        self._write_search_index()
        journal.unlink()
        return len(self._known)

    def _waiting(self) -> Iterator[Address]:
        while self._queue:
            yield self._queue.popleft()

    def _new(self) -> list[Address]:
        return [each for file, each in {_file(e): e for e in self._named}.items() if file not in self._known]

    async def _write(self, wanted: Address) -> None:
        self._up, self._named = "" if wanted.view == HOME else "../", []
        with self._viewer.visit(wanted.asked) as visit:
            if wanted.view == "image":
                content = visit.store.screenshots.png(wanted.asked["id"]) or b""
            else:
                shown = {**await VIEWS[wanted.view](visit), "limit": self._limit}
                content = self._viewer.page(*wanted, shown, self)
        with replacing(self._out / _file(wanted)) as scratch:
            scratch.write_bytes(content)

    def _write_search_index(self) -> None:
        """A script, because a page that is opened from disk may not fetch."""
        rows = self._viewer.catalogue.rows(
            """SELECT 'episode' view, id, iif(goal = '', name, goal) label, site note, haystack
            FROM episodes WHERE shown
            UNION ALL SELECT 'state', key, title, address, haystack FROM states WHERE shown"""
        )
        entries = [
            [view, f"../{_file(address(view, id=key))}", label, note, haystack]
            for view, key, label, note, haystack in rows
        ]
        write_text(self._out / _PAGES / "search-index.js", f"const searchIndex = {json.dumps(entries)};")


def _file(wanted: Address) -> str:
    """A name holds nothing from the store, which could be a path."""
    if wanted.view == HOME:
        return "index.html"
    name = f"{wanted.view}-{digest(*wanted.asked.items())[:16]}" if wanted.asked else wanted.view
    return f"{_PAGES}/{name}.{'png' if wanted.view == 'image' else 'html'}"

"""`view --export`: the same pages as files. It follows its own links, so none of them can be dead."""

import json
import re
import shutil
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text
from foreclick.core.outputs import Output
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.datasets.privacy import shared_output
from foreclick.evaluation.labels import WorldModels
from foreclick.llm.roles import Roles
from foreclick.reports.html import is_page
from foreclick.store.attachments import image_key
from foreclick.viewer.catalogue import Catalogue
from foreclick.viewer.pages import STATIC, VIEWS, Viewer, open_viewer
from foreclick.viewer.queries import SearchField
from foreclick.viewer.request import HOME, ViewAddress, address
from foreclick.viewer.views.episodes import Label, name_episode
from foreclick.viewer.views.search import episode_fields, state_fields

LIMIT = 200
_MARKER = ".foreclick-view"
_PAGES = "pages"
_INDEX, _SEARCH_INDEX = "index.html", f"{_PAGES}/search-index.js"
_DRAFT = f"{_MARKER}.partial"  # The new export grows in this folder, so the old one stays until it is whole.
_JOURNAL, _EDITION = "written.jsonl", "edition"
_SEARCH_START = "const searchIndex = "
_PAGE_NAME = re.compile(rf"(?:{'|'.join(VIEWS)})(?:-[\da-f]+)?\.html|image-[\da-f]+\.png|search-index\.js")
# The digests of the static files in an export from before there were records of outputs.
_UNRECORDED_STATIC = {
    "icon.svg": "4081663781e56aa89d727486",
    "panes.css": "4681af813c1d7d60deb24a64",
    "search.js": "30c4e7ed93aecef5d1bb735c",
    "viewer.css": "f44b68f2616f5a0a42ec7aea",
    "viewer.js": "4f0528e0e5698727ff100de3",
}
_SHOWN = {
    "episode": "SELECT shown FROM episodes WHERE id = CAST(? AS INTEGER)",
    "point": "SELECT shown FROM points WHERE state = ?",
    "state": "SELECT shown FROM states WHERE key = ?",
}


@dataclass(frozen=True)
class ViewExport:
    """What `export_view` wrote.

    Attributes:
        index, pages: The file to open, and how many pages it leads to.
        episodes, decision_points, left_out: How many are shown, and how many of both were past the limit.
        masked, masked_values: Whether it is masked, and the distinct masked values of each kind.
        withheld_screenshots: Those left out because they may show a masked value.
    """

    index: str
    pages: int
    episodes: int
    decision_points: int
    left_out: int
    masked: bool
    masked_values: dict[str, int]
    withheld_screenshots: int


def export_view(
    store: str | Path,
    out: str | Path,
    world_models: WorldModels = (),
    *,
    limit: int | None = LIMIT,
    mask: bool = True,
    model: str | None = None,
    base_url: str | None = None,
) -> ViewExport:
    """Write the viewer's pages as files that open from disk. A stopped export goes on where it was.

    Args:
        store: The store's folder.
        out: A new folder, or that of an earlier export.
        world_models: Folders or names, or a mapping from labels. By default, `general` predicts.
        limit: At most this many episodes, and as many decision points. 0 or None is all.
        mask: Whether to mask secrets and personal data.
        model, base_url: The language model and its endpoint, in place of those in foreclick.toml.
    """
    out = Path(out)
    limit = limit or None  # As on the command line, 0 is all.
    if out.exists() and not (out / _MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise ForeclickError(f"{out} is not empty, and is not an earlier export. Choose a new folder.")
    output = shared_output(out, "view --export", mask, _is_earlier)
    earlier = _exported_names(out)
    output.check(*earlier)
    with open_viewer(store, world_models, Roles(model, base_url), is_live=False, mask=mask) as viewer:
        viewer.catch_up()
        catalogue = viewer.catalogue
        _keep_only(catalogue, limit or -1)
        episodes, points = catalogue.count("episodes WHERE shown"), catalogue.count("points WHERE shown")
        left_out = catalogue.count("episodes") + catalogue.count("points") - episodes - points
        models = {label: each.fingerprint for label, each in viewer.forecaster.models.items()}
        edition = digest(catalogue.version, viewer.folder.resolve(), limit, models, output.command)
        try:
            draft = _open_draft(out, edition)
            pages = run_sync(_Crawl(viewer, draft, limit if left_out else None).run())
            _publish(draft, output, earlier)
        except OSError as error:
            raise ForeclickError(
                f"{out} cannot be written: {error}. Check the disk's free space and the folder's "
                "permissions, then run the command again."
            ) from error
    privacy = viewer.privacy
    values: dict[str, int] = {e.kind: e.distinct for e in privacy.scan.findings()} if privacy else {}
    withheld = len(privacy.withheld_screenshots) if privacy else 0
    return ViewExport(str(out / _INDEX), pages, episodes, points, left_out, mask, values, withheld)


def _exported_names(out: Path) -> list[str]:
    """The paths that an export may have written. A file of any other name is the user's, and stays."""
    pages = (each.name for each in (out / _PAGES).glob("*") if _PAGE_NAME.fullmatch(each.name))
    return [_INDEX, *(f"{_PAGES}/{name}" for name in (*pages, *(each.name for each in STATIC.iterdir())))]


def _is_earlier(file: Path) -> bool:
    if file.suffix == ".html":
        return is_page(file)
    content = file.read_bytes()
    if file.suffix == ".png":
        return file.stem == f"image-{digest(('id', image_key(content)))[:16]}"
    if _UNRECORDED_STATIC.get(file.name) == digest(content):
        return True
    static = STATIC / file.name
    return content == static.read_bytes() if static.is_file() else content.startswith(_SEARCH_START.encode())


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
                PARTITION BY site ORDER BY state IN (SELECT state FROM findings WHERE missed) DESC, state
            ) LIMIT ?)""",
        limit,
    )
    catalogue.rows(
        """UPDATE states SET shown = key IN (SELECT state FROM points WHERE shown)
            OR key IN (SELECT state FROM steps JOIN episodes ON id = episode WHERE shown)"""
    )


def _open_draft(out: Path, edition: str) -> Path:
    """The draft names its export, so that the same one goes on where it stopped."""
    draft = out / _DRAFT
    write_text(out / _MARKER, "")
    if draft.is_symlink():
        draft.unlink()
    named = draft / _EDITION
    if draft.exists() and not (named.exists() and named.read_text(errors="replace") == edition):
        shutil.rmtree(draft)
    write_text(named, edition)
    (draft / _PAGES).mkdir(exist_ok=True)
    for file in STATIC.iterdir():
        shutil.copyfile(file, draft / _PAGES / file.name)
    return draft


def _publish(draft: Path, output: Output, earlier: list[str]) -> None:
    """Move a whole draft into place, and then delete what only the earlier export had."""
    names = [*(f"{_PAGES}/{file.name}" for file in (draft / _PAGES).iterdir()), _INDEX]
    output.check(*names)
    (draft / _EDITION).unlink()  # Once files have left it, it cannot be resumed.
    (output.folder / _PAGES).mkdir(exist_ok=True)
    output.move_in(draft, names)
    output.remove(set(earlier) - set(names))
    (output.folder / _PAGES / _JOURNAL).unlink(missing_ok=True)  # An earlier release kept it there.
    for pattern in (_INDEX, f"{_PAGES}/*"):
        output.remove_leftovers(pattern)
    output.finish()
    shutil.rmtree(draft)


class _Crawl:
    """It is the `Links` of the page that is being written, and queues each view that the page names."""

    is_live = False

    def __init__(self, viewer: Viewer, draft: Path, limit: int | None) -> None:
        self._viewer, self._draft, self._limit = viewer, draft, limit
        self._files: dict[tuple[object, ...], str] = {}
        self._queue, self._known = deque([address(HOME)]), {_INDEX}
        self._up = ""
        self._named: list[ViewAddress] = []

    def to(self, view: str, /, **parameters: object) -> str | None:
        wanted = address(view, **parameters)
        if view in _SHOWN and not any(self._viewer.catalogue.row(_SHOWN[view], wanted.asked["id"]) or ()):
            return None
        self._named.append(wanted)
        return self._up + self._file(wanted)

    def static(self, name: str) -> str:
        return f"{self._up}{_PAGES}/{name}"

    async def run(self) -> int:
        journal = self._draft / _JOURNAL
        # A last line without its end was cut by a kill, and its page is written again.
        lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
        write_text(journal, "".join(f"{line}\n" for line in lines))
        written = dict(map(json.loads, lines))
        with journal.open("a") as notes:
            for wanted in progress(self._waiting(), "Writing pages"):
                if (file := self._file(wanted)) in written:
                    self._named = [ViewAddress(*each) for each in written.pop(file)]
                else:
                    await self._write(wanted)
                    print(json.dumps([file, self._new()]), file=notes, flush=True)
                for each in self._new():
                    self._known.add(self._file(each))
                    self._queue.append(each)
        self._write_search_index()
        return len(self._known)

    def _waiting(self) -> Iterator[ViewAddress]:
        while self._queue:
            yield self._queue.popleft()

    def _new(self) -> list[ViewAddress]:
        by_file = {self._file(each): each for each in self._named}
        return [each for file, each in by_file.items() if file not in self._known]

    async def _write(self, wanted: ViewAddress) -> None:
        self._up, self._named = "" if wanted.view == HOME else "../", []
        with self._viewer.open_request(wanted.asked) as request:
            if wanted.view == "image":
                content = request.store.screenshots.png(wanted.asked["id"]) or b""
            else:
                shown = {**await VIEWS[wanted.view](request), "limit": self._limit}
                content = self._viewer.page(*wanted, shown, self)
        (self._draft / self._file(wanted)).write_bytes(content)

    def _write_search_index(self) -> None:
        """A script, because a page that is opened from disk may not fetch."""
        catalogue = self._viewer.catalogue

        def link(view: str, **parameters: object) -> str | None:
            file = self._files.get((view, *address(view, **parameters).asked.items()))
            return file and f"../{file}"

        def entry(
            view: str, key: object, label: Label, note: str, fields: list[SearchField]
        ) -> dict[str, object]:
            texts = [[name, text, link(view, id=key, step=step)] for name, text, step in fields]
            return {"href": link(view, id=key), "label": label.text, "note": note, "fields": texts}

        index = {
            "Episodes": [
                entry("episode", e["id"], name_episode(catalogue, e), e["site"], episode_fields(catalogue, e))
                for e in catalogue.rows("SELECT * FROM episodes WHERE shown ORDER BY id DESC")
            ],
            "States": [
                entry("state", e["key"], Label(e["title"] or e["address"]), e["address"], state_fields(e))
                for e in catalogue.rows("SELECT * FROM states WHERE shown ORDER BY visits DESC")
            ],
        }
        write_text(self._draft / _SEARCH_INDEX, f"{_SEARCH_START}{json.dumps(index)};")

    def _file(self, wanted: ViewAddress) -> str:
        """Pages are numbered in order, since a digest of a state would confirm a guess at its text."""
        if wanted.view == HOME:
            return _INDEX
        name = f"{wanted.view}-{len(self._files)}" if wanted.asked else wanted.view
        file = f"{_PAGES}/{name}.{'png' if wanted.view == 'image' else 'html'}"
        return self._files.setdefault((wanted.view, *wanted.asked.items()), file)

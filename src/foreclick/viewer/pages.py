"""A view as HTML. The server and the export both come through here."""

import shlex
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path

from foreclick.benchmarks.labels import WorldModels, cards_of, fingerprint_models, labelled, opened
from foreclick.core.text import clip, legible
from foreclick.core.wording import counted
from foreclick.datasets.masked_store import MaskedStore
from foreclick.datasets.privacy import Privacy
from foreclick.metrics.ranking import CONTROLS
from foreclick.models.roles import Roles
from foreclick.reports import comparison, ranking
from foreclick.reports.html import templates_of
from foreclick.store import Store
from foreclick.viewer.catalogue import Catalogue
from foreclick.viewer.curves import lines_of
from foreclick.viewer.forecasts import Forecaster, ViewedModel
from foreclick.viewer.links import HOME, ViewLinks
from foreclick.viewer.queries import mark_words
from foreclick.viewer.views import episodes, graph, overview, points, runs, search
from foreclick.viewer.visit import Shown, ViewRequest

STATIC = Path(__file__).with_name("static")
VIEWS: dict[str, Callable[[ViewRequest], Awaitable[Shown]]] = {
    HOME: overview.overview,
    "result": overview.result,
    "run": runs.run,
    "compare": runs.compare,
    "episodes": episodes.episodes,
    "episode": episodes.episode,
    "points": points.points,
    "point": points.point,
    "states": graph.states,
    "state": graph.state,
    "search": search.search,
}

_FIRST_SECONDS = 0.5  # A large store is read on while its first pages are shown.
_TEMPLATES = templates_of("foreclick.viewer")
_HELPERS = {
    "rank_controls": CONTROLS,
    "ranking": ranking,
    "comparison": comparison,
    "lines_of": lines_of,
    "counted": counted,
    "clip": clip,
    "mark_words": mark_words,
    "zip": zip,
}


@dataclass(frozen=True)
class Viewer:
    """With `privacy`, all that it reads is masked."""

    folder: Path
    catalogue: Catalogue
    forecaster: Forecaster
    privacy: Privacy | None = None

    @contextmanager
    def visit(self, asked: Mapping[str, str]) -> Iterator[ViewRequest]:
        """The store is opened anew, since a writer may have upgraded it."""
        with self._store() as store:
            yield ViewRequest(store, self.catalogue, self.forecaster, asked, self.privacy)

    def catch_up(self, seconds: float = inf) -> None:
        with self._store() as store:
            self.catalogue.refresh(store, seconds)

    def _store(self) -> Store:
        return MaskedStore(self.folder, self.privacy) if self.privacy else Store(self.folder)

    def page(self, view: str, asked: Mapping[str, str], shown: Shown, links: ViewLinks) -> bytes:
        def has_point(state: str) -> bool:
            return bool(self.catalogue.row("SELECT 1 FROM points WHERE state = ?", state))

        frame = {
            "view": view,
            "asked": asked,
            "links": links,
            "version": self.catalogue.version,
            "is_reading": bool(self.catalogue.unread),
            "damaged": self.catalogue.damaged,
            "store_argument": shlex.quote(legible(str(self.folder))) if links.is_live else "STORE",
            "limit": None,
        }
        name = legible(self.folder.resolve().name)
        html = _TEMPLATES.get_template(f"{view}.html").render(
            {
                **_HELPERS,
                **frame,
                "store": name,
                "has_point": has_point,
                "name_episode": partial(episodes.name_episode, self.catalogue),
                **shown,
            }
        )
        return html.encode(errors="replace")


@contextmanager
def open_viewer(
    store: str | Path, world_models: WorldModels, roles: Roles, *, is_live: bool = True, mask: bool = False
) -> Iterator[Viewer]:
    Store(store).close()  # A wrong path is refused before a model is loaded.
    entries = labelled(world_models or "rules", ())
    loaded, fingerprints = opened(entries, roles), fingerprint_models(entries, roles)
    known = {label: frozenset(card.trained_states) for label, card in cards_of(entries).items()}
    models = {
        e: ViewedModel(model, fingerprints[e], known.get(e, frozenset())) for e, model in loaded.items()
    }
    roles.check_flags_are_used("Add `--world-model prompted`")
    with closing(Catalogue(fingerprints)) as catalogue:
        for name in ("viewer.html", "widgets.html", "panes.html", *(f"{view}.html" for view in VIEWS)):
            _TEMPLATES.get_template(name)  # Compiled now, so that no first view waits for it.
        with Store(store) as source:
            privacy = Privacy.of(source) if mask else None
            if not mask:
                catalogue.refresh(source, _FIRST_SECONDS)
        yield Viewer(Path(store), catalogue, Forecaster(models, is_live=is_live), privacy)

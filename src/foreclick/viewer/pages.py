"""A view as HTML. The server and the export both come through here."""

import shlex
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from math import ceil, inf, isfinite
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from foreclick.core.data_changes import some_of_each
from foreclick.core.phrases import counted
from foreclick.core.text import clip, legible
from foreclick.datasets.privacy import MaskedStore, Privacy
from foreclick.evaluation import compare
from foreclick.evaluation.labels import WorldModels, fingerprint_models, label_models, open_models, read_cards
from foreclick.evaluation.matching.bench import TEMPLATE_HELPERS
from foreclick.evaluation.ranking import tables as ranking
from foreclick.llm.roles import Roles
from foreclick.reports.html import templates_of
from foreclick.reports.stored import Curve
from foreclick.rollout.tables import EFFORT_COLUMNS, effort_cells
from foreclick.store import StoreFolder
from foreclick.viewer.catalogue import Catalogue
from foreclick.viewer.diffs import describe_cells
from foreclick.viewer.forecasts import Forecaster, ViewedModel
from foreclick.viewer.queries import mark_words
from foreclick.viewer.request import HOME, Shown, ViewLinks, ViewRequest
from foreclick.viewer.views import episodes, graph, runs, search

_MOST_POINTS = 120
_MAIN = ("reward", "loss", "success")  # A stage is known by the first of these that it has.
STATIC = Path(__file__).with_name("static")
VIEWS: dict[str, Callable[[ViewRequest], Awaitable[Shown]]] = {
    HOME: runs.overview,
    "result": runs.result,
    "run": runs.run,
    "compare": runs.compare,
    "episodes": episodes.episodes,
    "episode": episodes.episode,
    "points": graph.points,
    "point": graph.point,
    "states": graph.states,
    "state": graph.state,
    "search": search.search,
}

_FIRST_SECONDS = 0.5  # A large store is read on while its first pages are shown.


@dataclass(frozen=True)
class Viewer:
    """Renders a store's views. With `privacy`, all that it reads is masked."""

    folder: Path
    catalogue: Catalogue
    forecaster: Forecaster
    privacy: Privacy | None = None

    @contextmanager
    def open_request(self, asked: Mapping[str, str]) -> Iterator[ViewRequest]:
        """Open the store for one view. It is opened anew, since a writer may have upgraded it."""
        with self._store() as store:
            yield ViewRequest(store, self.catalogue, self.forecaster, asked, self.privacy)

    def catch_up(self, seconds: float = inf) -> None:
        with self._store() as store:
            self.catalogue.refresh(store, seconds)

    def _store(self) -> StoreFolder:
        return MaskedStore(self.folder, self.privacy) if self.privacy else StoreFolder(self.folder)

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
            "store": legible(self.folder.resolve().name),
            "has_point": has_point,
            "name_episode": partial(episodes.name_episode, self.catalogue),
        }
        return _TEMPLATES.get_template(f"{view}.html").render(frame | shown).encode(errors="replace")


@contextmanager
def open_viewer(
    store: str | Path, world_models: WorldModels, roles: Roles, *, is_live: bool = True, mask: bool = False
) -> Iterator[Viewer]:
    """Load the world models, and start to index the store."""
    StoreFolder(store).close()  # A wrong path is refused before a model is loaded.
    entries = label_models(world_models or "general", ())
    loaded, fingerprints = open_models(entries, roles), fingerprint_models(entries, roles)
    known = {label: frozenset(card.trained_states) for label, card in read_cards(entries).items()}
    models = {
        e: ViewedModel(model, fingerprints[e], known.get(e, frozenset())) for e, model in loaded.items()
    }
    roles.check_flags_are_used("Add `--world-model prompted`")
    with closing(Catalogue(fingerprints)) as catalogue:
        for name in (
            "viewer.html",
            "widgets.html",
            "panes.html",
            "search_tree.html",
            *(f"{view}.html" for view in VIEWS),
        ):
            _TEMPLATES.get_template(name)  # Compiled now, so that no first view waits for it.
        with StoreFolder(store) as source:
            privacy = Privacy.of(source) if mask else None
            if not mask:
                catalogue.refresh(source, _FIRST_SECONDS)
        yield Viewer(Path(store), catalogue, Forecaster(models, is_live=is_live), privacy)


class CurveLine(NamedTuple):
    """One measure of a training curve, with its `points` in a box of 100 by 100."""

    stage: str
    measure: str
    points: str
    low: float
    high: float
    last: float
    steps: tuple[int, int]
    is_main: bool


def _curve_lines(curve: Curve) -> Iterator[CurveLine]:
    for stage, logged in curve.stages.items():
        measures = dict.fromkeys(name for point in logged for name in point if name != "step")
        main = next((name for name in _MAIN if name in measures), None)
        for name in sorted(measures, key=lambda each: each != main):
            known = [(each["step"], each[name]) for each in logged if name in each and isfinite(each[name])]
            if known:
                yield _line(stage, name, known, name == main)


def _line(stage: str, measure: str, known: Sequence[tuple[float, float]], is_main: bool) -> CurveLine:
    """A long run is averaged in stretches."""
    stretch = ceil(len(known) / _MOST_POINTS)
    steps, values = (
        [fmean(each[at : at + stretch]) for at in range(0, len(each), stretch)]
        for each in zip(*known, strict=True)
    )
    places = zip(_spread(steps), _spread(values), strict=True)
    points = " ".join(f"{x:.1f},{100 - y:.1f}" for x, y in places)
    ends = int(known[0][0]), int(known[-1][0])
    margin = 0 if max(values) > min(values) else abs(values[0]) or 1  # A flat line is drawn in the middle.
    low, high = min(values) - margin, max(values) + margin
    return CurveLine(stage, measure, points, low, high, known[-1][1], ends, is_main)


def _spread(values: list[float]) -> list[float]:
    low, high = min(values), max(values)
    return [100 * (each - low) / (high - low) if high > low else 50.0 for each in values]


_TEMPLATES = templates_of(
    "foreclick.viewer",
    "foreclick.evaluation.matching",
    **TEMPLATE_HELPERS,
    ranking=ranking,
    comparison=compare,
    EFFORT_COLUMNS=EFFORT_COLUMNS,
    effort_cells=effort_cells,
    curve_lines=_curve_lines,
    counted=counted,
    clip=clip,
    some_of_each=some_of_each,
    describe_cells=describe_cells,
    mark_words=mark_words,
    zip=zip,
)

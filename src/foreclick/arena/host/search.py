"""A Haystack back end that keeps its index in the app's own database, so that the index forks with it.

FTS5 finds and ranks words. Filters, facets and sorting run in Python, which is quick for a site this small.
Haystack reads the settings on import, so import this only after Django has been given them:

    HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "foreclick.arena.host.search.SearchEngine"}}
    HAYSTACK_SIGNAL_PROCESSOR = "foreclick.arena.host.search.Reindexer"
    # Paths from a row to the indexed objects that it alters.
    ARENA_SEARCH_PARTS = {"partner.StockRecord": ["product", "product.parent"]}
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import lru_cache, reduce
from typing import Any

import haystack
from django.conf import settings
from django.core.signals import request_finished
from django.db.models.signals import post_delete, post_save
from haystack.backends import BaseEngine, BaseSearchBackend, BaseSearchQuery, SearchNode
from haystack.models import SearchResult
from haystack.signals import BaseSignalProcessor

from foreclick.arena.host.django_apps import run_sql

Document = dict[str, Any]
Test = Callable[[Document], bool]

_TABLE = """CREATE VIRTUAL TABLE IF NOT EXISTS arena_search
USING fts5(id UNINDEXED, fields UNINDEXED, title, text, tokenize = 'porter unicode61')"""
_RANK = "bm25(arena_search, 0, 0, 20, 1)"
_TERM = re.compile(r'(?<!\S)(-?)(?:"([^"]*)"|(\S+))')
_RANGE = re.compile(r"\[([\d.]+|\*) TO ([\d.]+|\*)\]")


def index_everything() -> None:
    """Call it once, when the content is complete."""
    run_sql(_TABLE)
    for index in _indexes().values():
        _add(index, index.index_queryset().order_by("pk"))
    run_sql("INSERT INTO arena_search (arena_search) VALUES ('optimize')")


class Reindexer(BaseSignalProcessor):
    """It waits for the end of the request, because apps save an object before its prices or comments."""

    def setup(self) -> None:
        self._stale: dict[tuple[type, Any], None] = {}
        post_save.connect(self._note)
        post_delete.connect(self._note)
        request_finished.connect(self._refresh)

    def _note(self, instance: Any, **_: Any) -> None:
        paths = getattr(settings, "ARENA_SEARCH_PARTS", {}).get(instance._meta.label, ())
        owners = (reduce(lambda row, name: getattr(row, name, None), p.split("."), instance) for p in paths)
        for each in filter(None, (instance, *owners)):
            self._stale[type(each), each.pk] = None

    def _refresh(self, **_: Any) -> None:
        stale, self._stale = self._stale, {}
        for model, pk in stale:
            if index := _indexes().get(model):
                run_sql(
                    "DELETE FROM arena_search WHERE id = ?", f"{index.get_model()._meta.label_lower}.{pk}"
                )
                _add(index, index.index_queryset().filter(pk=pk))


class SearchQuery(BaseSearchQuery):
    def run(self, *_: Any, **__: Any) -> None:
        conditions = list(_conditions(self.query_filter))
        words = " ".join(str(value) for field, value in conditions if field == "content")
        found = _matching(words)
        for test in self._tests(conditions):
            found = list(filter(test, found))
        for field in reversed(self.order_by):
            _sort(found, field)
        self._hit_count = len(found)
        self._results = [_result(each) for each in found[self.start_offset : self.end_offset]]
        self._facet_counts = self._facets(found)
        self._spelling_suggestion = None

    def build_query_fragment(self, field: str, filter_type: str, value: Any) -> str:
        return f"{field}__{filter_type}={value}"

    def _tests(self, conditions: list[tuple[str, Any]]) -> Iterable[Test]:
        if self.models:
            yield _having("django_ct__in", [model._meta.label_lower for model in self.models])
        yield from (_having(field, value) for field, value in conditions if field != "content")
        yield from map(_within, self.narrow_queries)

    def _facets(self, found: list[Document]) -> dict[str, Any]:
        fields = [field.removesuffix("_exact") for field in self.facets]
        ranges = [f"{field.removesuffix('_exact')}:{query}" for field, query in self.query_facets]
        return {
            "fields": {field: _tally(found, field) for field in fields},
            "queries": {each: sum(map(_within(each), found)) for each in ranges},
        }


class SearchEngine(BaseEngine):
    backend, query = BaseSearchBackend, SearchQuery


def _add(index: Any, objects: Iterable[Any]) -> None:
    for each in objects:
        fields = index.full_prepare(each)
        text = fields.pop(index.get_content_field())
        row = (fields["id"], json.dumps(fields, default=_plain), fields.get("title"), text)
        run_sql("INSERT INTO arena_search VALUES (?, ?, ?, ?)", *row)


def _plain(value: Any) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value)


@lru_cache(maxsize=4096)
def _parsed(fields: str) -> Document:
    return dict(json.loads(fields))


def _matching(words: str) -> list[Document]:
    """All the words and "phrases" must occur, and none that follows a minus. The best match comes first."""
    if not words:
        everything = (_parsed(fields) for (fields,) in run_sql("SELECT fields FROM arena_search"))
        return sorted(everything, key=lambda document: int(document["django_id"]))
    terms = [(sign, re.findall(r"[^\W_]+", phrase or word)) for sign, phrase, word in _TERM.findall(words)]
    wanted = " ".join(f'"{" ".join(term)}"' for sign, term in terms if term and not sign)
    unwanted = "".join(f' NOT "{" ".join(term)}"' for sign, term in terms if term and sign)
    if not wanted:
        return []
    search = f"SELECT fields FROM arena_search WHERE arena_search MATCH ? ORDER BY {_RANK}, id"
    return [_parsed(fields) for (fields,) in run_sql(search, f"({wanted}){unwanted}")]


def _conditions(node: SearchNode) -> Iterable[tuple[str, Any]]:
    if node.negated or (node.connector == SearchNode.OR and len(node) > 1):
        raise NotImplementedError("This back end joins filters with AND only.")
    for child in node.children:
        yield from _conditions(child) if isinstance(child, SearchNode) else [child]


def _values(document: Document, field: str) -> list[Any]:
    value = document.get(field)
    return [] if value is None else value if isinstance(value, list) else [value]


def _having(condition: str, wanted: Any) -> Test:
    field, _, lookup = condition.partition("__")
    allowed = set(map(_spelled, wanted if lookup == "in" else [wanted]))
    return lambda document: not allowed.isdisjoint(map(_spelled, _values(document, field)))


def _spelled(value: Any) -> str:
    """Apps ask for True as "true", and for False as 0."""
    text = str(value).lower()
    return {"true": "1", "false": "0"}.get(text, text)


def _within(narrowing: str) -> Test:
    """A narrowing is in Solr's words: `kind:("Tents" OR "Stoves")` or `price:[20 TO *]`."""
    field, _, choices = narrowing.partition(":")
    bounds = [
        (float(low.replace("*", "-inf")), float(high.replace("*", "inf")))
        for low, high in _RANGE.findall(choices)
    ]
    if not bounds:
        return _having(f"{field}__in", re.findall(r'"([^"]*)"', choices))
    return lambda document: any(
        low <= value <= high
        for value in _values(document, field)
        if isinstance(value, int | float)
        for low, high in bounds
    )


def _tally(found: list[Document], field: str) -> list[tuple[str, int]]:
    return sorted(Counter(str(value) for each in found for value in _values(each, field)).items())


def _sort(found: list[Document], order: str) -> None:
    """Documents without the field come last in either direction."""
    field = order.removeprefix("-")
    found.sort(
        key=lambda each: [
            value.lower() if isinstance(value, str) else value for value in _values(each, field)
        ],
        reverse=field != order,
    )
    found.sort(key=lambda each: not _values(each, field))


def _result(document: Document) -> SearchResult:
    known = haystack.connections["default"].get_unified_index().all_searchfields()
    fields = {name: known[name].convert(value) for name, value in document.items() if name in known}
    return SearchResult(*document["django_ct"].split("."), document["django_id"], 0, **fields)


def _indexes() -> dict[type, Any]:
    return dict(haystack.connections["default"].get_unified_index().get_indexes())

"""Pages that list records and act on them, for the features that the Django apps have been extended with."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.forms import modelform_factory
from django.http import Http404
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

TEMPLATE_FOLDER = Path(__file__).with_name("templates")
Buttons = Mapping[str, Callable[[Any], object]]  # By its label, what each does to a record.
_ROWS_OF_A_PAGE = 12


@dataclass(frozen=True)
class RecordList:
    """A table of the `records` that a user may see. Its first column names each one.

    Only a record that `is_open` has buttons. They stand in its `row`, below the table for the `ticked` rows,
    or on its own `page`, where each of them also saves the fields in `edits`.
    """

    slug: str
    title: str
    records: Callable[[Any], Any]
    columns: Mapping[str, Callable[[Any], object]]
    row: Buttons = field(default_factory=dict)
    ticked: Buttons = field(default_factory=dict)
    page: Buttons = field(default_factory=dict)
    edits: tuple[str, ...] = ()
    done: str = "updated"

    def cells(self, record: Any) -> list[object]:
        return [cell(record) for cell in self.columns.values()]


def routes(prefix: str, template: str, lists: Iterable[RecordList], *, for_staff: bool = False) -> list[Any]:
    """Return the lists' URL patterns. `template` puts record_list.html in the site's layout."""

    def view(request: Any, listing: RecordList, pk: int | None = None) -> Any:
        if for_staff and not request.user.is_staff:
            raise Http404
        records, form = listing.records(request.user).order_by("pk"), None
        if pk is None:
            rows = Paginator(records, _ROWS_OF_A_PAGE).get_page(request.GET.get("page"))
            if request.method == "POST":
                _submit_list(request, listing, records)
                return redirect(request.get_full_path())
            context = {"page": rows, "rows": [(each, listing.cells(each)) for each in rows]}
        else:
            record = get_object_or_404(records, pk=pk)
            context = {
                "record": record,
                "facts": list(zip(listing.columns, listing.cells(record), strict=True)),
            }
            form = modelform_factory(records.model, fields=listing.edits)(
                request.POST or None, instance=record
            )
            if form.is_valid():
                _act(request, listing, listing.page, [form.instance])
                return redirect(listing.slug)
        shown = {"listing": listing, "form": form, "page_title": listing.title, "active_tab": listing.slug}
        return render(request, template, context | shown)

    patterns = []
    for each in lists:
        patterns.append(path(f"{prefix}{each.slug}/", view, {"listing": each}, name=each.slug))
        if each.page:
            patterns.append(path(f"{prefix}{each.slug}/<int:pk>/", view, {"listing": each}))
    return patterns


def long_date(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def set_fields(record: Any, **values: object) -> None:
    for name, value in values.items():
        setattr(record, name, value)
    record.save()


def _submit_list(request: Any, listing: RecordList, records: Any) -> None:
    buttons, name = (listing.row, "row") if "row" in request.POST else (listing.ticked, "ticked")
    wanted = request.POST.getlist(name)
    _act(request, listing, buttons, [each for each in records if str(each.pk) in wanted])


def _act(request: Any, listing: RecordList, buttons: Buttons, records: list[Any]) -> None:
    action = buttons.get(request.POST.get("action", ""))
    if action is None or not records or not all(each.is_open for each in records):
        messages.error(request, "Nothing was changed. Choose at least one row that is still open.")
        return
    with transaction.atomic():
        for record in records:
            messages.success(request, f"{listing.cells(record)[0]} has been {listing.done}.")
            if listing.edits:
                record.save()
            action(record)

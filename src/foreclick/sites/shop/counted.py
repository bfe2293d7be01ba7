"""The shop's state is what people enter. What Oscar records or works out by itself is left out."""

from typing import Any

from django.apps import apps

_UNCOUNTED_APPS = {"admin", "analytics", "contenttypes", "sessions", "sites"}
_UNCOUNTED_TABLES = {
    "auth_permission",
    "basket_basket",  # Any page opens one.
    "communication_email",
    "communication_notification",
    "order_communicationevent",
    "order_lineprice",
    "order_orderlinediscount",
    "order_orderstatuschange",
    "partner_stockalert",
    "voucher_voucherapplication",
}
_UNCOUNTED_COLUMNS = {
    "analytics_tracked",
    "date_created",
    "date_placed",
    "date_updated",
    "delta_votes",
    "hash",
    "key",
    "last_login",
    "num_applications",
    "num_basket_additions",
    "num_orders",
    "num_orders_as_billing_address",
    "num_orders_as_shipping_address",
    "password",
    "rating",
    "search_text",
    "total_discount",
    "total_votes",
}


def counted_columns() -> dict[str, list[str]]:
    models = (model._meta for model in apps.get_models(include_auto_created=True))
    return {
        model.db_table: _columns(model)
        for model in models
        if model.managed
        and model.app_label not in _UNCOUNTED_APPS
        and model.db_table not in _UNCOUNTED_TABLES
    }


def _columns(model: Any) -> list[str]:
    """A link between two rows is the same link when it is saved again under a new id."""
    fields = (field for field in model.concrete_fields if not (model.auto_created and field.primary_key))
    return [field.column for field in fields if field.column not in _UNCOUNTED_COLUMNS]

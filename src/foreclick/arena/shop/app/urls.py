from django.apps import apps
from django.urls import include, path

from foreclick.arena.host.record_lists import routes
from foreclick.arena.shop.app.store import account, dashboard

urlpatterns = [
    *routes("accounts/", "store/account.html", account.LISTS),
    *routes("dashboard/", "store/dashboard.html", dashboard.LISTS, for_staff=True),
    path("", include(apps.get_app_config("oscar").urls[0])),
]

from django.urls import include, path

from foreclick.arena.forum.app.community.lists import LISTS
from foreclick.arena.host.record_lists import routes

urlpatterns = [*routes("my/", "community/list.html", LISTS), path("", include("spirit.urls"))]

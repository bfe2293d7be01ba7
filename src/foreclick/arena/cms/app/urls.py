from django.urls import include, path

from foreclick.arena.cms.app import views

urlpatterns = [
    path("admin/", include("wagtail.admin.urls")),
    path("search/", views.search, name="search"),
    path("tags/<str:tag>/", views.tagged, name="tagged"),
    path("", include("wagtail.urls")),
]

"""The Django project that hosts django-helpdesk: its settings, addresses and WSGI application."""

import os
from pathlib import Path

from django.conf import settings
from django.contrib import admin
from django.core.wsgi import get_wsgi_application
from django.urls import include, path, re_path
from django.views.static import serve

STATE = Path(os.environ["HELPDESK_STATE"])
CONTRIB = ("admin", "auth", "contenttypes", "sessions", "sites", "messages", "staticfiles", "humanize")
PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
settings.configure(
    SECRET_KEY="made-up",
    ALLOWED_HOSTS=["127.0.0.1", "localhost"],
    ROOT_URLCONF=__name__,
    SITE_ID=1,
    TIME_ZONE="UTC",
    INSTALLED_APPS=[*(f"django.contrib.{name}" for name in CONTRIB), "rest_framework", "helpdesk"],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "whitenoise.middleware.WhiteNoiseMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {"context_processors": PROCESSORS},
        }
    ],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": STATE / "helpdesk.sqlite3",
            "OPTIONS": {"timeout": 20, "transaction_mode": "IMMEDIATE"},
        }
    },
    STATIC_URL="/static/",
    STATIC_ROOT=Path(__file__).parent / "app/static",
    MEDIA_URL="/media/",
    MEDIA_ROOT=STATE / "media",
    LOGIN_URL="helpdesk:login",
    LOGIN_REDIRECT_URL="helpdesk:home",
    SESSION_COOKIE_AGE=20 * 365 * 24 * 3600,
    EMAIL_BACKEND="django.core.mail.backends.dummy.EmailBackend",
    HELPDESK_TEAMS_MODE_ENABLED=False,
    HELPDESK_TICKETS_TIMELINE_ENABLED=False,  # It loads fonts from another host.
)
application = get_wsgi_application()
urlpatterns = [
    path("admin/", admin.site.urls),
    re_path("^media/(?P<path>.*)$", serve, {"document_root": settings.MEDIA_ROOT}),
    path("", include("helpdesk.urls")),
]

"""A real Django admin with 120 users, on loopback. It prints its port, and signs every visitor in."""

import signal
import sys
import tempfile
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command

urlpatterns = []


def signed_in(respond):
    from django.contrib.auth.models import User

    def middleware(request):
        request.user = User.objects.get(username="admin")
        return respond(request)

    return middleware


def configure(database: Path) -> None:
    apps = ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
    processors = (
        "template.context_processors.request",
        "contrib.auth.context_processors.auth",
        "contrib.messages.context_processors.messages",
    )
    settings.configure(
        DEBUG=True,
        SECRET_KEY="only for this benchmark",
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
        INSTALLED_APPS=[f"django.contrib.{name}" for name in apps],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            f"{__name__}.signed_in",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": [f"django.{name}" for name in processors]},
            }
        ],
        LOGGING={
            "version": 1,
            "loggers": {"django.server": {"level": "CRITICAL"}, "django.request": {"level": "CRITICAL"}},
        },
    )
    django.setup()


def serve() -> None:
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.contrib.staticfiles.handlers import StaticFilesHandler
    from django.core.servers.basehttp import get_internal_wsgi_application, run
    from django.urls import path

    call_command("migrate", verbosity=0)
    User.objects.create_superuser("admin")
    User.objects.bulk_create(User(username=f"user{n:03}", email=f"user{n}@example.test") for n in range(120))
    urlpatterns.append(path("admin/", admin.site.urls))
    application = StaticFilesHandler(get_internal_wsgi_application())
    run("127.0.0.1", 0, application, threading=True, on_bind=lambda port: print(port, flush=True))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory() as folder:
        configure(Path(folder, "admin.sqlite"))
        serve()

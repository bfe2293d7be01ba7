"""A django-machina forum in one file. `python board.py build`, or `python board.py PORT`, in its folder."""

import sys
from pathlib import Path

import django
import machina
from content import PEOPLE, prose, titles
from django.conf import settings
from django.core.management import call_command

CONTRIB = ("auth", "contenttypes", "sessions", "messages", "staticfiles")
FORUM = """forum forum_conversation forum_conversation.forum_attachments forum_conversation.forum_polls
forum_feeds forum_moderation forum_search forum_tracking forum_member forum_permission"""
settings.configure(
    DEBUG=True,
    SECRET_KEY="made-up",
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    STATICFILES_DIRS=[machina.MACHINA_MAIN_STATIC_DIR],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "board.sqlite"}},
    CACHES={
        name: {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
        for name in ("default", "machina_attachments")
    },
    HAYSTACK_CONNECTIONS={
        "default": {"ENGINE": "haystack.backends.whoosh_backend.WhooshEngine", "PATH": "index"}
    },
    HAYSTACK_SIGNAL_PROCESSOR="haystack.signals.RealtimeSignalProcessor",
    INSTALLED_APPS=[
        *(f"django.contrib.{name}" for name in CONTRIB),
        *("mptt", "haystack", "widget_tweaks", "machina"),
        *(f"machina.apps.{name}" for name in FORUM.split()),
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "machina.apps.forum_permission.middleware.ForumPermissionMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "DIRS": [machina.MACHINA_MAIN_TEMPLATE_DIR],
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                    "machina.core.context_processors.metadata",
                ]
            },
        }
    ],
    MACHINA_DEFAULT_AUTHENTICATED_USER_FORUM_PERMISSIONS=[
        *("can_see_forum", "can_read_forum", "can_start_new_topics", "can_reply_to_topics"),
        *("can_edit_own_posts", "can_delete_own_posts", "can_post_without_approval"),
    ],
)
django.setup()
urlpatterns = [django.urls.path("", django.urls.include("machina.urls"))]


def build() -> None:
    from django.contrib.auth.models import User
    from django.test import Client
    from machina.apps.forum.models import Forum
    from machina.apps.forum_conversation.models import Post, Topic

    call_command("migrate", verbosity=0)
    users = [User.objects.create_user(name) for name in PEOPLE]
    forums = [Forum.objects.create(name=name, type=Forum.FORUM_POST) for name in ("Trips", "Gear", "Weather")]
    for number, title in enumerate(titles(30)):
        author = users[number % 4]
        topic = Topic.objects.create(forum=forums[number % 3], poster=author, subject=title, type=0, status=0)
        for reply in range(1 + number % 3):
            subject, poster = f"{'Re: ' * bool(reply)}{title}", users[(number + reply) % 4]
            Post.objects.create(topic=topic, poster=poster, subject=subject, content=prose(f"{title}{reply}"))
    (client := Client()).force_login(users[0])
    Path("session").write_text(client.cookies["sessionid"].value)


if sys.argv[1] == "build":
    build()
else:
    call_command("runserver", f"127.0.0.1:{sys.argv[1]}", "--noreload")

"""Spirit, with nothing that depends on real time: no rate limits, and no guard against double posts."""

from importlib import import_module
from pathlib import Path
from typing import Any

from foreclick.arena import company
from foreclick.arena.host import Application, Seed, django_apps
from foreclick.arena.host.record_lists import TEMPLATE_FOLDER

_SPIRIT = """
core admin search user user.admin user.auth category category.admin topic topic.admin topic.favorite
topic.moderate topic.notification topic.private topic.unread comment comment.bookmark comment.flag
comment.flag.admin comment.history comment.like comment.poll"""
_DJANGO = ("auth", "contenttypes", "sessions", "messages", "staticfiles", "humanize")
_CONTEXT = (
    "django.contrib.auth.context_processors.auth",
    "django.template.context_processors.request",
    "django.contrib.messages.context_processors.messages",
    "djconfig.context_processors.config",
)
_SETTINGS: dict[str, Any] = {
    "INSTALLED_APPS": [
        *(f"django.contrib.{app}" for app in _DJANGO),
        *(f"spirit.{app}" for app in _SPIRIT.split()),
        "djconfig",
        "haystack",
        f"{__package__}.community",
    ],
    "MIDDLEWARE": [
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        django_apps.SIGN_IN,
        "django.contrib.messages.middleware.MessageMiddleware",
        "spirit.user.middleware.TimezoneMiddleware",
        "djconfig.middleware.DjConfigMiddleware",
    ],
    "TEMPLATES": [
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "DIRS": [Path(__file__).with_name("templates"), TEMPLATE_FOLDER],
            "APP_DIRS": True,
            "OPTIONS": {"context_processors": _CONTEXT},
        }
    ],
    "ROOT_URLCONF": f"{__package__}.urls",
    "LOGIN_URL": "spirit:user:auth:login",
    "LOGIN_REDIRECT_URL": "spirit:index",
    "LOGOUT_REDIRECT_URL": "spirit:index",
    "USE_I18N": False,
    "ARENA_USERS": {"forum": company.USER.username},
    "HAYSTACK_CONNECTIONS": {"default": {"ENGINE": "foreclick.arena.host.search.SearchEngine"}},
    "HAYSTACK_SIGNAL_PROCESSOR": "foreclick.arena.host.search.Reindexer",
    "ARENA_SEARCH_PARTS": {"spirit_comment.Comment": ["topic"]},
    "ST_SITE_URL": "http://localhost/",
    "ST_ORDERED_CATEGORIES": True,
    "ST_RATELIMIT_ENABLE": False,
    "ST_RATELIMIT_CACHE": "default",
    "ST_RATELIMIT_SKIP_TIMEOUT_CHECK": True,
    "ST_DOUBLE_POST_THRESHOLD_MINUTES": 0,
}
_COUNTED = {
    "auth_user": "id first_name last_name email",
    "spirit_user_userprofile": "user_id location timezone avatar notify",
    "spirit_topic_topic": "id user_id category_id title",
    "spirit_comment_comment": "id topic_id user_id comment",
    "spirit_comment_like_commentlike": "user_id comment_id",
    "spirit_comment_flag_flag": "user_id comment_id reason body",
    "spirit_comment_poll_commentpoll": "id comment_id title close_at is_removed",
    "spirit_comment_poll_commentpollvote": "voter_id choice_id is_removed",
    "spirit_topic_notification_topicnotification": "user_id topic_id is_active",
    "spirit_topic_private_topicprivate": "user_id topic_id",
    "spirit_topic_favorite_topicfavorite": "user_id topic_id",
    "community_outgoingmail": "id recipient subject",
    "community_group": "id name is_open",
    "community_membership": "group_id user_id",
    "community_sharedroute": "id group_id name",
    "community_signup": "id user_id outing_id is_going",
    "community_guest": "id signup_id name",
    "community_draft": "id topic_id text",
}
_CITIES = """
Amsterdam Berlin Copenhagen Dublin Helsinki Lisbon London Madrid Oslo Paris Prague Riga Rome Stockholm Tallinn
Vienna Vilnius Warsaw Zurich"""


def build(folder: Path) -> Seed:
    django_apps.configure("forum", folder, **_SETTINGS)
    from foreclick.arena.forum.seed import seed  # Models cannot be imported before the settings exist.

    seed()
    return Seed(django_apps.serialized(), {table: columns.split() for table, columns in _COUNTED.items()})


def load(folder: Path, database: bytes) -> Application:
    django_apps.configure("forum", folder, database, **_SETTINGS)
    _offer_fewer_time_zones()
    return django_apps.application()


def _offer_fewer_time_zones() -> None:
    """Spirit lists the hundreds that this computer knows, so the page would differ between computers."""
    zones = ["UTC", *(f"Europe/{city}" for city in _CITIES.split())]
    form = import_module("spirit.user.forms").UserProfileForm
    form.base_fields["timezone"].choices = [(zone, zone) for zone in zones]
